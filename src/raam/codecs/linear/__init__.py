"""The linear codec, on NumPy and Numba."""

from raam.codecs.linear.model import LinearRAAM

__all__ = ["LinearRAAM"]
