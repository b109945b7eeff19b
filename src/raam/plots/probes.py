"""Random trees that find a codec's limits when the user gives no structures."""

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from raam.errors import CapacityError, InputError
from raam.graph import Graph

if TYPE_CHECKING:
    from raam.codecs.base import Codec

_MAX_CHILDREN, _MAX_LABELS, _TREES_A_ROUND, _ROUNDS = 3, 100, 30, 11


def probe_trees(model: "Codec") -> list[Graph]:
    """Return seeded trees, bushy to deep, in sizes that double until none comes back exactly."""
    leaves, branches = _building_blocks(model)
    generator = random.Random(0)
    trees: list[Graph] = []
    for power in range(_ROUNDS if branches else 1):
        sizes = [generator.randrange(2**power, 2 ** (power + 1)) for _ in range(_TREES_A_ROUND)]
        batch = [_random_tree(size, leaves, branches, generator) for size in sizes]
        trees += batch
        if not model.evaluate(batch).exact and power > 2:
            break
    return trees


def _building_blocks(model: "Codec") -> tuple[list[str], list[tuple[str, int]]]:
    """Return the leaf labels, and the labels with child counts, that the model takes."""
    model._require_fit()
    # Best guesses for noise are made of the labels that the model knows.
    noise = np.random.default_rng(0).standard_normal((64, model.dim))
    guesses = model.decode(noise, strict=False)
    labels = list(dict.fromkeys(label for guess in guesses for label in guess.labels))[:_MAX_LABELS]
    leaves = [tree.labels[0] for tree in _encodable(model, [Graph([label]) for label in labels])]
    if not leaves:
        raise InputError("found no random trees that this model takes; give it structures")
    degrees = range(1, _MAX_CHILDREN + 1)
    trials = [Graph.tree(label, *leaves[:1] * degree) for label in labels for degree in degrees]
    return leaves, [(tree.labels[0], len(tree) - 1) for tree in _encodable(model, trials)]


def _encodable(model: "Codec", trees: list[Graph]) -> list[Graph]:
    try:
        model.encode(trees, strict=False)
    except CapacityError as error:
        return [tree for item, tree in enumerate(trees) if item not in error.items]
    return trees


def _random_tree(
    size: int, leaves: Sequence[str], branches: Sequence[tuple[str, int]], generator: random.Random
) -> Graph:
    """Grow a tree of at least `size` nodes by turning leaves into branches."""
    labels, tips = [generator.choice(leaves)], [0]
    edges: list[tuple[int, int]] = []
    deepening = generator.random()  # how often it is one of the newest leaves
    while len(labels) < size:
        oldest = max(len(tips) - 2, 0) if generator.random() < deepening else 0
        node = tips.pop(generator.randrange(oldest, len(tips)))
        labels[node], degree = generator.choice(branches)
        for child in range(len(labels), len(labels) + degree):
            labels.append(generator.choice(leaves))
            edges.append((node, child))
            tips.append(child)
    return Graph(labels, edges)
