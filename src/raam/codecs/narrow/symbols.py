"""What the decoder must find out about each node, in the order in which it reads them.

A node's symbol is 4 * label + LEAF + LAST, and half of that is the row of its code.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from raam.graph import Graph

LAST, LEAF = 1, 2  # it has no later sibling; it has no children


def events(tree: Graph, numbers: Mapping[str, int]) -> list[tuple[int, int, int]]:
    """Return each node's parent's label, previous sibling's label and symbol, in preorder.

    `len(numbers)` stands for no such node.
    """
    labels, nobody = [numbers[label] for label in tree.labels], len(numbers)
    found, pending = [], [(0, nobody, nobody, True)]
    while pending:
        node, parent, previous, last = pending.pop()
        children = tree.children(node)
        found.append((parent, previous, 4 * labels[node] + LEAF * (not children) + LAST * last))
        for child in reversed(children):
            previous = nobody if child == children[0] else labels[child - 1]
            pending.append((child, labels[node], previous, child == children[-1]))
    return found


def tree_of(symbols: np.ndarray, labels: Sequence[str]) -> Graph:
    """Return the tree with these symbols in preorder. If they stop short, so does the tree."""
    edges, parents = [], [0]
    for node, symbol in enumerate(symbols.tolist()):
        edges.append((parents.pop() if symbol & LAST else parents[-1], node))
        if not symbol & LEAF:
            parents.append(node)
    return Graph([labels[label] for label in symbols // 4], edges[1:], roots=[0])
