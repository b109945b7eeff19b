"""Sperduti's data and experiments, the latter on one seed and with short training."""

import json
import pickle
from statistics import fmean

import pytest

from raam.papers import sperduti, write_pictures
from raam.papers.sperduti import experiments, nets


def test_figure_2_has_the_published_records():
    graph = sperduti.FIGURE_2
    records = {
        label: " ".join(graph.labels[child] for child in graph.children(node))
        for node, label in enumerate(graph.labels)
    }
    assert records == {
        "n1": "n2 n4 n5", "n2": "n3 n4", "n3": "n6", "n4": "n6 n3", "n5": "n4 n6", "n6": "",
    }  # fmt: skip


def test_table_1_has_the_published_means():
    means = {
        part: fmean(row[0] for row in rows.values()) for part, rows in sperduti.TABLE_1.items()
    }
    assert list(means.values()) == pytest.approx([100, 30.3, 70.9], abs=0.06)


@pytest.mark.parametrize("experiment", sperduti.EXPERIMENTS, ids=lambda each: each.name)
def test_an_experiment_gives_plain_figures_and_pictures(experiment, monkeypatch, tmp_path):
    monkeypatch.setattr(nets, "MAX_EPOCHS", 300)
    monkeypatch.setattr(experiments, "_COMPARISON_EPOCHS", 200)
    result = pickle.loads(pickle.dumps(experiment.run([0])))  # as a worker sends it
    measured = [row.measured for row in result.rows]
    assert json.loads(json.dumps(measured, allow_nan=False)) == measured
    assert {len(values) for values in measured} == {1} and any(values[0] for values in measured)
    assert all(path.stat().st_size for path in write_pictures(experiment, result, tmp_path))
