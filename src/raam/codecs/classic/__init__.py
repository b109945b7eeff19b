"""Pollack's RAAM and sequential RAAM, with the labelled form and the fractal view."""

from raam.codecs.classic.attractor import Attractor
from raam.codecs.classic.closure import Closure
from raam.codecs.classic.models import RAAM, SequentialRAAM

__all__ = ["RAAM", "Attractor", "Closure", "SequentialRAAM"]
