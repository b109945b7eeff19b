"""Best guesses follow the training trees, and exact or nearly exact vectors need not."""

import copy
import functools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import graphs, trees

import raam
from raam.codecs.deep import TreeDecoder, Vocabulary

STATEMENTS = raam.loads(
    """
a = f(1, b, key=2)
a, b = 1, 'text'
b.size = a.name + 1
f(a, key=b, other=1)
f(g(2), 'text')
a = b = (2, f())
if a: f(b)
for a, b in f(1): a = b
""",
    "python",
)
POINTS = np.random.default_rng(0).normal(size=(200, 32))


@functools.cache
def model():
    return raam.DeepRAAM(32, variational=True, max_steps=100).fit(STATEMENTS)


def is_python(tree):
    try:
        return raam.loads(raam.dumps([tree], "python"), "python") == [tree]
    except raam.RaamError:
        return False


def test_samples_interpolations_and_wild_guesses_are_python():
    samples, guesses = model().sample(200, seed=0), model().decode(POINTS, strict=False)
    path = model().interpolate(STATEMENTS[0], STATEMENTS[-1], 20)
    assert sum(map(is_python, path)) >= 19
    assert min(sum(map(is_python, some)) for some in (samples, guesses)) >= 192
    assert len(set(samples + guesses) - set(STATEMENTS)) > 30
    without = copy.deepcopy(model())
    without.vocabulary.grammar = None
    assert sum(map(is_python, without.decode(POINTS, strict=False))) < 185


def test_a_subtree_comes_back_although_no_training_tree_has_its_root():
    (keyword,) = {
        t.subgraph(n) for t in STATEMENTS[:1] for n in range(len(t)) if t.labels[n] == "keyword"
    }
    vector = model().encode(keyword)
    assert model().decoder.conform(torch.from_numpy(vector)) != [keyword]
    assert (
        model().decode(vector)
        == model().decode(vector + 0.05 * POINTS[0], strict=False)
        == [keyword]
    )
    assert model().decoder.decode(torch.from_numpy(vector)) == [keyword]


def test_a_left_sibling_and_a_grandparent_both_count():
    known = raam.loads("(f (x a) (x a)) (f (y b) (y b)) (g (x b))", "penn")
    decoder = TreeDecoder(Vocabulary.of(known), 32)
    guesses = set(decoder.conform(torch.from_numpy(POINTS)))
    assert guesses == set(known)


@pytest.mark.parametrize(
    "text",
    [
        "(f (x a) (y a)) (f (x a a) (y a a)) (f (x a a a) (y a a a))",  # as the left sibling has
        "(f a (x a)) (f a a (x a a))",  # by position
        "(f (x a)) (g (x a a))",  # by parent
    ],
)
def test_a_number_of_children_agrees_with_its_place(text):
    known, points = raam.loads(text, "penn"), torch.from_numpy(POINTS)

    def shapes(trees):
        return {(tree.labels[0], tree.offsets) for tree in trees}

    state = Vocabulary.of(5 * known).state()
    assert shapes(TreeDecoder(Vocabulary(**state), 32).conform(points)) <= shapes(known)
    del state["counts"]
    assert shapes(TreeDecoder(Vocabulary(**state), 32).conform(points)) - shapes(known)


def test_a_tree_that_would_grow_for_ever_is_brought_to_a_proper_end():
    known = raam.loads("(f (f a b) (f a b))", "penn")
    decoder = TreeDecoder(
        Vocabulary.of([*known, *raam.loads("(f (f (f a b) (f a b)) (f (f a b) b))", "penn")]), 8
    )
    with torch.no_grad():
        decoder.reconstructor.up.zero_()
        decoder.reconstructor.bias[:16] = (start := torch.arange(8.0) - 3.5).repeat(2)
        decoder.labels[decoder.vocabulary.ids["f"]] = 9 * start
    (tree,) = decoder.conform(start[None])
    assert len(tree) > decoder.vocabulary.max_nodes
    assert all(
        tree.labels[tree.children(n)[1]] != "a" for n in range(len(tree)) if tree.children(n)
    )


@given(st.lists(graphs() | trees(max_nodes=30), min_size=1, max_size=4))
def test_any_vector_gives_known_child_counts_and_a_bounded_size(items):
    known = Vocabulary(**Vocabulary.of(items).state())
    for tree in TreeDecoder(known, 8, 4).conform(torch.from_numpy(POINTS[:3, :8])):
        assert len(tree) <= 3 * known.max_nodes
        assert all(len(tree.children(n)) in known.degrees[x] for n, x in enumerate(tree.labels))


def test_rules_for_other_labels_are_refused():
    with pytest.raises(raam.InputError, match="does not match"):
        Vocabulary(["a"], [[0]], 10, [[0, 99]])
