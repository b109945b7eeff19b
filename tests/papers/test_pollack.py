import pickle

import pytest

from raam.papers import find_experiments, pollack, write_pictures


@pytest.mark.parametrize(
    ("net", "trees", "layers"),
    [
        (pollack.syntax_net, pollack.PARSE_TREES, "20-10-20"),
        (pollack.proposition_net, pollack.PROPOSITIONS, "48-16-48"),
        (pollack.bit_net, pollack.BIT_STRINGS, "4-3-4"),
        (pollack.word_net, pollack.WORDS, "30-25-30"),
    ],
)
def test_the_published_rule_learns_each_set_at_the_published_size(net, trees, layers):
    model = net().fit(trees)
    assert (model.describe()["layers"], model.describe()["rule"]) == (layers, "moving")
    assert model.decode(model.encode(trees)) == list(trees)


@pytest.mark.parametrize("experiment", find_experiments(["pollack"]), ids=lambda each: each.name)
def test_an_experiment_measures_every_row_and_draws(experiment, tmp_path):
    result = pickle.loads(pickle.dumps(experiment.run([0])))  # as a worker sends it
    assert all(type(value) in (bool, int) for row in result.rows for value in row.measured)
    assert all(row.measured == [True] for row in result.rows if "all " in row.figure)
    for path in write_pictures(experiment, result, tmp_path):
        assert path.read_bytes().startswith(b"\x89PNG")
