"""The decoder that sees what it has decoded, against listing every tree."""

import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import graphs, trees

import raam
from raam.codecs.deep import AutoregressiveDecoder, Forest, Vocabulary
from raam.codecs.deep.autoregressive import _preorder
from raam.graph.flatten import flatten

TWINS = raam.loads("(f a a) (f b b) (f (g a) (g a)) (h a b (g b) b a)", "penn")


def trained(trees, vectors, steps):
    decoder = AutoregressiveDecoder(Vocabulary.of(TWINS), 16, 16)
    optimizer = torch.optim.Adam(decoder.parameters(), 0.02)
    for _ in range(steps):
        optimizer.zero_grad()
        decoder.loss(vectors, trees).backward()
        optimizer.step()
    return decoder


def random_vectors(rows):
    return torch.randn(rows, 16, generator=torch.Generator().manual_seed(0))


def test_each_vector_gives_its_own_tree():
    vectors = random_vectors(4)
    decoder = trained(TWINS, vectors, 60)
    assert decoder.decode(vectors) == decoder.decode(vectors, beam=1) == TWINS
    assert decoder.decode(vectors.flip(0)) == TWINS[::-1]
    assert decoder.decode(vectors[:0]) == []


def test_one_vector_for_two_trees_gives_no_mixture_of_them():
    vectors = random_vectors(1).expand(4, -1)
    decoder = trained(TWINS[:2] * 2, vectors, 100)
    chances = (-decoder(vectors, raam.loads("(f a a) (f b b) (f a b) (f b a)", "penn"))).exp()
    assert chances[:2].min() > 0.4 and chances[2:].max() < 0.03


def test_a_beam_finds_the_likeliest_tree_where_the_first_choice_misleads():
    pairs = [f"(f {a} {b})" for a, b in itertools.product("ab", ["a", "b", "(g a)"])]
    trees = raam.loads(" ".join([*pairs[:3], pairs[3], pairs[3]]), "penn")
    vectors = random_vectors(1).expand(5, -1)
    decoder = trained(trees, vectors, 100)
    assert decoder.decode(vectors[:1], beam=1)[0] in trees[:3]
    assert decoder.decode(vectors[:1], beam=3) == [trees[3]]


def test_an_untrained_decoder_ends_and_bad_input_is_named():
    decoder = trained(TWINS, None, 0)
    assert len(decoder.decode(random_vectors(3), beam=1)) == 3
    with pytest.raises(raam.InputError, match="NaN"):
        decoder.decode(torch.full((1, 16), torch.nan))
    with pytest.raises(raam.InputError, match="beam"):
        decoder.decode(random_vectors(1), beam=0)


def written(tree, ids, node=0, parent=0):
    own = ids[tree.labels[node]]
    if not tree.children(node):
        return [(2 * own, parent)]
    inside = [pair for child in tree.children(node) for pair in written(tree, ids, child, own)]
    return [(2 * own + 1, parent), *inside, (0, own)]


@given(st.lists(graphs() | trees(max_nodes=30), min_size=1, max_size=4))
def test_a_batch_is_written_as_plain_recursion_writes_it(items):
    known = Vocabulary.of(items)
    choices, parents, lengths = _preorder(Forest(items, known).batch())
    expected = [written(flatten(item), known.ids) for item in items]
    assert lengths.tolist() == list(map(len, expected))
    assert list(zip(choices, parents, strict=True)) == list(itertools.chain(*expected))


@given(st.lists(trees(max_nodes=30), min_size=1, max_size=4), st.integers(0, 9))
def test_any_vector_gives_known_child_counts_and_a_bounded_size(items, seed):
    known = Vocabulary.of(items)
    for tree in AutoregressiveDecoder(known, 16, 4, seed).decode(30 * random_vectors(2), beam=2):
        flat = flatten(tree)
        assert len(flat) <= known.max_nodes + 1
        assert all(len(flat.children(n)) in known.degrees[x] for n, x in enumerate(flat.labels))


def test_a_score_does_not_depend_on_the_batch_and_the_global_generator_is_left_alone():
    state, vectors = torch.get_rng_state(), random_vectors(4)
    decoder = trained(TWINS, vectors, 5)
    assert torch.equal(state, torch.get_rng_state())
    alone = torch.cat([decoder(vectors[n : n + 1], TWINS[n : n + 1]) for n in range(4)])
    assert torch.allclose(decoder(vectors, TWINS), alone, atol=1e-4)
