"""What every predictor owes its user, on ordered trees and on undirected graphs."""

import functools
import json
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pytest
import torch
from predictor_samples import ODD, QUICK, formulas, rings
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import raam
from raam.model.registry import MODELS, names_in
from raam.predictors import base

DATA = {"trees": formulas(60), "graphs": rings(60)}


@functools.cache
def fitted(name, kind):
    return MODELS[name].load_class()(**QUICK | {"members": 2}).fit(*DATA[kind])


@pytest.fixture(params=[(name, kind) for name in names_in("predictor") for kind in DATA], ids=str)
def case(request):
    return fitted(*request.param), *DATA[request.param[1]]


@pytest.fixture(params=names_in("predictor"))
def new(request):
    return functools.partial(MODELS[request.param].load_class(), **QUICK)


def test_a_batch_comes_back_for_one_structure_for_many_and_for_none(case):
    model, graphs, _ = case
    for given, count in (graphs[0], 1), (graphs, 60), (iter(graphs), 60), ([], 0):
        assert model.predict(given).shape == (count,)
    vectors = model.embed(graphs)
    assert (vectors.shape, vectors.dtype, model.embed([]).shape) == ((60, 16), "float32", (0, 16))
    assert np.square(vectors).sum(1).mean() == pytest.approx(1, abs=0.05)
    assert [len(rows) for rows in model.predict_nodes(graphs)] == list(map(len, graphs))


def test_any_graph_gets_an_answer_that_does_not_depend_on_its_batch(case):
    model, graphs, _ = case
    together = model.embed(ODD + graphs[:5])
    assert np.isfinite(together).all()
    apart = np.concatenate([model.embed(graph) for graph in ODD + graphs[:5]])
    np.testing.assert_allclose(apart, together, atol=1e-4, rtol=1e-3)
    assert [len(rows) for rows in model.predict_nodes(ODD[:-2])] == list(map(len, ODD[:-2]))


@pytest.mark.parametrize("graphs", [ODD[:-2], ODD[:8], [ODD[1], ODD[1]], ODD[2:4]])
def test_any_graphs_can_be_learned_from(new, graphs):
    model = new(max_steps=3).fit(graphs, np.arange(len(graphs)) % 2)
    assert np.isfinite(model.embed(graphs)).all()
    assert model.describe()["held_out_score"] is model.held_out_ is None


def test_a_saved_or_pickled_model_is_the_same_model(case, tmp_path):
    model, graphs, _ = case
    model.save(tmp_path / "m.raam")
    for twin in raam.load(tmp_path / "m.raam"), pickle.loads(pickle.dumps(model)):
        assert (twin.fingerprint, twin.history) == (model.fingerprint, model.history)
        assert twin.describe() == json.loads(json.dumps(model.describe()))
        np.testing.assert_array_equal(twin.embed(graphs), model.embed(graphs))


def test_the_held_out_score_is_that_of_the_held_out_predictions(case):
    model, _, y = case
    items, predictions, _ = model.held_out_
    assert len(items) == len(set(items)) == 12
    if is_classifier(model):
        expected = np.mean(predictions == y[items])
    else:
        expected = 1 - np.mean((predictions - y[items]) ** 2) / y[items].var()
    assert model.describe()["held_out_score"] == pytest.approx(expected)


def test_the_seed_decides_the_model_and_global_state_does_not(new):
    torch.manual_seed(1)
    state = torch.get_rng_state()
    first = new(dropout=0.2).fit(*DATA["trees"]).fingerprint
    assert torch.equal(state, torch.get_rng_state())
    torch.manual_seed(2)
    with torch.inference_mode(), torch.autocast("cpu"):
        assert new(dropout=0.2).fit(*DATA["trees"]).fingerprint == first
    assert new(dropout=0.2, seed=1).fit(*DATA["trees"]).fingerprint != first


def test_a_stream_is_never_held_whole(monkeypatch):
    class Mark:
        pass

    model, alive, most = fitted("classifier", "trees"), weakref.WeakSet(), []

    def stream():
        for tree in DATA["trees"][0] * 3:
            alive.add(mark := Mark())
            most.append(len(alive))
            yield tree.with_meta(mark=mark)

    expected = np.tile(model.predict(DATA["trees"][0]), 3)
    monkeypatch.setattr(base, "_CHUNK_NODES", 50)
    assert model.predict(stream()).tolist() == expected.tolist()
    assert max(most) < 30


def test_scikit_learn_can_search_and_cross_validate(new):
    trees, y = DATA["trees"]
    model = new(max_steps=2, validation=0)
    assert is_classifier(model) != is_regressor(model)
    scoring = "roc_auc" if is_classifier(model) else "neg_mean_squared_error"
    assert np.isfinite(cross_val_score(model, trees, y, cv=2, scoring=scoring)).all()
    reading = FunctionTransformer(lambda texts: [raam.loads(text, "penn")[0] for text in texts])
    pipeline = make_pipeline(reading, model)
    grid = {f"{type(model).__name__.lower()}__dim": [4, 8]}
    texts = [raam.dumps(tree, "penn") for tree in trees]
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(texts, y)
    assert search.predict(texts).shape == (60,)
    features = make_pipeline(clone(model), LogisticRegression()).fit(pd.Series(trees), y)
    assert features[-1].n_features_in_ == 16


def test_an_unfitted_model_says_so_and_a_failed_fit_changes_nothing(new):
    model = new()
    for method in model.predict, model.embed, model.predict_nodes, model.score:
        with pytest.raises(raam.NotFittedError):
            method(ODD)
    before = model.fit(*DATA["trees"]).fingerprint
    with pytest.raises(raam.InputError):
        model.fit(ODD, [1])
    assert model.fingerprint == before


def test_importing_and_splitting_need_no_heavy_library():
    code = (
        "import sys, raam; from raam.predictors import split; split(10);"
        "assert not {'torch', 'sklearn', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
