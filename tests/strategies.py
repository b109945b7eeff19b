"""Generated structures for property-based tests."""

from hypothesis import strategies as st

from raam import Graph

AWKWARD = [
    "",
    " ",
    "(",
    ")",
    '"',
    "'",
    "\\",
    "a b",
    "a\nb",
    "\t",
    "007",
    "🙂",
    "猫",
    "\0",
    "_",
    "#",
]
labels = st.sampled_from(["a", "b", "NP"]) | st.sampled_from(AWKWARD) | st.text(max_size=6)
values = st.none() | st.booleans() | st.integers() | st.floats() | labels
attributes = st.dictionaries(labels | st.just("label"), values, max_size=2)


@st.composite
def trees(draw, labels=labels, max_nodes=15):
    names = draw(st.lists(labels, min_size=1, max_size=max_nodes))
    return Graph(names, [(draw(st.integers(0, i - 1)), i) for i in range(1, len(names))])


@st.composite
def graphs(draw, labels=labels, attributes=attributes, max_nodes=8, min_nodes=0):
    """Cycles, shared nodes, parallel edges, unconnected parts and spare roots included."""
    nodes = draw(st.lists(st.tuples(labels, attributes), min_size=min_nodes, max_size=max_nodes))
    if not nodes:
        return Graph([], directed=draw(st.booleans()))
    node = st.integers(0, len(nodes) - 1)
    edges = draw(st.lists(st.tuples(node, node, labels, attributes), max_size=2 * max_nodes))
    roots = draw(st.none() | st.permutations(range(len(nodes))))
    return Graph(nodes, edges, roots=roots, directed=draw(st.booleans()))


def chain(length, label="x"):
    return Graph([label] * length, [(i, i + 1) for i in range(length - 1)])
