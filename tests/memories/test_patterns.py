import pytest

import raam
from raam import Graph
from raam.memories import patterns


@pytest.fixture(scope="module")
def memory():
    nodes = ["New York", 'a, "b"', "?", ""]
    return raam.SparseLRAAM().fit(Graph(nodes, [(0, 1, "is in"), (0, 2, ""), (2, 3, "x:y")]))


@pytest.mark.parametrize(
    ("pattern", "label"),
    [
        (r'?x "is in" "a, \"b\""', "New York"),
        ('  ?y:"New York" "" ?x ,\n?x x:y ""  ', "?"),
        ('"?" x:y ?x', ""),
        ([("New York", "is in", "?x")], 'a, "b"'),
    ],
)
def test_awkward_labels(memory, pattern, label):
    (solution,) = memory.match(pattern)
    assert memory.read(solution["x"]).label == label


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("", "clause 1 .* 0 terms"),
        (None, "clause 1"),
        ("?x isa ?y, ?y isa", "clause 2 .* 2 terms"),
        ('?x isa "dog', "never closed"),
        (r'?x isa "\q"', "bad escape"),
        ("? isa dog", "not a variable"),
        ("?x ?x dog", "both a node and an edge"),
        ("?x isa ?y, ?z isa ?w", "not connected"),
        ([("?x", 1, "a")], "must be text"),
    ],
)
def test_bad_patterns_name_their_fault(memory, pattern, message):
    with pytest.raises(raam.InputError, match=message):
        memory.match(pattern)


def test_a_pattern_with_too_many_matches_is_refused_before_they_are_made():
    leaves = int(patterns.MAX_SOLUTIONS**0.5) + 1
    star = raam.SparseLRAAM().fit(Graph.tree("hub", *["leaf"] * leaves))
    with pytest.raises(raam.InputError, match="partial matches"):
        star.match('?hub "" ?x, ?hub "" ?y')
