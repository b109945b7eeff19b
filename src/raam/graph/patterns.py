"""Tree patterns with wildcards, and the nodes of a graph at which they match."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from raam.errors import InputError
from raam.graph import Graph
from raam.graph.attributes import Attributes
from raam.graph.flatten import flatten

ANY, ANY_RUN = "_", "..."
_Texts = dict[str, str]


class _Part(NamedTuple):
    """What one node of a pattern asks of a node, and of the edge into it."""

    labels: tuple[str, ...]  # none: any label
    attributes: _Texts
    edge_label: str
    edge_attributes: _Texts
    children: tuple[int, ...] | None  # None: any children
    is_run: bool


class Pattern:
    """A tree that matches a subtree with the same labels and the same children in order.

    A leaf `any` matches any subtree, an inner `any` any label, and a leaf `any_run` any run of
    children. Edge labels and attributes must match where the pattern gives them.

    Attributes:
        needed: labels that the flattened form of every matching graph has.
        choices: further pairs of labels, of each of which it has at least one.
    """

    def __init__(self, tree: Graph, any: str = ANY, any_run: str = ANY_RUN) -> None:
        if not tree.directed:
            raise InputError("a pattern is a directed tree; for molecules, use RDKit's own search")
        if not tree.is_tree:
            raise InputError("a pattern is one tree: it has one root, no shared node and no cycle")
        self._parts = [_part(tree, node, any, any_run) for node in range(len(tree))]
        sure = {node: part for node, part in enumerate(self._parts) if not part.is_run}
        nodes = [
            (part.labels[0] if len(part.labels) == 1 else "", tree.attributes[node])
            for node, part in sure.items()
        ]
        edges = [
            (0, place, part.edge_label, tree.edge_attributes[node - 1])
            for place, (node, part) in enumerate(sure.items())
            if node
        ]
        self.needed = frozenset(flatten(Graph(nodes, edges)).labels) - {""}
        self.choices = {
            tuple(flatten(Graph([label])).labels[0] for label in part.labels)
            for part in self._parts
            if len(part.labels) > 1
        }

    def matches(self, graph: Graph) -> list[int]:
        """Return the nodes at which the pattern matches. Shared nodes and cycles are followed."""
        if not graph.directed:
            raise InputError("patterns follow the edges' direction, and this graph is undirected")
        with_label = defaultdict(list)
        for node, label in enumerate(graph.labels):
            with_label[label].append(node)
        fitting: dict[int, set[int]] = {}
        for number, part in reversed(list(enumerate(self._parts))):
            nodes: Iterable[int] = range(len(graph))
            if part.labels:
                nodes = [node for label in part.labels for node in with_label[label]]
            if part.attributes:
                nodes = [node for node in nodes if _has(graph.attributes[node], part.attributes)]
            if part.children is not None:
                children = [(self._parts[child], fitting.pop(child)) for child in part.children]
                nodes = [node for node in nodes if _children_fit(graph, node, children)]
            fitting[number] = set(nodes)
            if not fitting[number] and not part.is_run:
                return []
        return sorted(fitting[0])


def check_wildcards(any: str, any_run: str) -> None:
    """Refuse wildcards that cannot be told from each other or from nothing."""
    if not (isinstance(any, str) and isinstance(any_run, str) and "" != any != any_run != ""):
        raise InputError(f"the wildcards must be two different words, not {any!r} and {any_run!r}")


def _part(tree: Graph, node: int, any: str, any_run: str) -> _Part:
    label, children = tree.labels[node], tree.children(node)
    if label == any_run and (children or not node):
        raise InputError(
            f"{any_run} stands for a run of children, so it needs a parent and has no children; "
            f"write {any} for any label, or give the wildcard another name"
        )
    labels: tuple[str, ...] = () if label in (any, any_run) else (label,)
    if labels and children and all(tree.labels[child] == any_run for child in children):
        labels += (label + "()",)  # how formulas and code spell a node that has no children
    edge_label = tree.edge_labels[node - 1] if node else ""
    return _Part(
        labels,
        tree.attributes[node].texts(),
        "" if edge_label in (any, any_run) else edge_label,
        tree.edge_attributes[node - 1].texts() if node else {},
        children if children or labels else None,
        label == any_run,
    )


def _has(attributes: Attributes, wanted: _Texts) -> bool:
    return not wanted or wanted.items() <= attributes.texts().items()


def _children_fit(graph: Graph, node: int, children: list[tuple[_Part, set[int]]]) -> bool:
    """Follow every way of sharing the node's edges out among the parts, all at once."""
    stop = graph.offsets[node + 1]

    def takes(part: _Part, targets: set[int], edge: int) -> bool:
        return (
            edge < stop
            and graph.targets[edge] in targets
            and part.edge_label in ("", graph.edge_labels[edge])
            and _has(graph.edge_attributes[edge], part.edge_attributes)
        )

    reached = {graph.offsets[node]}
    for part, targets in children:
        if part.is_run:
            for edge in range(min(reached), stop):
                if edge in reached and takes(part, targets, edge):
                    reached.add(edge + 1)
        elif not (reached := {edge + 1 for edge in reached if takes(part, targets, edge)}):
            return False
    return stop in reached
