"""What all five transducers promise."""

import copy
import functools

import numpy as np
import pytest
import torch
from sklearn.base import clone

import raam
from raam import Graph
from raam.codecs.deep import Vocabulary
from raam.model.registry import MODELS, names_in
from raam.neural.training import DivergedError
from raam.papers.transformations import passives, split, translations

SEEN, UNSEEN = split(passives(), 80, seed=0)
QUICK = {"dim": 24, "hidden": 16, "steps": 100, "learning_rate": 0.02}
MAKERS = {
    "subtree": raam.SubtreeMapper,
    "map": lambda **options: raam.CodeMapper(raam.RAAM(), **options),
    "dual": functools.partial(raam.DualRAAM, **QUICK | {"dim": 40, "steps": 150}),
    "rham": functools.partial(raam.RHAM, **QUICK),
    "elman": functools.partial(
        raam.ElmanParser, units=64, **QUICK | {"learning_rate": 0.01, "steps": 130}
    ),
}
every = pytest.mark.parametrize("name", names_in("transducer"))
trained = pytest.mark.parametrize("name", ["map", "dual", "rham", "elman"])


@functools.cache
def fitted(name):
    return MAKERS[name]().fit(*SEEN)


@every
def test_it_learns_and_generalises(name):
    model = fitted(name)
    assert type(model) is MODELS[name].load_class()
    assert model.exact_share == model.score(*SEEN) >= 0.95
    assert model.describe()["exact_share"] == round(model.exact_share, 4)
    assert model.score(*UNSEEN) >= 0.9
    confidence = model.confidence(UNSEEN[0])
    assert confidence.shape == (45,)
    assert 0 <= confidence.min() <= confidence.max() <= 1
    assert np.median(confidence) > 0.5


@every
def test_a_single_item_or_none_gives_a_batch(name):
    model = fitted(name)
    assert model.predict(SEEN[0][3]) == model.predict(SEEN[0])[3:4]
    assert model.predict([]) == []
    assert model.confidence([]).shape == (0,)


@every
def test_a_saved_model_answers_the_same(name, tmp_path):
    model = fitted(name)
    model.save(tmp_path / "model.raam")
    again = raam.load(tmp_path / "model.raam")
    assert (again.fingerprint, again.describe()) == (model.fingerprint, model.describe())
    assert again.predict(UNSEEN[0]) == model.predict(UNSEEN[0])
    assert np.allclose(again.confidence(UNSEEN[0]), model.confidence(UNSEEN[0]))


@every
def test_bad_pairs_are_refused_and_leave_the_model_as_it_was(name):
    model = fitted(name)
    before = model.fingerprint
    with pytest.raises(raam.InputError, match=r"sources \(80\) and targets \(79\) differ"):
        model.fit(SEEN[0], SEEN[1][1:])
    with pytest.raises(raam.InputError, match="no pairs"):
        model.fit([], [])
    assert model.fingerprint == before


@every
def test_it_must_be_fitted_and_can_be_cloned(name):
    with pytest.raises(raam.NotFittedError):
        clone(fitted(name)).predict(SEEN[0])


@every
@pytest.mark.parametrize("options", [{"seed": -1}, {"max_seconds": float("nan")}])
def test_bad_arguments_are_refused(name, options):
    with pytest.raises(raam.InputError, match=next(iter(options))):
        MAKERS[name](**options)


@every
def test_one_pair_and_no_time_still_give_a_model(name):
    model = MAKERS[name](max_seconds=0).fit(SEEN[0][0], SEEN[1][0])
    (guess,), (confidence,) = model.predict_with_confidence(SEEN[0][0])
    assert model.exact_share == (guess == SEEN[1][0])
    assert 0 <= confidence <= model.exact_share


@trained
def test_an_unknown_label_is_named(name):
    with pytest.raises(raam.CapacityError, match=r"item 1 .*'ZOE' is unknown"):
        fitted(name).predict([SEEN[0][0], Graph.tree("", "ZOE", "LOVE", "JOHN")])


@pytest.mark.parametrize("name", ["dual", "rham", "elman"])
def test_wild_guesses_at_graphs_are_answers_too(name):
    graphs = [
        Graph([(a, {"k": k}), b], [(0, 1, "x"), (1, k, "y")], roots=[0])
        for a in "abc"
        for b in "abc"
        for k in (0, 1)
    ]
    model = MAKERS[name](steps=1).fit(graphs, graphs[::-1])
    guesses, confidence = model.predict_with_confidence(graphs)
    assert len(guesses) == len(graphs)
    assert confidence.max() < 0.5
    with pytest.raises(raam.CapacityError, match=r"'new' is unknown.* use SubtreeMapper"):
        model.predict(Graph.tree("new"))


@trained
def test_sizes_can_be_numpy_integers_and_have_a_limit(name, tmp_path):
    sizes = {"hidden": 8, "steps": 1, "seed": 1} | ({} if name == "map" else {"dim": 8})
    model = MAKERS[name](**{key: np.int64(size) for key, size in sizes.items()})
    model.fit(SEEN[0][:2], SEEN[1][:2]).save(tmp_path / "model.raam")
    assert raam.load(tmp_path / "model.raam").fingerprint == model.fingerprint
    with pytest.raises(raam.InputError, match="hidden must be at most"):
        MAKERS[name](hidden=10**10)


@pytest.mark.parametrize("name", ["dual", "rham", "elman"])
def test_a_source_larger_than_any_in_training_is_unsure(name):
    assert fitted(name).confidence(Graph.tree("", "JOHN", "LOVE", "JOHN", "JOHN"))[0] <= 0.4


