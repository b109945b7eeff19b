"""Pictures of structures and models. Each function returns a `Picture`."""

from raam.plots.picture import Picture
from raam.plots.structures import draw, draw_differences, draw_round_trip, notebook_svg

__all__ = ["Picture", "draw", "draw_differences", "draw_round_trip", "notebook_svg"]
