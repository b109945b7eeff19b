"""Distinct subtrees by number, so that comparing or copying one costs nothing."""

from collections.abc import Container, Iterable

from raam.graph import Graph
from raam.graph.flatten import MARK

ABSENT = 0  # the subtree at a path that a tree does not have
LINK, END = MARK + "+", MARK + "."  # the cells of a list; `flatten` leaves no label like these
_SIZE_CAP = 2**40

Pairs = list[tuple[int, int]]  # sources and their targets


class SubtreeTable:
    """Subtrees by number. Equal subtrees have one number, and children come before parents.

    Attributes:
        labels: each subtree's root label.
        children: each subtree's children.
        sizes: each subtree's number of nodes.
        heights: each subtree's longest way down, in edges.
        bare: for each subtree, the leaf that has its root's label. It stands for that label.
    """

    def __init__(self) -> None:
        self.labels, self.sizes, self.heights, self.bare = [""], [0], [0], [ABSENT]
        self.children: list[tuple[int, ...]] = [()]
        self._numbers: dict[tuple[str, tuple[int, ...]], int] = {}

    def __len__(self) -> int:
        return len(self.labels)

    def node(self, label: str, children: tuple[int, ...] = ()) -> int:
        """Return the number of the subtree with this label over these children."""
        number = self._numbers.get((label, children))
        if number is None:
            self.bare.append(self.node(label) if children else len(self.labels))
            number = self._numbers[label, children] = len(self.labels)
            self.labels.append(label)
            self.children.append(children)
            size = height = 0
            for child in children:
                size += self.sizes[child]
                if self.heights[child] >= height:
                    height = self.heights[child] + 1
            self.sizes.append(min(size + 1, _SIZE_CAP))
            self.heights.append(height)
        return number

    def truncate(self, length: int) -> None:
        """Forget the subtrees that were added since the table had this length."""
        for key in zip(self.labels[length:], self.children[length:], strict=True):
            del self._numbers[key]
        for column in self.labels, self.children, self.sizes, self.heights, self.bare:
            del column[length:]

    def add(self, tree: Graph) -> int:
        """Return the number of a plain tree."""
        numbers, offsets = [ABSENT] * len(tree), tree.offsets
        for node in reversed(range(len(tree))):
            children = tuple(numbers[offsets[node] + 1 : offsets[node + 1] + 1])
            numbers[node] = self.node(tree.labels[node], children)
        return numbers[0]

    def tree(self, number: int) -> Graph:
        """Invert `add`."""
        queue = [number]
        for parent in queue:
            queue += self.children[parent]
        labels = [self.labels[node] for node in queue]
        return Graph.from_degrees(labels, [len(self.children[node]) for node in queue])

    def top(self, number: int) -> tuple[str, int]:
        """Return a subtree's root label and its number of children."""
        return self.labels[number], len(self.children[number])

    def within(self, roots: Iterable[int], known: Container[int] = ()) -> set[int]:
        """Return these subtrees and all of theirs, without entering those that are `known`."""
        found, pending = set(), list(roots)
        while pending:
            if (node := pending.pop()) not in found and node not in known:
                found.add(node)
                pending += self.children[node]
        return found

    def edges(self, roots: Iterable[int]) -> set[tuple[str, str]]:
        """Return the labels of each parent and child within these subtrees."""
        labels = self.labels
        return {(labels[n], labels[c]) for n in self.within(roots) for c in self.children[n]}

    def near(
        self, number: int, depth: int, fields: int | None = None
    ) -> list[tuple[tuple[int, ...], int]]:
        """Return, breadth first, the paths of up to this depth and the subtrees there."""
        found: list[tuple[tuple[int, ...], int]] = [((), number)]
        for path, node in found:
            if len(path) < depth:
                below = enumerate(self.children[node][:fields])
                found += [((*path, field), child) for field, child in below]
        return found

    def as_lists(self, roots: list[int]) -> list[int]:
        """Return the trees with each node's children as one linked list."""
        made: dict[int, int] = {}
        for node in sorted(self.within(roots)):
            made[node] = node
            if self.children[node]:
                rest = self.node(END)
                for child in reversed(self.children[node]):
                    rest = self.node(LINK, (made[child], rest))
                made[node] = self.node(self.labels[node], (rest,))
        return [made[root] for root in roots]

    def from_lists(self, root: int) -> int:
        """Invert `as_lists`. A misplaced link or end is dissolved, so any subtree gives a tree."""
        made: dict[int, int] = {}
        for node in sorted(self.within([root])):
            is_cell = self.labels[node] in (LINK, END)
            if not is_cell or node == root:
                children, pending = [], list(reversed(self.children[node]))
                while pending:
                    if (child := pending.pop()) in made:
                        children.append(made[child])
                    else:
                        pending += reversed(self.children[child])
                made[node] = self.node("" if is_cell else self.labels[node], tuple(children))
        return made[root]


def first_pairs(table: SubtreeTable, pairs: Pairs, nodes: float) -> Pairs:
    """Return the first pairs, at least one, that have about this many nodes together."""
    for count, (source, target) in enumerate(pairs, 1):
        if (nodes := nodes - table.sizes[source] - table.sizes[target]) < 0:
            return pairs[:count]
    return pairs
