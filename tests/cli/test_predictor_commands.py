"""`train`, `predict`, `embed`, `evaluate` and `show`, on a task that is learned in a moment."""

import csv
import functools
import gzip
import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import raam
from raam.jobs import embed_to_file, predict_to_file
from raam.jobs.targets import Column, file_column
from raam.plots.prediction_report import write_prediction_report, write_training_report

DATA = Path(__file__).parents[2] / "examples" / "data"
WORDS = {"good": 1, "fine": 1, "bad": 0, "poor": 0}
ROWS = [
    (f"r{n}", f"(S (NP {noun}) (VP is {word}))", ["no", "<b>yes"][liked], liked + len(noun) / 10)
    for n, (noun, (word, liked)) in enumerate(
        (noun, entry) for noun in ["a" * size for size in range(1, 16)] for entry in WORDS.items()
    )
]
TABLE = ["reviews.csv", "--column", "tree", "-f", "penn"]
QUICK = ["--dim", 16]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Path("reviews.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("id", "tree", "liked", "stars"), *ROWS])
    Path("trees.ptb").write_text("".join(row[1] + "\n" for row in ROWS))
    for kind in raam.RecursiveClassifier, raam.RecursiveRegressor:  # steps are quicker than a clock
        brief = kind.__init__.__kwdefaults__ | {"max_steps": 60, "members": 1}
        monkeypatch.setattr(kind.__init__, "__kwdefaults__", brief)


@functools.cache
def classifier():
    trees = raam.loads("\n".join(row[1] for row in ROWS), "penn")
    return raam.RecursiveClassifier(16).fit(trees, {"liked": [row[2] for row in ROWS]})


def table(path):
    with Path(path).open(newline="") as stream:
        return list(csv.DictReader(stream))


def tags(path):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, _: found.append(tag)
    parser.feed(Path(path).read_text("utf-8"))
    return found


def test_from_a_table_to_predictions_beside_its_cells(cli):
    trained = cli("train", *TABLE, "--target", "Liked", "-o", "m.raam", *QUICK)
    assert (trained.status, trained.err) == (0, "")
    assert "accuracy" in trained.out and "the commonest class: 0.5" in trained.out
    described = cli("info", "m.raam").out
    assert "balanced_accuracy" in described and "{" not in described
    assert cli("predict", "m.raam", *TABLE, "-o", "out.csv").status == 0
    rows = table("out.csv")
    assert [(row["id"], row["prediction"]) for row in rows] == [(r[0], r[2]) for r in ROWS]
    assert list(rows[0])[4:] == ["prediction", "probability:<b>yes", "probability:no"]
    assert all(float(row[f"probability:{row['liked']}"]) > 0.5 for row in rows)
    scores = json.loads(cli("evaluate", "m.raam", *TABLE, "--json").out)
    assert (scores["score"], scores["baseline"], scores["count"]) == (1, 0.5, 60)
    cli("predict", "m.raam", "out.csv", *TABLE[1:], "-o", "again.tsv")
    assert "\tinput:prediction\t" in Path("again.tsv").read_text()


def test_numbers_from_a_file_and_a_report(cli):
    Path("y.txt").write_bytes(b"\xef\xbb\xbf" + "".join(f"{r[3]}\r\n\r\n" for r in ROWS).encode())
    options = "--targets", "y.txt", "--report", "report.html"
    assert "RMSE" in cli("train", "trees.ptb", *options, "-o", "m.raam", *QUICK).out
    assert "Predicted against true" in Path("report.html").read_text("utf-8")
    assert json.loads(cli("evaluate", "m.raam", "trees.ptb", *options, "--json").out)["score"] > 0.8
    assert (tags("report.html").count("img"), tags("report.html").count("details")) == (2, 8)
    cli("predict", "m.raam", "trees.ptb", "-o", "out.csv")
    rows = table("out.csv")
    assert (rows[3]["file"], rows[3]["line"]) == ("trees.ptb", "4")
    expected = raam.load("m.raam").predict(raam.read("trees.ptb"))
    np.testing.assert_allclose([float(row["prediction"]) for row in rows], expected, atol=1e-5)


def test_large_numbers_keep_their_digits_in_a_compressed_table():
    trees = raam.read("trees.ptb")
    model = raam.RecursiveRegressor(16, max_steps=2).fit(trees, [1e9 + row[3] for row in ROWS])
    predict_to_file(model, trees, "out.tsv.gz")
    lines = gzip.decompress(Path("out.tsv.gz").read_bytes()).decode().splitlines()
    assert [float(line.split("\t")[-1]) for line in lines[1:]] == model.predict(trees).tolist()


def test_the_report_draws_the_worst_cases_and_keeps_text_as_text(cli):
    classifier().save("m.raam")
    Path("y.txt").write_text("\n".join(["no", *(row[2] for row in ROWS[1:])]))
    cli("evaluate", "m.raam", "trees.ptb", "--targets", "y.txt", "--report", "report.html")
    assert "trees.ptb:1: no, predicted as &lt;b&gt;yes" in Path("report.html").read_text("utf-8")
    assert tags("report.html").count("details") == 1 and "b" not in tags("report.html")


def test_several_targets_some_missing(cli):
    lines = [f"{r[1]};{r[2]};{'NA' if n % 7 == 0 else n % 4 // 2}" for n, r in enumerate(ROWS)]
    Path("reviews.csv").write_text("\n".join(["tree;liked;bad", *lines]))
    cli("train", *TABLE, "--target", "liked", "--target", "bad", "-o", "m.raam", *QUICK)
    cli("predict", "m.raam", *TABLE, "-o", "out.csv")
    found = [(row["prediction:liked"], row["prediction:bad"]) for row in table("out.csv")]
    assert found == [(row[2], str(n % 4 // 2)) for n, row in enumerate(ROWS)]
    scores = json.loads(cli("evaluate", "m.raam", *TABLE, "--target", "Bad", "--json").out)
    assert (list(scores["targets"]), scores["count"]) == (["bad"], 51)


def test_stray_classes_missing_targets_and_copies_are_pointed_out(cli):
    classes = ["No", "", *(row[2] for row in ROWS[2:30])]
    lines = [f"{row[1]},{liked}" for row, liked in zip(ROWS, classes, strict=False)]
    Path("reviews.csv").write_text("\n".join(["tree,liked", *lines * 2]))
    options = *TABLE, "--target", "liked", "-o", "m.raam", *QUICK
    trained = cli("train", *options)
    assert "3 classes: " in trained.out and "'No' (2); it is missing for 2 struct" in trained.out
    assert "6 of the 6 held-out structures have copies" in trained.err
    assert cli("train", *options, "--split", "tree").err == ""
    assert "also an input" in cli("train", *options, "--checkpoint", "reviews.csv").err
    classifier().save("m.raam")
    assert "reviews.csv:2: 'No' was no class of 'liked'" in cli("evaluate", "m.raam", *TABLE).err


def test_inner_labels_as_targets(cli):
    trees = [f"({n} (2 {noun}) ({n} {w}))" for noun in "abcdefghij" for w, n in WORDS.items()]
    Path("rated.ptb").write_text("\n".join(trees))
    assert cli("train", "rated.ptb", "--node-targets", "-o", "m.raam", *QUICK).status == 0
    Path("new.ptb").write_text("(x (x a) (x bad))")
    assert cli("predict", "m.raam", "new.ptb", "-o", "out.csv").status == 0
    assert table("out.csv")[0]["prediction"] == "0"
    cli("predict", "m.raam", "new.ptb", "-o", "out.csv", "--nodes")
    assert [row["prediction"] for row in table("out.csv")[:3]] == ["0", "2", "0"]
    assert "on 120 nodes" in cli("evaluate", "m.raam", "rated.ptb", "--report", "r.html").out
    assert cli("show", "m.raam", "new.ptb", "-o", "nodes.svg").status == 0
    assert Path("nodes.svg").read_text("utf-8").count("→ 2") >= 1
    assert cli("show", "m.raam", "-o", "curve.svg").status == 0


def test_an_attribute_as_the_target(cli):
    Path("a.conllu").write_text((DATA / "sentences.conllu").read_text("utf-8") * 10, "utf-8")
    options = "a.conllu", "--keep", "upos", "--node-attribute", "upos", "--report", "r.html"
    assert cli("train", *options, "-o", "m.raam", *QUICK).status == 0
    assert json.loads(cli("evaluate", "m.raam", *options, "--json").out)["score"] > 0.9


def test_inner_labels_below_blank_roots(cli):
    Path("blank.ptb").write_text("".join(f"( {row[1]})\n" for row in ROWS))
    options = "blank.ptb", "--node-targets", "--report", "r.html"
    for command, count in (["train", "-o", "m.raam", *QUICK], 18), (["evaluate", "m.raam"], 180):
        printed = cli(*command, *options).out
        assert printed.count("label, on") == 1 and f"label, on {count} nodes" in printed
        assert "Confusion matrix" in Path("r.html").read_text("utf-8")


def test_a_report_reads_targets_as_the_scores_do():
    trees, liked = raam.read("trees.ptb"), [row[2] != "no" for row in ROWS]
    model = raam.RecursiveClassifier(16).fit(trees, np.array(liked, float))
    write_prediction_report("r.html", model, trees, np.array(liked, int))
    assert "None is wrong" in Path("r.html").read_text("utf-8")
    pairs = [raam.Graph([("a", {"v": n}), ("b", {"v": "NA"})], [(0, 1)]) for n in range(40)]
    model = raam.RecursiveRegressor(16, node_targets="v", members=2, max_steps=2).fit(pairs)
    assert model.held_out_.nodes.tolist() == [0] * 8
    write_training_report("r.html", model, pairs, None)
    assert tags("r.html").count("details") == 8


def test_molecules_by_scaffold_with_a_bad_row(cli):
    shutil.copy(DATA / "compounds.csv", "c.csv")
    with Path("c.csv").open("a") as stream:
        stream.write("broken,C1CC,1.5\nwater,O,-0.82\n")
    options = "c.csv", "--column", "smiles", "--target", "crippen_logp", "--split", "scaffold"
    assert "c.csv:82: in the column" in cli("train", *options, "-o", "m.raam").err
    trained = cli("train", *options, "-o", "m.raam", "--skip-invalid", "--report", "r.html", *QUICK)
    assert "81 structures" in trained.out and "skipped c.csv:82" in trained.err
    assert "bond-0" in Path("r.html").read_text("utf-8")
    cli("predict", "m.raam", *options[:3], "--skip-invalid", "-o", "out.csv")
    assert [row["name"] for row in table("out.csv")[-2:]] == ["dimethyl sulfoxide", "water"]
    assert cli("show", "m.raam", *options[:3], "--skip-invalid", "-o", "m.png").status == 0


def test_embed_takes_a_predictor_or_a_codec(cli):
    trees = raam.read("trees.ptb")
    for model in classifier(), raam.LinearRAAM().fit(trees):
        model.save("m.raam")
        assert cli("embed", "m.raam", "trees.ptb", "-o", "e.npy").status == 0
        np.testing.assert_allclose(np.load("e.npy"), model.embed(trees), atol=1e-6)


def test_a_long_stream_keeps_its_order():
    trees = raam.read("trees.ptb") * 20
    assert predict_to_file(classifier(), iter(trees), "out.csv") == 1200
    assert [row["prediction"] for row in table("out.csv")] == [row[2] for row in ROWS] * 20
    assert embed_to_file(classifier(), iter(trees), "e.npy") == np.load("e.npy").shape == (1200, 16)


@pytest.mark.parametrize(
    ("arguments", "targets", "message"),
    [
        ([*TABLE, "--target", "mood"], [], "no column 'mood'; its columns are 'id', 'tree'"),
        ([*TABLE, "--target", "tree"], [], "holds the structures"),
        ([*TABLE, "--target", "liked", "--task", "regress"], [], "reviews.csv:2: 'liked' must"),
        ([*TABLE, "--target", "liked", "--target", "stars"], [], "train a model for each"),
        ([*TABLE, "--target", "liked", "--split", "scaffold"], [], "is for molecules"),
        (["trees.ptb", "--target", "liked"], [], "--targets FILE"),
        (["trees.ptb"], ["a", "b"] * 29, "y.txt: has 58 targets for 60 structures"),
        (["trees.ptb"], ["class"] + ["a", "b"] * 30, "header line"),
        (["trees.ptb"], ["a"] * 60, "only one class"),
        (["trees.ptb"], range(60), "--task classify or --task regress"),
        (["trees.ptb"], [*np.arange(59) / 2, "high"], "y.txt:60: 'high' is no number"),
        (["trees.ptb"], [*np.arange(30) / 2, *["<0.1"] * 30], "y.txt:31: '<0.1' is no number"),
        (["trees.ptb"], ["0.5", "1.5", "2.5", "(0.5)", "(1.5)"] * 12, "y.txt:4: '(0.5)' is no"),
        (["trees.ptb"], [f"{n}%" for n in range(60)], "y.txt:1: '0%' is no number"),
    ],
)
def test_bad_targets(cli, arguments, targets, message):
    Path("y.txt").write_text("\n".join(map(str, targets)))
    result = cli("train", *arguments, *["--targets", "y.txt"] * bool(targets), "-o", "m.raam")
    assert result.status == 1 and message in result.err
    assert not Path("m.raam").exists()


def test_no_output_replaces_an_input(cli):
    classifier().save("m.raam")
    assert "also an input" in cli("predict", "m.raam", *TABLE, "-o", "reviews.csv").err
    assert cli("train", "trees.ptb", "-o", "n.raam").status == 2


@pytest.mark.parametrize(
    ("texts", "task", "values"),
    [
        ("1.0 0 NA 1", "classify", [1, 0, None, 1]),
        ("none some all", "classify", ["none", "some", "all"]),
        ("0.5 1.5 NA", "classify", ["0.5", "1.5", None]),
        ("+1 -1 NA", "classify", ["+1", "-1", None]),
        ("1,5 -2 3,25 n/a", "regress", [1.5, -2, 3.25, None]),
        ("1e-3 0 7", "regress", [0.001, 0, 7]),
    ],
)
def test_what_a_column_means(texts, task, values):
    column = Column("y", texts.split(), ["here"] * len(values))
    assert (column.task(), column.values(task)) == (task, values)


def test_a_comma_that_could_mark_thousands_is_not_guessed():
    column = Column("y", ["1,500", "2,250", "30"], ["a:1", "a:2", "a:3"])
    with pytest.raises(raam.InputError, match=r"a:1.*no commas"):
        column.values(column.task())


def test_a_target_file_stays_aligned_over_blanks_and_skipped_items():
    Path("y.txt").write_text("a\n\nc\nd\n")
    assert file_column("y.txt", 3).texts == ["a", "c", "d"]
    assert file_column("y.txt", 3, skipped=[2]).texts == ["a", "", "d"]
