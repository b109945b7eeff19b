"""That each part learns what it is credited with, and sees only what it may."""

import copy
import functools
import random

import numpy as np
import pytest
from predictor_samples import QUICK, formulas, phrases, rebuilt, renumbered, rings

import raam
from raam import Graph, RecursiveClassifier, RecursiveRegressor

SMALL = {"dim": 16, "members": 1, "learning_rate": 0.015}


@functools.cache
def logician():
    return RecursiveClassifier(**SMALL, max_steps=240).fit(*formulas(600))


def without_fragments(model):
    model = copy.deepcopy(model)
    model._ensemble.fragments = None
    return model


def test_folding_evaluates_deeper_formulas_than_it_has_seen():
    test = formulas(300, seed=1, depth=5)
    model = without_fragments(logician())
    scores = model.evaluate(*test)
    assert scores["score"] > 0.95 > 0.7 > scores["baseline"]
    model.encoder.folding.cell.down.data.zero_()
    assert model.score(*test) < 0.8


def test_a_node_gets_the_prediction_of_its_subtree():
    (tree,) = raam.loads("(implies (not T) (not (not F)))", "penn")
    assert logician().predict_nodes(tree)[0][:3].tolist() == [1, 0, 0]


def test_neighbours_by_embedding_have_the_same_class():
    trees, values = formulas(200, seed=2, depth=4)
    vectors = logician().embed(trees)
    distances = np.linalg.norm(vectors[:100, None] - vectors[100:], axis=2)
    assert np.mean(values[100:][distances.argmin(1)] == values[:100]) > 0.95


def test_rounds_count_what_lies_along_edges():
    test = rings(100, seed=1)
    model = RecursiveRegressor(**SMALL, max_steps=120, validation=0).fit(*rings(300))
    assert model.score(*test) > 0.95
    for cell in model.encoder.rounds.cells:
        cell.up.data[16:] = 0  # what the neighbours say
    assert model.score(*test) < 0.8


def test_fragments_carry_a_task_that_the_networks_have_not_learned():
    def texts(count, seed):
        draw = random.Random(seed)
        words = [draw.sample(range(60), 5) for _ in range(count)]
        trees = [Graph.tree("", *(chr(0x4E00 + word) for word in each)) for each in words]
        return trees, [sum(word % 2 for word in each) > 2 for each in words]

    model = RecursiveClassifier(**QUICK | {"max_steps": 1}).fit(*texts(600, 0))
    assert model.score(*texts(200, 1)) > 0.9 > 0.7 > without_fragments(model).score(*texts(200, 1))


def test_a_numeric_attribute_is_a_number():
    def boxes(sizes):
        return [Graph([("box", {"size": size})]) for size in sizes]

    sizes = np.arange(1000, 3000, 20)
    model = RecursiveRegressor(**SMALL, max_steps=60).fit(boxes(sizes), 3 * sizes)
    np.testing.assert_allclose(model.predict(boxes([1507, 2493.5])), [4521, 7480], rtol=0.03)


def test_a_new_word_counts_by_its_spelling_and_its_lower_case():
    stems = ["walk", "talk", "jump", "look", "play", "work", "call", "help"]
    words = [Graph([stem + ending]) for stem in stems for ending in ("ed", "ing")]
    model = RecursiveClassifier(**SMALL, max_steps=40).fit(words, ["past", "present"] * 8)
    new = [Graph([word]) for word in ("baked", "baking", "CALLED", "CALLING")]
    assert model.predict(new).tolist() == ["past", "present"] * 2


@pytest.mark.parametrize("directed", [False, True])
def test_the_numbering_of_a_graph_without_order_changes_nothing(directed):
    graphs, counts = rings(60, directed=directed)
    model = RecursiveRegressor(**QUICK, ordered=not directed).fit(graphs, counts)
    assert model._ensemble.fragments
    draw = random.Random(0)
    for size in 5, 12, 40:
        edges = [(draw.randrange(size), draw.randrange(size), "x") for _ in range(2 * size)]
        graphs.append(Graph(draw.choices("ab", k=size), edges, directed=directed))
    others = [renumbered(graph, draw) for graph in graphs]
    assert others != graphs
    np.testing.assert_allclose(model.embed(others), model.embed(graphs), atol=1e-4)


def test_a_model_of_trees_ignores_the_numbering_of_an_undirected_graph_too():
    edges = [(0, 1), (1, 2), (2, 3)]
    graph = Graph(["not", "T", "implies", "F"], edges, directed=False)
    others = [renumbered(graph, random.Random(seed)) for seed in range(5)]
    np.testing.assert_allclose(logician().embed(others), logician().embed([graph] * 5), atol=1e-4)


def test_inner_labels_are_learned_and_never_read():
    def scrambled(tree):
        return rebuilt(
            tree,
            [
                draw.choice(["good", "bad", "fine", ""]) if tree.children(node) else label
                for node, label in enumerate(tree.labels)
            ],
        )

    draw, test = random.Random(0), phrases(100, seed=1)
    model = RecursiveClassifier(**SMALL, node_targets=True, max_steps=100).fit(phrases(200))
    scores = model.evaluate(test)
    assert min(scores["score"], scores["nodes"]["score"]) > 0.9
    assert model.score(test, [tree.labels[0] for tree in test]) == scores["score"]
    assert [nodes[0] for nodes in model.predict_nodes(test)] == model.predict(test).tolist()
    assert not any("good" in name for name in model.encoder.features.names)
    others = [scrambled(tree) for tree in test]
    np.testing.assert_array_equal(model.embed(others), model.embed(test))
    for ours, theirs in zip(*map(model.predict_proba_nodes, (test, others)), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("directed", [False, True])
def test_an_attribute_is_learned_from_the_context_and_never_read(directed):
    def marked(count, tag):
        graphs = []
        for _ in range(count):
            head, link = draw.choice("ab"), draw.choice("xy")
            nodes = [head, ("word", {"tag": tag(head + link), "size": draw.random()})]
            graphs.append(Graph(nodes, [(0, 1, link)], directed=directed))
        return graphs

    draw = random.Random(0)
    model = RecursiveClassifier(**SMALL, node_targets="tag", max_steps=60).fit(marked(80, str))
    test = marked(40, str)
    assert (model.score(test), model.evaluate(test)["count"]) == (1, 40)
    assert not any("tag" in name for name in model.encoder.features.names)
    others = [
        rebuilt(graph, [(label, {**rest, "tag": draw.random()}) for label, rest in graph.nodes()])
        for graph in test
    ]
    np.testing.assert_allclose(*map(model.predict_proba_nodes, (test, others)), atol=1e-6)


def test_training_ends_by_itself_and_does_not_keep_what_it_learned_by_heart():
    draw = np.random.default_rng(0)
    words = [Graph([chr(0x4E00 + number)]) for number in range(200)]
    model = RecursiveClassifier(dim=4, members=1).fit(words, draw.integers(2, size=200))
    assert model.history[-1]["steps"] < 1000
    assert model.history[-1]["loss"] < 0.05
    assert model.describe()["held_out_score"] < 0.9


def test_training_ends_at_once_when_nothing_is_left_to_learn():
    words = [Graph([word]) for word in "ab" * 30]
    model = RecursiveClassifier(dim=32, members=1).fit(words, [0, 1] * 30)
    assert model.history[-1]["steps"] < 100
    assert model.predict_proba(words[:2]).diagonal().min() > 0.99
