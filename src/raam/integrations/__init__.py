"""Other libraries' structures as `Graph`s, and back."""

from collections.abc import Iterable
from typing import Any

from raam.errors import InputError
from raam.graph import Graph


def as_graphs(items: Any) -> list[Graph]:
    """Return a batch of graphs from one structure or from an iterable of them."""
    if isinstance(items, Graph):
        return [items]
    graphs = list(items) if isinstance(items, Iterable) else [items]
    for item in graphs:
        if not isinstance(item, Graph):
            raise InputError(f"expected a Graph, not {type(item).__name__}")
    return graphs
