import argparse
import ast
import inspect

import nltk
import penman
import pytest
from hypothesis import given
from penman.models import amr
from strategies import chain, trees

import raam
from raam import Graph, InputError
from raam.integrations import as_graph

AMR = """# ::id 7
(w / want-01~e.1 :polarity -
   :ARG0 (b / boy :ARG0-of (r / run-02) :consist-of (c / cell))
   :ARG1 (g / go-02 :ARG0 b :name "New York" :quant 3 :mode imperative))"""


@given(trees())
def test_trees_survive_tuples_and_nltk(tree):
    assert as_graph(tree.to_tuple()) == as_graph(tree.to_nltk()) == tree


@pytest.mark.parametrize("convert", [Graph.to_tuple, Graph.to_nltk])
def test_depth_needs_no_stack(convert):
    assert as_graph(convert(chain(5000))) == chain(5000)


def test_leaves_keep_their_types():
    tree = ("f", 1, "1", 1.0, True, None, ("g", -2.5))
    assert repr(as_graph(tree).to_tuple()) == repr(tree)
    assert as_graph(("f", 1)) != as_graph(("f", "1"))


def test_nltk_subclasses_and_chunk_trees():
    chunks = nltk.Tree("S", [nltk.Tree("NP", [("the", "DT"), ("dog", "NN")]), ("ran", "VBD")])
    assert as_graph(chunks).to_nltk() == chunks
    text = "( (S (NP (-NONE- *)) (X) b))"
    assert as_graph(nltk.ParentedTree.fromstring(text)) == raam.loads(text, "penn")[0]


def test_an_object_without_end_is_refused(monkeypatch):
    monkeypatch.setattr("raam.integrations.trees.MAX_NODES", 1000)
    loop = nltk.Tree("a", [])
    loop.append(loop)
    doubled = "x"
    for _ in range(60):
        doubled = ("f", doubled, doubled)
    for item in loop, doubled:
        with pytest.raises(InputError, match="contains itself or has over 1,000"):
            as_graph(item)


@pytest.mark.parametrize(
    ("item", "named"),
    [
        (("f", ["a"]), "holds a list"),
        (("f", ()), "is empty"),
        (nltk.Tree(nltk.Nonterminal("S"), ["a"]), "Nonterminal"),
        (penman.Graph([("a", ":instance", "b"), ("c", ":instance", "d")]), "disconnected"),
        (penman.Graph([("a", ":instance", "b :x c")]), "needs quotes"),
        (penman.Graph([("a", ":instance", "two words")]), "not PENMAN"),
        (ast.Compare(), "incomplete"),
    ],
)
def test_objects_that_are_not_structures_are_refused(item, named):
    with pytest.raises(InputError, match=named):
        as_graph(item)


@pytest.mark.parametrize("convert", [Graph.to_tuple, Graph.to_nltk, Graph.to_sympy])
@pytest.mark.parametrize(
    ("graph", "named"),
    [
        (Graph(["+", "b"], [(0, 1), (0, 1)]), "shared nodes or cycles"),
        (Graph(["a", "b"]), "2 roots"),
        (Graph([]), "0 roots"),
        (Graph(["sin", "b"], [(0, 1)], directed=False), "undirected"),
        (Graph(["sin", "b"], [(0, 1, "role")]), "edge labels, such as 'role'"),
        (Graph(["sin", "b"], [(0, 1, "", {"w": 1})]), "edge attributes"),
        (Graph([("sin", {"size": 1}), "b"], [(0, 1)]), "'size'"),
        (Graph(["sin", ("b", {"value": 1})], [(0, 1)]), "'value'"),
        (Graph([("1", {"value": 1})]), "'value'"),
    ],
)
def test_what_a_target_cannot_hold_is_named(convert, graph, named):
    with pytest.raises(InputError, match=named):
        convert(graph)


@pytest.mark.parametrize("model", [None, amr.model])
def test_penman_matches_the_format_under_either_model(model):
    (graph,) = raam.loads(AMR, "penman")
    assert as_graph(penman.decode(AMR, model)) == as_graph(penman.parse(AMR)) == graph


def test_penman_comes_back_with_its_variables_and_metadata():
    original = penman.decode(AMR)
    back = as_graph(original).to_penman()
    assert (back, back.metadata) == (original, {"id": "7"})
    with pytest.raises(InputError, match=r"penman\.Graph cannot hold.*2 roots"):
        Graph(["a", "b"]).to_penman()
    with pytest.raises(InputError, match="deeply"):
        chain(5000).to_penman()


def test_a_real_module_comes_back_and_matches_the_format():
    source = inspect.getsource(argparse)
    module = ast.parse(source)
    assert ast.dump(as_graph(module).to_ast()) == ast.dump(module)
    assert [as_graph(node) for node in module.body] == raam.loads(source, "python")


def test_an_ast_node_compiles():
    source = f"""
[a, (b, *c)], d = [1, (2, 3)], {{}}
for d[a] in (e := [k for k in c]): a += 1
del e, (b, c)
big = {1 << 3000:#x}
"""
    module = as_graph(ast.parse(source)).to_ast()
    assert ast.dump(module) == ast.dump(ast.parse(source))
    names = {}
    exec(compile(module, "<test>", "exec"), names)
    assert (names["a"], names["d"], names["big"]) == (2, {1: 3}, 1 << 3000)


def test_an_expression_comes_back_as_a_statement():
    expression = ast.parse("x + 1", mode="eval")
    assert ast.dump(as_graph(expression).to_ast()) == ast.dump(expression)
    assert ast.dump(as_graph(expression.body).to_ast().value) == ast.dump(expression.body)


def test_deep_syntax_needs_no_stack():
    graph = Graph(["USub"] * 5000 + ["x"], [(i, i + 1) for i in range(5000)])
    assert as_graph(graph.to_ast()) == graph


@pytest.mark.parametrize("tree", [("S", "a"), ("Add", "a", "b", "c"), ("Return", "a b")])
def test_trees_that_are_not_python_are_refused(tree):
    with pytest.raises(InputError, match="ast node cannot hold"):
        as_graph(tree).to_ast()
