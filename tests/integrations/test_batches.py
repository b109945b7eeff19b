import ast
import subprocess
import sys
from pathlib import Path

import networkx as nx
import nltk
import numpy as np
import penman
import pytest
import sympy

import raam
from raam import Graph, InputError
from raam.integrations import as_graphs

x = sympy.Symbol("x")
PAIRS = {
    "graph": (Graph.tree("a", "b"), Graph.tree("a", "b")),
    "tuple": (("S", ("NP", "it"), "rains"), raam.loads("(S (NP it) rains)", "penn")[0]),
    "nltk": (
        nltk.Tree.fromstring("(S (NP it) (V is))"),
        raam.loads("(S (NP it) (V is))", "penn")[0],
    ),
    "penman": (penman.decode("(a / b :c a)"), raam.loads("(a / b :c a)", "penman")[0]),
    "networkx": (nx.DiGraph([("a", "b")]), Graph.tree("a", "b")),
    "ast": (ast.parse("y = f(1)").body[0], raam.loads("y = f(1)", "python")[0]),
    "sympy": (sympy.sin(x), Graph.tree("sin", "x")),
    "iterable sympy": (sympy.Tuple(x, 1), Graph.tree("Tuple", "x", "1")),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_each_kind_goes_in_singly_or_in_any_batch(kind):
    item, graph = PAIRS[kind]
    assert as_graphs(item) == [graph]
    for batch in [item, item], iter([item, item]), np.fromiter([item, item], object):
        assert as_graphs(batch) == [graph, graph]


def test_a_batch_may_mix_kinds_or_be_empty():
    items, graphs = zip(*PAIRS.values(), strict=True)
    assert as_graphs(items) == as_graphs(graphs) == list(graphs)
    assert as_graphs([]) == as_graphs(()) == []


def test_a_tuple_that_starts_with_a_label_is_one_tree():
    assert as_graphs(("+", "x", "y")) == [Graph.tree("+", "x", "y")]


@pytest.mark.parametrize(
    ("items", "advice"),
    [
        ("train.ptb", r"raam\.read"),
        (Path("train.ptb"), r"raam\.read"),
        (b"(S a)", r"raam\.loads"),
        ([Graph.tree("a"), "(S a)"], r"item 1: .*raam\.loads"),
        (np.array(["(S a)"]), r"raam\.loads"),
        (("(S a)", "(S b)"), r"raam\.loads"),
        (("a.ptb", "b.ptb"), r"raam\.read"),
        ((("a", "b"), ("c", "d")), "could be a batch or one tree"),
        ([(("a", "b"), ("c", "d"))], "starts with a tuple"),
        ([[Graph.tree("a")]], "one flat list"),
        (np.array([nltk.Tree("ROOT", ["a"])], object), "1-D"),
        ({"a": Graph.tree("a")}, "not dict"),
        (None, "not NoneType"),
        (np.zeros(3), "not float64"),
        (sympy.Matrix([x, x]), "Matrix is not supported"),
    ],
)
def test_what_is_unclear_is_refused_with_advice(items, advice):
    with pytest.raises(InputError, match=advice):
        as_graphs(items)


def test_no_library_is_imported_unless_its_objects_are_there():
    script = (
        "import sys, raam; from raam.integrations import as_graphs;"
        "as_graphs([raam.Graph.tree('a'), ('a', 'b')]);"
        "print({'nltk', 'sympy', 'networkx', 'penman', 'numpy', 'matplotlib'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.strip() == "set()"
