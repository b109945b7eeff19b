"""One pass over the structures given to `fit`, keeping only what sizing a code needs."""

import heapq
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from raam.graph import Graph

_SAMPLE_NODES, _LARGEST_NODES = 1_000_000, 200_000
MAX_LABELS = 1_000_000


class Item(NamedTuple):
    position: int
    graph: Graph
    tree: Graph  # flattened


class _Shelf:
    """The items of highest priority that together stay within a number of nodes."""

    def __init__(self, nodes: int) -> None:
        self._room = nodes
        self.entries: list[tuple[float, Item]] = []

    def offer(self, priority: float, item: Item) -> None:
        heapq.heappush(self.entries, (priority, item))
        self._room -= len(item.tree)
        while self._room < 0:
            self._room += len(heapq.heappop(self.entries)[1].tree)


class Census:
    """Counts of all labels, and a sample: every item if they are few, and always the largest."""

    def __init__(self, items: Iterable[Item], seed: int) -> None:
        self.users: Counter[str] = Counter()  # how many trees have each label
        self.count = 0
        random = np.random.default_rng(seed)
        typical, largest = _Shelf(_SAMPLE_NODES), _Shelf(_LARGEST_NODES)
        for item in items:
            self.count += 1
            self.users.update(dict.fromkeys(item.tree.labels).keys())  # a set's order would vary
            if len(self.users) > 2 * MAX_LABELS:
                self.users = Counter(dict(self.users.most_common(MAX_LABELS)))
            typical.offer(random.random(), item)
            largest.offer(len(item.tree), item)
        kept = {item.position: item for _, item in typical.entries + largest.entries}
        self.sample = [kept[position] for position in sorted(kept)]
        self.is_partial = len(self.sample) < self.count
