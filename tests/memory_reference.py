"""Slow and obvious answers, to compare memories with."""

from itertools import product


def directed_edges(graph):
    """Each (source, label, target), with both directions of an undirected edge."""
    edges = {(edge.source, edge.label, edge.target) for edge in graph.edges()}
    return edges if graph.directed else edges | {edge[::-1] for edge in edges}


def numbering(memory):
    """Each pointer's (graph, node), by the pointer's bytes."""
    count = memory.describe()["graphs"]
    return {
        pointer.tobytes(): (graph, node)
        for graph in range(count)
        for node, pointer in enumerate(memory.pointers(graph))
    }


def places(numbers, pointers):
    return sorted(numbers[pointer.tobytes()] for pointer in pointers)


def scan(graphs, label=None, edge=None, to=None):
    """The (graph, node) of each match; `to` is a label or a (graph, node)."""
    found = []
    for number, graph in enumerate(graphs):
        sources = {
            source
            for source, said, target in directed_edges(graph)
            if edge in (None, said) and to in (None, graph.labels[target], (number, target))
        }
        for node in range(len(graph)):
            if label in (None, graph.labels[node]) and (node in sources or edge is to is None):
                found.append((number, node))
    return found


def check_queries(memory, graphs, pointer_step=1):
    """Compare every mix of label, edge label and target, absent ones included."""
    numbers = numbering(memory)
    labels = [None, "absent", *sorted({label for graph in graphs for label in graph.labels})]
    edges = [None, "absent", *sorted({label for graph in graphs for label in graph.edge_labels})]
    for label, edge, to in product(labels, edges, labels + [*numbers.values()][::pointer_step]):
        target = memory.pointer(to[1], to[0]) if isinstance(to, tuple) else to
        found = places(numbers, memory.query(label, edge, target))
        assert found == scan(graphs, label, edge, to), (label, edge, to)
