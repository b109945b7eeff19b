"""The narrow codec, on NumPy and Numba."""

from raam.codecs.narrow.model import NarrowRAAM

__all__ = ["NarrowRAAM"]
