"""The sparse memory: records behind a wide, fixed, sparse hidden layer."""

from raam.memories.sparse.memory import SparseLRAAM

__all__ = ["SparseLRAAM"]
