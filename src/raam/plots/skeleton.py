"""A graph as a tree of slots, which is what gets laid out.

A breadth-first spanning forest gives the nodes their levels, 0, 2, 4 and so on. Every edge has a
slot on each level that it passes, hung from its upper end, so edges never run through a box.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from raam.graph import Graph
from raam.plots import boxes
from raam.plots.differences import Marks
from raam.plots.scene import MARK, Scene
from raam.plots.text import visible

MAX_CROSS_LINKS = 36
"""With more links outside the spanning forest, they are listed in boxes rather than drawn."""
_MAX_PASSES = 2000
Link = tuple[int, int]  # source and target; it stands for all the parallel edges between them


class Route(NamedTuple):
    """The slots that a link passes, from source to target."""

    slots: list[int]
    in_tree: bool
    parallel: bool
    marked: bool


@dataclass
class Skeleton:
    """Slot 0 is an unseen root on level -1, and node `n` has slot `n + 1`."""

    boxes: list[Scene] = field(default_factory=lambda: [Scene()])
    levels: list[int] = field(default_factory=lambda: [-1])
    children: list[list[int]] = field(default_factory=lambda: [[]])
    routes: list[Route] = field(default_factory=list)
    lists_edges: bool = False

    def add(self, box: Scene, level: int) -> int:
        """Return the number of a new slot."""
        self.boxes.append(box)
        self.levels.append(level)
        self.children.append([])
        return len(self.boxes) - 1


def build_skeleton(graph: Graph, marks: Marks) -> Skeleton:
    """Return the slots and routes that show every node and edge of the graph."""
    links: dict[Link, list[int]] = defaultdict(list)
    for position, edge in enumerate(graph.edges()):
        links[edge.source, edge.target].append(position)
    depths, entries = _spanning_forest(graph, list(links))
    tree = set(entries.values())
    cross = [link for link in links if link not in tree and link[0] != link[1]]
    passes = sum(abs(depths[source] - depths[target]) for source, target in cross)
    skeleton = Skeleton(lists_edges=len(cross) > MAX_CROSS_LINKS or passes > _MAX_PASSES)
    listed = {k: links.pop(k) for k in list(links) if skeleton.lists_edges and k not in tree}
    for node, lines in enumerate(_node_contents(graph, listed, marks)):
        root = node in graph.roots and graph.directed and not graph.is_tree
        leaf = graph.directed and not graph.children(node)
        box = boxes.node_box(lines, leaf, root, node in marks.nodes)
        skeleton.add(box, 2 * depths[node])
    skeleton.children[0] = [node + 1 for node in range(len(graph)) if node not in entries]

    rank = _preorder(len(graph), entries)
    hung: dict[int, list[tuple[float, int]]] = defaultdict(list)
    latest = list(rank)  # for each node, the rank of its last child so far
    for link, edges in links.items():
        upper, lower = sorted(link, key=depths.__getitem__)
        marked = not marks.edges.isdisjoint(edges)
        levels = range(2 * depths[upper] + 1, max(2 * depths[lower], 2 * depths[upper] + 2))
        chain = [skeleton.add(Scene(), level) for level in levels]
        skeleton.boxes[chain[-1]] = boxes.edge_box(boxes.edge_lines(graph, edges), marked)
        for slot, following in zip(chain, [*chain[1:], lower + 1], strict=True):
            if slot != chain[-1] or link in tree:
                skeleton.children[slot].append(following)
        if link in tree:
            latest[upper] = rank[lower]
        # Outgoing edges keep their order; one that comes up from below takes the nearest side.
        keeps_order = link in tree or (upper == link[0] and graph.directed)
        hung[upper].append((latest[upper] if keeps_order else rank[lower] + 0.5, chain[0]))
        slots = [upper + 1, *chain, lower + 1][:: 1 if upper == link[0] else -1]
        skeleton.routes.append(Route(slots, link in tree, len(edges) > 1, marked))
    for node, chains in hung.items():
        skeleton.children[node + 1] = [slot for _, slot in sorted(chains)]
    return skeleton


def _spanning_forest(graph: Graph, links: list[Link]) -> tuple[dict[int, int], dict[int, Link]]:
    """Return each node's depth, and the link by which it is first reached."""
    neighbours = defaultdict(list)
    for link in links:
        neighbours[link[0]].append((link[1], link))
        if not graph.directed:
            neighbours[link[1]].append((link[0], link))
    depths: dict[int, int] = {}
    entries = {}
    for starts in [graph.roots] if graph.directed else [(root,) for root in graph.roots]:
        order = [start for start in starts if start not in depths]
        depths |= dict.fromkeys(order, 0)
        for node in order:
            for neighbour, link in neighbours[node]:
                if neighbour not in depths:
                    depths[neighbour], entries[neighbour] = depths[node] + 1, link
                    order.append(neighbour)
    return depths, entries


def _preorder(size: int, entries: dict[int, Link]) -> list[int]:
    children = defaultdict(list)
    for node, link in entries.items():
        children[sum(link) - node].append(node)
    rank, pending = [0] * size, [node for node in reversed(range(size)) if node not in entries]
    for position in range(size):
        node = pending.pop()
        rank[node] = position
        pending += reversed(children[node])
    return rank


def _node_contents(
    graph: Graph, listed: dict[Link, list[int]], marks: Marks
) -> list[list[boxes.Line]]:
    """Return each node's lines, with those of its edges that get no arrow."""
    names = [visible(label, 24) for label in graph.labels]
    uses = Counter(names)
    tags = {t: f" #{t}" for s, t in listed if s != t and (uses[names[t]] > 1 or not names[t])}
    contents = [boxes.node_lines(graph, node, tags.get(node, "")) for node in range(len(graph))]
    bare = defaultdict(list)
    for (source, target), edges in listed.items():
        name = (names[target] + tags.get(target, "")).strip()
        mention = "↺" if source == target else f"{'→' if graph.directed else '↔'} {name}"
        lines = boxes.edge_lines(graph, edges, mention)
        if not marks.edges.isdisjoint(edges):
            contents[source] += [line._replace(colour=MARK) for line in lines]
        elif [line.text for line in lines] == [mention]:
            bare[source].append(mention)
        else:
            contents[source] += lines
    for source, mentions in bare.items():
        contents[source] += boxes.listed(mentions)
    return contents
