import json

import pytest

from raam.papers import Experiment, Result, Row, pollack


@pytest.fixture
def toy(monkeypatch, tmp_path):
    def run(seeds):
        rows = [
            Row("learned", True, [seed != 1 for seed in seeds]),
            Row("epochs", None, [None if seed == 1 else 10 + seed for seed in seeds]),
        ]
        return Result(rows, {"line": lambda figure: figure.subplots().plot([0, 1])})

    monkeypatch.setattr(pollack, "EXPERIMENTS", (Experiment("pollack-toy", "a toy", run),))
    monkeypatch.chdir(tmp_path)


def test_the_table_shows_failed_seeds(cli, toy, tmp_path):
    done = cli("reproduce", "Pollack", "pollack-toy", "--seeds", 3)
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    assert lines.count("learned yes 2 of 3 yes no yes") == 1
    assert "epochs - 11 (2 of 3) 10 - 12" in lines
    assert "raam-reproduce-pictures" in done.err
    assert (tmp_path / "raam-reproduce-pictures" / "pollack-toy-line.png").is_file()


def test_json_is_all_that_is_printed(cli, tmp_path):
    done = cli("reproduce", "pollack-sequences", "--json", "--seeds", 1, "--pictures", tmp_path)
    (report,) = json.loads(done.out)["experiments"]
    assert report["rows"][0]["published"] is None
    assert report["rows"][0]["measured"] == [True]


def test_refusals_come_before_any_work(cli, toy, tmp_path):
    assert "choose from pollack-toy" in cli("reproduce", "pollack-nothing").err
    assert cli("reproduce", "nobody").status == 1
    assert cli("reproduce", "--seeds", 0).status == 2
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    assert "give --pictures a folder" in cli("reproduce", "pollack", "--pictures", "file").err
