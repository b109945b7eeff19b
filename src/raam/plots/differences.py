"""Which nodes and edges differ between two graphs."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from raam.graph import Graph


class Marks(NamedTuple):
    """Node numbers, and positions in `Graph.targets`."""

    nodes: frozenset[int]
    edges: frozenset[int]


NO_MARKS = Marks(frozenset(), frozenset())


def differences(first: Graph, second: Graph) -> tuple[Marks, Marks]:
    """Pair the nodes from the roots down, and mark in each graph what has no equal partner.

    Graphs that differ in more than `directed` always get a mark. The marks need not be the fewest.
    """
    graphs = first, second
    roots = list(_align(*([g.labels[root] for root in g.roots] for g in graphs)))
    pairs, partner, taken = list(roots), dict(roots), {node for _, node in roots}
    same_nodes, same_edges = [], []
    for a, b in pairs:
        if (first.labels[a], first.attributes[a]) == (second.labels[b], second.attributes[b]):
            same_nodes.append((a, b))
        ours, theirs = list(first.edges(a)), list(second.edges(b))
        for i, j in _align(
            [(edge.label, first.labels[edge.target]) for edge in ours],
            [(edge.label, second.labels[edge.target]) for edge in theirs],
        ):
            ends = ours[i].target, theirs[j].target
            if ends[0] not in partner and ends[1] not in taken:
                partner[ends[0]] = ends[1]
                taken.add(ends[1])
                pairs.append(ends)
            if partner.get(ends[0]) == ends[1] and ours[i][2:] == theirs[j][2:]:
                same_edges.append((first.offsets[a] + i, second.offsets[b] + j))
    same_nodes = [
        (a, b) for a, b in same_nodes if (a < len(first.roots)) == (b < len(second.roots))
    ]

    def marks(side: int) -> Marks:
        return Marks(
            frozenset(range(len(graphs[side]))) - {pair[side] for pair in same_nodes},
            frozenset(range(len(graphs[side].targets))) - {pair[side] for pair in same_edges},
        )

    return marks(0), marks(1)


def _align(first: Sequence[Hashable], second: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """Pair positions in order, so that one missing child does not mark all that follow it."""
    if len(first) == len(second):
        yield from enumerate(range(len(first)))
        return
    for _, start, stop, other_start, other_stop in SequenceMatcher(
        None, first, second
    ).get_opcodes():
        yield from zip(range(start, stop), range(other_start, other_stop), strict=False)
