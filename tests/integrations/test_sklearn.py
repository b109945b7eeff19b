import pickle

import nltk
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

import raam
from raam.integrations import as_graphs

TUPLES = [(op, a, ("neg", b)) for op in "+*" for a in "abc" for b in "xyz"]
TREES = as_graphs(TUPLES)
CLASSES = [tree[0] for tree in TUPLES]


def classifier():
    return Pipeline([("codec", raam.LinearRAAM()), ("model", LogisticRegression())])


def test_clone_forgets_what_fit_chose():
    codec = raam.LinearRAAM(seed=3).fit(TREES)
    copy = clone(codec)
    assert copy.get_params() == codec.get_params()
    assert (copy.get_params()["dim"], copy.get_params()["seed"]) == (None, 3)
    check_is_fitted(codec)
    with pytest.raises(NotFittedError):
        check_is_fitted(copy)


@pytest.mark.parametrize(
    "structures",
    [TREES, TUPLES, np.fromiter(TREES, object), [tree.to_nltk() for tree in TREES]],
    ids=["graphs", "tuples", "array", "nltk"],
)
def test_a_pipeline_is_cross_validated(structures):
    assert cross_val_score(classifier(), structures, CLASSES, cv=3, error_score="raise").min() == 1


def test_grid_search_sets_the_width():
    grid = {"codec__dim": np.array([128, 256]), "codec__seed": [1]}
    search = GridSearchCV(classifier(), grid, cv=2, error_score="raise").fit(TREES, CLASSES)
    assert search.best_estimator_["codec"].dim == search.best_params_["codec__dim"]
    unseen = [("+", "new", ("neg", "x")), nltk.Tree.fromstring("(* a (neg new))")]
    assert list(pickle.loads(pickle.dumps(search)).predict(unseen)) == ["+", "*"]
    assert "LinearRAAM" in search._repr_html_()


def test_a_pipeline_inverts():
    pipeline = make_pipeline(raam.LinearRAAM(noise=0.001), StandardScaler())
    assert pipeline.inverse_transform(pipeline.fit_transform(TREES)) == TREES


def test_codecs_can_stand_side_by_side():
    union = make_union(raam.LinearRAAM(dim=128), raam.LinearRAAM(dim=256, seed=1))
    assert union.fit_transform(TREES).shape == (len(TREES), 384)
