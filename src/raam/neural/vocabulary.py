"""The labels that a learned codec knows, and the child counts and places that each had."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from raam.errors import CapacityError, InputError
from raam.graph import Graph
from raam.graph.flatten import flatten
from raam.integrations import as_graphs
from raam.neural.grammar import Grammar, Rules, find_rules

GROUP = 0
"""The id of the unlabelled nodes that gather a wide node's children two by two."""
MAX_NODES, MAX_LABELS = 100_000, 200_000
_SPARE_NODES = 64


def too_large(tree: Graph) -> str | None:
    """Say so if a flattened tree is past the limit."""
    if len(tree) > MAX_NODES:
        return f"it has over {MAX_NODES:,} nodes, edge labels and attributes; split it"
    return None


def degrees_of(tree: Graph) -> list[int]:
    """Return each node's number of children."""
    return [stop - start for start, stop in pairwise(tree.offsets)]


class Vocabulary:
    """Numbers the labels from 1. Make one with `Vocabulary.of(structures)`.

    Args:
        labels: the labels of the flattened trees, the most frequent first.
        degrees: for each label, the child counts that it was seen with, in rising order.
        max_nodes: the size at which decoding cuts a tree off.
        rules: what may stand in each place. A model from 0.1 has none, and so no `grammar`.
        counts: how many children a node may have in each place.
    """

    def __init__(
        self,
        labels: Sequence[str],
        degrees: Sequence[Sequence[int]],
        max_nodes: int,
        rules: Rules | None = None,
        counts: Rules = (),
    ) -> None:
        self.labels, self.max_nodes = list(labels), int(max_nodes)
        self.ids = {label: number for number, label in enumerate(labels, 1)}
        self.degrees = {label: list(seen) for label, seen in zip(labels, degrees, strict=True)}
        leaves = [label for label, seen in self.degrees.items() if seen[0] == 0]
        if not leaves or not 0 < self.max_nodes <= 2 * MAX_NODES + _SPARE_NODES:
            raise InputError(f"a vocabulary needs a leaf, and trees of at most {MAX_NODES:,} nodes")
        self.filler = leaves[0]
        self.grammar = None if rules is None else Grammar(rules, counts, len(self))

    @staticmethod
    def of(graphs: Any, *, flat: bool = False) -> "Vocabulary":
        """Return the vocabulary of some structures, their edge labels and attributes included.

        `flat` says that they are flattened already.
        """
        trees = as_graphs(graphs) if flat else [flatten(graph) for graph in as_graphs(graphs)]
        if not trees:
            raise InputError("a vocabulary needs at least one structure")
        texts = list(chain.from_iterable(tree.labels for tree in trees))
        totals = Counter(texts)
        if len(totals) > MAX_LABELS:
            raise CapacityError(
                f"found {len(totals):,} labels and attribute values, and a learned codec takes "
                f"{MAX_LABELS:,}; keep fewer attributes, or use LinearRAAM"
            )
        labels = sorted(totals, key=lambda label: (-totals[label], label))
        ids = {label: number for number, label in enumerate(labels, 1)}
        numbers = np.fromiter(map(ids.__getitem__, texts), np.int64)
        degrees = np.fromiter(chain.from_iterable(map(degrees_of, trees)), np.int64)
        seen: list[list[int]] = [[] for _ in labels]
        for number, degree in sorted(set(zip(numbers.tolist(), degrees.tolist(), strict=True))):
            seen[number - 1].append(degree)
        sizes = np.array([len(tree) for tree in trees])
        rules = find_rules(numbers, degrees, sizes.cumsum() - sizes)
        return Vocabulary(labels, seen, 2 * sizes.max() + _SPARE_NODES, *rules)

    def state(self) -> dict[str, Any]:
        """Return the constructor's arguments, as JSON values."""
        degrees = list(self.degrees.values())
        state = {"labels": self.labels, "degrees": degrees, "max_nodes": self.max_nodes}
        rules = {"rules": self.grammar.rules, "counts": self.grammar.counts} if self.grammar else {}
        return state | {name: part for name, part in rules.items() if part}

    def well_formed(self, tree: Graph) -> Graph:
        """Cut or pad a flattened tree until every label has a child count it was seen with."""
        pairs = zip(tree.labels, degrees_of(tree), strict=True)
        if all(degree in self.degrees[label] for label, degree in pairs):
            return tree
        labels, degrees = [], []
        queue: list[int | None] = [0]  # None is padding
        for node in queue:
            label = self.filler if node is None else tree.labels[node]
            children = () if node is None else tree.children(node)
            seen = self.degrees[label]
            degree = max((count for count in seen if count <= len(children)), default=seen[0])
            if degree and (not children or len(queue) + degree > self.max_nodes):
                label, degree = self.filler, 0
            queue += [*children[:degree], *[None] * (degree - len(children))]
            labels.append(label)
            degrees.append(degree)
        return Graph.from_degrees(labels, degrees)

    def __len__(self) -> int:
        return len(self.labels) + 1
