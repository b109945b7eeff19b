"""The targets as users give them, brought into one form."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from raam.errors import InputError
from raam.graph import Graph
from raam.integrations import as_graphs

NodeTargets = bool | str | Sequence[str]
NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null", "none"}  # missing, if among numbers


class Columns(NamedTuple):
    """Targets that are not yet checked.

    Attributes:
        cells: for each target's name a value for each structure or node; None is missing.
        named: whether the user gave the names.
        graphs: the structures, for the places in messages.
        per_node: whether the values belong to nodes.
    """

    cells: dict[str, list[Any]]
    named: bool
    graphs: list[Graph]
    per_node: bool

    def place(self, row: int) -> str:
        """Say where a value came from."""
        if self.per_node:
            row = int(np.cumsum([len(graph) for graph in self.graphs]).searchsorted(row, "right"))
        return self.graphs[row].place or f"item {row}"


def whole_columns(y: Any, graphs: list[Graph]) -> Columns:
    """Take a sequence, a 2-D array, a series, a data frame or a mapping of names to sequences."""
    if y is None:
        raise InputError("give y, a target for each structure, or set node_targets")
    if isinstance(y, str | bytes) or not hasattr(y, "__iter__"):
        raise InputError(f"y must have a target for each structure, not be {y!r:.60}")
    if isinstance(y, Mapping) or hasattr(y, "columns"):
        names = list(y if isinstance(y, Mapping) else y.columns)
        cells, named = {str(name): _values(y[name]) for name in names}, True
        if len(cells) != len(names):
            raise InputError("two targets in y have the same name")
    elif (rows := _values(y)) and isinstance(rows[0], list | tuple):
        if not all(isinstance(row, list | tuple) and len(row) == len(rows[0]) for row in rows):
            raise InputError("the rows of y differ in length; write None for a missing target")
        cells = {str(n): _values(column) for n, column in enumerate(zip(*rows, strict=True))}
        named = False
    else:
        name = getattr(y, "name", None)
        cells, named = {name if isinstance(name, str) and name else "target": rows}, False
    if not cells:
        raise InputError("y has no targets")
    for name, column in cells.items():
        if len(column) != len(graphs):
            which = f" for {name!r}" if named else ""
            raise InputError(
                f"there are {len(graphs):,} structures but {len(column):,} targets{which}"
            )
    return Columns(cells, named, graphs, False)


def attribute_names(node_targets: NodeTargets) -> list[str]:
    """Return the attributes that hold targets."""
    if isinstance(node_targets, bool | np.bool_):
        return []
    names = [node_targets] if isinstance(node_targets, str) else node_targets
    if not isinstance(names, list | tuple) or not names or set(map(type, names)) != {str}:
        raise InputError(
            "node_targets must be True, an attribute's name or a list of names, "
            f"not {node_targets!r}"
        )
    return list(dict.fromkeys(names))


def node_columns(node_targets: NodeTargets, graphs: list[Graph]) -> Columns:
    """Take the labels of inner nodes, or the values of attributes."""
    cells = {
        name: _values(node.get(name) for graph in graphs for node in graph.attributes)
        for name in attribute_names(node_targets)
    }
    if not cells:
        for item, graph in enumerate(graphs):
            if not graph.directed:
                raise InputError(
                    f"{graph.place or f'item {item}'}: an undirected graph has no inner nodes; "
                    "name an attribute as node_targets"
                )
        cells["label"] = [
            label if start < stop and label.strip() else None
            for graph in graphs
            for label, start, stop in zip(
                graph.labels, graph.offsets, graph.offsets[1:], strict=False
            )
        ]
    return Columns(cells, True, graphs, True)


def require_values(columns: Columns, from_attributes: bool) -> None:
    """Refuse a target that is missing everywhere."""
    for name, column in columns.cells.items():
        if any(value is not None for value in column):
            continue
        if from_attributes:
            found = {key for graph in columns.graphs for node in graph.attributes for key in node}
            listed = ", ".join(map(repr, sorted(found)[:30])) or "none"
            raise InputError(f"no node has the attribute {name!r}; the attributes are: {listed}")
        if columns.per_node:
            raise InputError(
                "node targets need labels on inner nodes, and there are none; if each bracket "
                "starts with its target, use the format penn"
            )
        raise InputError(f"every value of the target {name!r} is missing")


def validation_pair(given: Any, per_node: bool) -> tuple[list[Graph], Any]:
    """Return the structures and the `y` of `validation_data`."""
    is_pair = isinstance(given, tuple) and len(given) == 2 and not isinstance(given[0], Graph)
    if not is_pair and not per_node:
        raise InputError("validation_data must be a tuple of structures and their targets")
    return (as_graphs(given[0]), given[1]) if is_pair else (as_graphs(given), None)


def _values(column: Any) -> list[Any]:
    if isinstance(column, str) or not hasattr(column, "__iter__"):
        raise InputError(f"y must have a target for each structure, not {column!r:.60}")
    return [_plain(value) for value in (column.tolist() if hasattr(column, "tolist") else column)]


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        return value.strip() or None
    is_nan = isinstance(value, float) and math.isnan(value)
    return None if is_nan or type(value).__name__ == "NAType" else value  # pandas.NA