@trained
def test_a_loss_that_turns_nan_is_an_error(name):
    with pytest.raises(DivergedError, match="lower the learning rate"):
        MAKERS[name](learning_rate=1e30, steps=20).fit(SEEN[0][:5], SEEN[1][:5])


@trained
def test_a_missing_gpu_is_named(name):
    with pytest.raises(raam.InputError, match="needs a GPU"):
        MAKERS[name](device=f"cuda:{torch.cuda.device_count()}")


@trained
def test_the_seed_alone_decides(name):
    before = torch.get_rng_state()
    first, again, other = (
        MAKERS[name](steps=2, seed=seed).fit(SEEN[0][:3], SEEN[1][:3]).fingerprint
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), before)


def test_dual_goes_both_ways(tmp_path):
    back = fitted("dual").reversed()
    assert back.score(UNSEEN[1], UNSEEN[0]) >= 0.9
    assert back.exact_share == back.score(SEEN[1], SEEN[0])
    back.save(tmp_path / "back.raam")
    there = raam.load(tmp_path / "back.raam").reversed()
    assert there.predict(UNSEEN[0]) == fitted("dual").predict(UNSEEN[0])


def test_the_elman_net_reads_each_sentence_to_its_own_end():
    sentences = raam.loads("a b a\nb\na b\nb b a a", "tokens")
    reader = raam.ElmanParser(steps=0).fit(sentences, sentences)._net["source_encoder"]
    alone = torch.cat([reader([sentence]) for sentence in sentences])
    assert torch.allclose(reader(sentences), alone, atol=1e-4)
    assert torch.pdist(alone).min() > 1


def test_code_mapper_works_on_root_vectors_alone():
    model = fitted("map")
    source, target = model.codecs
    mapped = model.map_vectors(source.encode(UNSEEN[0], strict=False))
    assert target.decode(mapped, strict=False) == model.predict(UNSEEN[0])


def test_code_mapper_saves_two_different_codecs_and_leaves_the_callers_alone(tmp_path):
    source, target = raam.RAAM().fit(SEEN[0]), raam.DeepRAAM(24, max_steps=100)
    model = raam.CodeMapper(source, target, hidden=16, steps=40).fit(*SEEN)
    assert not target.__sklearn_is_fitted__()
    source.fit(Graph.tree("other", "labels"))
    model.save(tmp_path / "map.raam")
    again = raam.load(tmp_path / "map.raam")
    assert [type(codec) for codec in again.codecs] == [raam.RAAM, raam.DeepRAAM]
    assert again.score(*UNSEEN) == model.score(*UNSEEN) >= 0.9


def test_code_mapper_refuses_what_is_no_codec():
    with pytest.raises(raam.InputError, match="target_codec must be a codec"):
        raam.CodeMapper(raam.RAAM(), "linear")


def test_divergence_in_the_last_step_is_an_error():
    trees = raam.loads("(a b c) (a c b)", "penn")
    with pytest.raises(raam.CapacityError, match="diverged"):
        raam.RHAM(steps=1, learning_rate=1e30).fit(trees, trees[::-1])


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("map", "block.up"),
        ("dual", "source_encoder.compressor.up"),
        ("dual", "target_decoder.reconstructor.up"),
        ("rham", "source_encoder.compressor.up"),
        ("rham", "target_decoder.reconstructor.up"),
        ("elman", "source_encoder.up"),
        ("elman", "target_decoder.reconstructor.up"),
    ],
)
def test_damaged_weights_give_wrong_answers(name, part):
    model = copy.deepcopy(fitted(name))
    assert model.score(*UNSEEN) >= 0.9
    weights = model._net.get_parameter(part).detach()
    weights.copy_(weights.roll(1, 0))
    assert model.score(UNSEEN[0][:20], UNSEEN[1][:20]) <= 0.3


@pytest.mark.parametrize("name", ["dual", "rham", "elman"])
def test_the_time_limit_counts_the_preparation_and_holds_at_every_step(name, clock):
    clock.charge(Vocabulary, "__init__", 1)
    MAKERS[name](max_seconds=7.5).fit(SEEN[0][:5], SEEN[1][:5])
    assert clock.now == 7


def test_code_mapper_shares_its_time_with_its_own_codec(clock):
    model = raam.CodeMapper(max_seconds=13, steps=100).fit(SEEN[0][:5], SEEN[1][:5])
    assert (model.codecs[0].describe()["steps"], clock.now) == (6, 12)


def test_a_batch_of_large_structures_has_fewer_pairs(monkeypatch):
    sizes = []
    monkeypatch.setattr("raam.transducers.trained._STEP_NODES", 40)
    model, batch = raam.RHAM(8, hidden=4, steps=2), raam.codecs.deep.Forest.batch
    monkeypatch.setattr(
        "raam.codecs.deep.Forest.batch",
        lambda forest, items=slice(None): sizes.append(items) or batch(forest, items),
    )
    model.fit(*SEEN)
    assert 1 < len(sizes[0]) < 6


@pytest.mark.parametrize(
    "model", [raam.DualRAAM(steps=150), raam.CodeMapper(raam.DeepRAAM(max_steps=150))], ids=repr
)
def test_a_target_may_combine_labels_as_no_training_target_did(model):
    seen, unseen = split(translations(), 108, seed=0)
    guesses = model.fit(*seen).predict(unseen[0])
    assert model.score(*unseen) > 0.1
    vocabulary = model.codecs[1].vocabulary if hasattr(model, "codecs") else model._vocabularies[1]
    vocabulary.grammar = None
    assert model.predict(unseen[0]) == guesses
