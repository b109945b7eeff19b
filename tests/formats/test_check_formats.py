import runpy
from pathlib import Path

import pytest

import raam

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_formats.py"
FILES = {
    "newick/good.txt": "(a:1,b);",
    "newick/broken.nwk": "(a,b;",
    "newick/LICENSE.txt": "no tree",
    "facts.tsv": "a\tr\tb\n",
    "notes.txt": "no format",
}


@pytest.fixture
def run(tmp_path, capsys):
    (tmp_path / "newick").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    main = runpy.run_path(str(SCRIPT))["main"]
    return lambda: (main([str(tmp_path)]), capsys.readouterr().out.splitlines())


def test_a_clean_refusal_is_no_failure(run):
    status, lines = run()
    assert [line.split()[0] for line in lines[:-1]] == ["ok", "refused", "ok", "skipped"]
    assert "sparse memory" in lines[0] and "vectors" in lines[2]
    assert status == 0


def test_a_wrong_round_trip_fails(run, monkeypatch):
    monkeypatch.setattr(raam.SparseLRAAM, "recall", lambda self: [raam.Graph(["other"])])
    status, lines = run()
    assert lines[0].startswith("FAILED") and status == 1
