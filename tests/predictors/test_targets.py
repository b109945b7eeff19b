import numpy as np
import pandas as pd
import pytest
from predictor_samples import QUICK, formulas, phrases, rings
from sklearn import metrics

import raam
from raam import Graph, InputError, RecursiveClassifier, RecursiveRegressor

TREES, VALUES = formulas(80)
WORDS = [Graph([word]) for word in "abcd" * 20]


def test_several_named_targets_with_gaps():
    vowels = ["vowel", "other", "other", "other"] * 20
    frame = pd.DataFrame({"kind": vowels, "late": [0, 0, 1, 1] * 20}).convert_dtypes()
    frame.iloc[::3, 0] = frame.iloc[::5, 1] = pd.NA
    model = RecursiveClassifier(**QUICK | {"max_steps": 60}).fit(WORDS, frame)
    assert model.target_names_ == ["kind", "late"]
    assert [list(classes) for classes in model.classes_] == [["other", "vowel"], [0, 1]]
    assert model.predict(WORDS[:3]).tolist() == [["vowel", 0], ["other", 0], ["other", 1]]
    assert [chances.shape for chances in model.predict_proba(WORDS)] == [(80, 2)] * 2
    scores = model.evaluate(WORDS, frame[["late", "kind"]])
    assert (scores["score"], scores["targets"]["late"]["count"]) == (1, 64)
    with pytest.raises(InputError, match="lacks the target 'kind'; it has 'late', 'x'"):
        model.score(WORDS, {"late": frame["late"], "x": vowels})


def test_numbers_of_any_scale_as_text_or_missing():
    y = [["1e6", 0.001], [" 2e6", "NA"], ["", 0.003], [4e6, np.nan]] * 20
    model = RecursiveRegressor(**QUICK | {"max_steps": 100}).fit(WORDS, y)
    predicted = model.predict(WORDS[:4])
    np.testing.assert_allclose(predicted[[0, 1, 3], 0], [1e6, 2e6, 4e6], rtol=0.05)
    np.testing.assert_allclose(predicted[[0, 2], 1], [0.001, 0.003], rtol=0.05)


def test_the_measures_agree_with_scikit_learn():
    model = RecursiveClassifier(**QUICK).fit(TREES, VALUES)
    trees, truth = formulas(200, seed=1)
    found, guesses = model.evaluate(trees, truth)["targets"]["target"], model.predict(trees)
    assert found["accuracy"] == metrics.accuracy_score(truth, guesses) < 1
    assert found["balanced_accuracy"] == metrics.balanced_accuracy_score(truth, guesses)
    area = metrics.roc_auc_score(truth, model.predict_proba(trees)[:, 1])
    assert found["roc_auc"] == pytest.approx(area)
    commonest = np.mean(truth == np.bincount(VALUES).argmax())
    assert found["baseline"] == {"accuracy": commonest, "balanced_accuracy": 0.5, "roc_auc": 0.5}
    assert model.score(trees, truth.astype(str)) == found["accuracy"]
    assert model.score(trees, truth + 5) == 0

    model = RecursiveRegressor(**QUICK).fit(TREES, VALUES)
    found, guesses = model.evaluate(trees, truth)["targets"]["target"], model.predict(trees)
    assert found["r2"] == pytest.approx(metrics.r2_score(truth, guesses))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, guesses))
    assert found["baseline"]["mae"] == pytest.approx(np.abs(truth - VALUES.mean()).mean())


def test_a_rare_class_gets_its_true_chance_or_an_even_one():
    words, rare = WORDS * 5, [n % 12 == 0 for n in range(400)]  # a third of the words "a"
    options = QUICK | {"max_steps": 100}
    plain = RecursiveClassifier(**options).fit(words, rare)
    assert plain.predict_proba(words[:2])[:, 1] == pytest.approx([1 / 3, 0], abs=0.12)
    balanced = RecursiveClassifier(**options, class_weight="balanced").fit(words, rare)
    assert balanced.predict(words[:2]).tolist() == [True, False]


def test_groups_are_held_out_whole_and_validation_data_is_never_learned():
    groups = np.arange(80) // 4
    model = RecursiveClassifier(**QUICK | {"members": 3}).fit(TREES, VALUES, groups=groups)
    assert set(np.bincount(groups[model.held_out_.items])) == {0, 4}
    new = [Graph([word]) for word in "wxyz" * 5], [0, 1] * 10
    model.set_params(max_steps=60).fit(WORDS, [0, 1] * 40, validation_data=new)
    assert model.held_out_.items.tolist() == list(range(80, 100))
    assert model.history[-1]["loss"] < 0.1 < 0.5 < model.history[-1]["validation_loss"]
    with pytest.raises(InputError, match="none of the classes"):
        model.fit(WORDS, [0, 1] * 40, validation_data=(new[0], ["no", "yes"] * 10))


FOUR = raam.loads("(a b)\n(a c)\n\n(b c)\n(c a)", "penn")


@pytest.mark.parametrize(
    ("model", "graphs", "y", "message"),
    [
        (RecursiveClassifier(), FOUR, [0, 1, 0], "4 structures but 3 targets"),
        (RecursiveClassifier(), FOUR, None, "give y"),
        (RecursiveClassifier(), FOUR, "abab", "a target for each structure"),
        (RecursiveClassifier(), [], [], "at least one structure"),
        (RecursiveClassifier(), FOUR, ["a", "a", None, ""], "only one class, 'a'"),
        (RecursiveClassifier(), FOUR, [None] * 4, "every value .* is missing"),
        (RecursiveClassifier(), FOUR, [0, 1, 0.5, 1], "line 4: .*use RecursiveRegressor"),
        (RecursiveClassifier(), FOUR, [0, "a", 0, 1], "mix text and numbers"),
        (RecursiveClassifier(), FOUR, [[0, 1], [1], [0, 1], [1, 0]], "differ in length"),
        (RecursiveRegressor(), FOUR, [1, 2, "high", 3], "line 4: .*number, not 'high'"),
        (RecursiveRegressor(), WORDS[:2], [1, np.inf], "item 1: .*finite number"),
        (RecursiveRegressor(), FOUR, [2, 2, 2, 2], "only one value, 2"),
        (RecursiveRegressor(node_targets=True), phrases(3), None, "item 0: .*finite number"),
        (RecursiveClassifier(node_targets=True), FOUR, [0, 1, 0, 1], "leave y out"),
        (RecursiveClassifier(node_targets=True), WORDS, None, "labels on inner nodes"),
        (RecursiveClassifier(node_targets=True), rings(2)[0], None, "undirected graph"),
        (RecursiveClassifier(node_targets="upos"), rings(2)[0], None, "attributes are: 'weight'"),
    ],
)
def test_bad_targets_are_refused_by_name_and_place(model, graphs, y, message):
    with pytest.raises(InputError, match=message):
        model.fit(graphs, y)


@pytest.mark.parametrize(
    "options",
    [{"dim": 0}, {"members": 0}, {"validation": 1}, {"node_targets": 3}, {"class_weight": "x"}],
)
def test_bad_arguments_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        RecursiveClassifier(**options)
