"""Pictures of structures and models. Each `draw` function returns a `Picture`."""

from raam.plots.charts import draw_exactness, draw_map
from raam.plots.picture import Picture
from raam.plots.report import write_report
from raam.plots.structures import draw, draw_differences, draw_round_trip, notebook_svg

__all__ = [
    "Picture",
    "draw",
    "draw_differences",
    "draw_exactness",
    "draw_map",
    "draw_round_trip",
    "notebook_svg",
    "write_report",
]
