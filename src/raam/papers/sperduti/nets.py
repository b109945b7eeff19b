"""Nets of the paper's sizes, trained by its rule or by ours, and Table 1's measurements."""

from typing import Any

from raam.graph import Graph
from raam.memories.lraam import LRAAM, AccessKey, Trials
from raam.papers.sperduti.data import FIGURE_2, GRAPH, TREE

STRUCTURES: dict[str, tuple[Graph, int]] = {
    "tree": (TREE, 6),
    "graph": (GRAPH, 3),
    "figure 2": (FIGURE_2, 3),
}
"""Each structure, with the width of its pointers."""
STARTS, MAX_EPOCHS = 32, 6000


def published_starts(name: str, seed: int, **options: Any) -> list[LRAAM | None]:
    """Train a batch of random starts by the published rule; None stands for one that failed."""
    graph, dim = STRUCTURES[name]
    settings: dict[str, Any] = {"copies": STARTS, "max_epochs": MAX_EPOCHS} | options
    return LRAAM(dim, rule="published", seed=seed, **settings).fit_copies(graph)


def our_net(name: str, seed: int) -> LRAAM:
    """Train a net of the same size by our default rule, and keep it even if it fails."""
    graph, dim = STRUCTURES[name]
    return LRAAM(dim, pointers="learned", seed=seed).fit(graph, strict=False)


def label_keys(memory: LRAAM, graph: Graph) -> dict[str, AccessKey]:
    """Return a key for each node's whole label, which in the paper includes the void bits."""
    fields, hopfield = range(memory.store.layout.fields), memory.hopfield
    return {
        label: hopfield.key(label, void={p: p >= len(graph.children(node)) for p in fields})
        for node, label in enumerate(graph.labels)
    }


def children_keys(memory: LRAAM, graph: Graph) -> dict[str, AccessKey]:
    """Return a key for each inner node's pointer fields, under names such as "d1,d2"."""
    pointers, hopfield = memory.pointers(), memory.hopfield
    return {
        ",".join(f"d{child}" for child in children): hopfield.key(children=pointers[[*children]])
        for children in map(graph.children, range(len(graph)))
        if children
    }


def table_1(tree: LRAAM | None, graph: LRAAM | None, seed: int = 0) -> dict[str, dict[str, Trials]]:
    """Run 100 single trials from each of Table 1's keys; a missing net's parts are left out."""
    parts = (
        ("graph by label", graph, label_keys, GRAPH),
        ("tree by children", tree, children_keys, TREE),
        ("tree by label", tree, label_keys, TREE),
    )
    return {
        part: {
            name: memory.hopfield.trials(key, 100, seed=100 * seed + number)
            for number, (name, key) in enumerate(keys(memory, structure).items())
        }
        for part, memory, keys, structure in parts
        if memory is not None
    }
