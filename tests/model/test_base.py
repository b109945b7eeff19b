"""What every model owes to scikit-learn, to pickle and to a caller who has set PyTorch's modes."""

import pickle

import pandas as pd
import pytest
import torch
from default_dtype import float64
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import raam
from raam.model.registry import MODELS

TREES = raam.loads("(S a b) (S b a) (S a (S b b))", "penn")
CHAINS = raam.loads("a b\nb a", "tokens")


@pytest.mark.parametrize("name", MODELS)
def test_an_argument_is_a_plain_attribute(name):
    model = MODELS[name].load_class()()
    model.seed = 3
    for twin in model, clone(model), pickle.loads(pickle.dumps(model)):
        assert twin.get_params()["seed"] == twin.seed == 3


def test_a_changed_attribute_counts_from_the_next_fit(tmp_path):
    model = raam.LinearRAAM().fit(TREES)
    vectors, width = model.encode(TREES), model.dim
    model.seed, model.dim = 3, 2 * width
    assert model.dim == width
    model.save(tmp_path / "m.raam")
    saved = raam.load(tmp_path / "m.raam")
    assert (saved.seed, saved.decode(vectors)) == (0, TREES)
    assert model.fit(TREES).fingerprint == raam.LinearRAAM(2 * width, seed=3).fit(TREES).fingerprint


def test_nested_parameters_leave_the_callers_model_alone():
    codec = raam.LinearRAAM(dim=128)
    mapper = raam.CodeMapper(codec).set_params(source_codec__dim=256, hidden=8)
    assert (mapper.get_params()["source_codec__dim"], mapper.hidden, codec.dim) == (256, 8, 128)
    with pytest.raises(raam.InputError, match="no parameter 'hidden__dim'"):
        mapper.set_params(hidden__dim=1)


def test_a_pipeline_gives_data_frames():
    pipeline = make_pipeline(raam.LinearRAAM(128), StandardScaler()).set_output(transform="pandas")
    frame = (
        clone(pipeline).set_params(linearraam__seed=1).fit_transform(pd.Series(TREES, [7, 8, 9]))
    )
    assert (list(frame.index), frame.columns[-1]) == ([7, 8, 9], "linearraam127")


@pytest.mark.parametrize("mode", [float64, torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_torch_modes_change_nothing(mode):
    def answers():
        found = []
        for codec in raam.DeepRAAM(16, max_steps=5), raam.SequentialRAAM(max_epochs=3):
            codec = pickle.loads(pickle.dumps(codec.fit(CHAINS, strict=False)))
            vectors = codec.encode(CHAINS, strict=False)
            found += [vectors.tobytes(), codec.decode(vectors, strict=False)]
        for learner in raam.RHAM(16, steps=3), raam.CodeMapper(raam.LinearRAAM(128), steps=3):
            found.append(learner.fit(TREES, TREES).confidence(TREES).tolist())
        memory = raam.LRAAM().fit(TREES[0])
        found += [memory.recall(), memory.query("a", method="relax").tobytes()]
        return [*found, memory.labels(memory.follow(memory.pointer(), 0))]

    with mode():
        shielded = answers()
    assert shielded == answers()
