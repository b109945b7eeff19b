"""Methods that take and give arrays ignore the PyTorch modes that their caller has set."""

import numpy as np
import pytest
import torch
from default_dtype import float64

import raam

TREES = raam.loads("(f a b) (g (f b (g a))) (h a b a)", "penn")


def use_codec():
    model = raam.DeepRAAM(8, hidden=4, variational=True, max_steps=2).fit(TREES)
    vectors = model.encode(TREES, strict=False)
    label, children = model.reconstruct(vectors[0], strict=False)
    arrays = vectors, children, model.compress(label, vectors, strict=False), model.verify(vectors)
    trees = model.sample(2, seed=0) + model.interpolate(*TREES[:2], 3)
    return model.fingerprint, trees, [(array.dtype, array.tolist()) for array in arrays]


def use_transducers():
    small = {"hidden": 4, "steps": 2}
    models = [kind(8, **small) for kind in (raam.DualRAAM, raam.RHAM, raam.ElmanParser)]
    models.append(raam.CodeMapper(raam.DeepRAAM(8, hidden=4, max_steps=1), **small))
    results = [(m.fit(TREES, TREES[::-1]).fingerprint, m.predict(TREES)) for m in models]
    mapped = models[-1].map_vectors(np.eye(8))
    return results, models[0].reversed().predict(TREES), mapped.dtype, mapped.tolist()


@pytest.mark.parametrize("use", [use_codec, use_transducers])
def test_the_results_are_the_same_in_every_mode(use):
    plain = use()
    for mode in float64(), torch.autocast("cpu"), torch.inference_mode():
        with mode:
            assert use() == plain
