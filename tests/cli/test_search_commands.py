import json
from pathlib import Path

import numpy as np
import pytest
from samples import TREES, fitted_codec

import raam


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("in.ptb").write_text(TREES)
    fitted_codec("linear").save("m.raam")
    assert cli("encode", "m.raam", "in.ptb", "-o", "z.npy").status == 0


def refused(result, *phrases):
    assert (result.status, result.err.count("\n"), result.out) == (1, 1, ""), result.err
    assert all(phrase in result.err for phrase in phrases), result.err


def test_search_by_edits(cli):
    Path("q.ptb").write_text("(S (NP the cat) (VP sees (NP a dog)))")
    arguments = "search", "m.raam", "z.npy", "q.ptb", "--by", "edits", "-k", 2
    assert (
        cli(*arguments).out == "q.ptb:1\n        1  row 1  in.ptb:3\n        3  row 3  in.ptb:5\n"
    )
    (result,) = json.loads(cli(*arguments, "--json").out)
    assert result["neighbours"][0] == {"row": 1, "distance": 1, "file": "in.ptb", "line": 3}


def test_find_prints_each_match_after_its_place(cli):
    expected = "in.ptb:5: (NP a dog)\nin.ptb:5: (NP a cat)\n"
    assert cli("find", "m.raam", "z.npy", "--pattern", "(NP a _)").out == expected
    Path("p.txt").write_bytes(b"\xef\xbb\xbf(NP\r\n  a ?)\r\n\r\n")
    assert cli("find", "m.raam", "z.npy", "p.txt", "--any", "?").out == expected
    assert json.loads(cli("find", "m.raam", "z.npy", "-e", "(VP runs ...)", "--json").out) == [
        {"row": 0, "file": "in.ptb", "line": 2, "matches": ["(VP runs)"]}
    ]
    nothing = cli("find", "m.raam", "z.npy", "-e", "(VP flies)")
    assert (nothing.status, nothing.out) == (0, "")
    assert "no structure contains this penn pattern" in nothing.err


def test_find_without_a_side_file_needs_the_format_and_names_rows(cli):
    np.save("bare.npy", np.load("z.npy"))
    refused(cli("find", "m.raam", "bare.npy", "-e", "(VP _)"), "give --format")
    assert (
        cli("find", "m.raam", "bare.npy", "-e", "(VP _)", "-f", "penn").out == "row 0: (VP runs)\n"
    )


@pytest.mark.parametrize(
    ("name", "text", "pattern", "line"),
    [
        ("a.py", "x = 1\nif x:\n    f = open(name, 'w')\n", "open(_, 'w')", "2: open(name, 'w')"),
        ("a.xml", "<a><b>x\ty</b></a>", "<b>_</b>", r'1: (b "x\ty")'),
        ("a.dot", "digraph { a -> b [label=go]; b -> a }", "digraph { a -> _ }", "1: (a go:(b a))"),
    ],
)
def test_find_in_other_formats(cli, name, text, pattern, line):
    Path(name).write_text(text)
    cli("fit", name, "-o", "a.raam")
    cli("encode", "a.raam", name, "-o", "a.npy")
    assert cli("find", "a.raam", "a.npy", "--pattern", pattern).out == f"{name}:{line}\n"


def test_bad_patterns(cli):
    Path("p.ptb").write_text("\n(NP a")
    refused(cli("find", "m.raam", "z.npy", "p.ptb"), "p.ptb:2: unbalanced")
    Path("p.ptb").write_text("(NP a _)", "utf-16")
    refused(cli("find", "m.raam", "z.npy", "p.ptb"), "p.ptb: is not UTF-8")
    refused(cli("find", "m.raam", "z.npy", "-e", ""), "the pattern: ")
    assert cli("find", "m.raam", "z.npy").status == 2
    assert cli("find", "m.raam", "z.npy", "p.ptb", "-e", "(a b)").status == 2


@pytest.mark.parametrize("question", [("search", "in.ptb"), ("find", "-e(NP ...)", "-fpenn")])
def test_foreign_vectors_are_refused_with_or_without_a_side_file(cli, question):
    command, *rest = question
    cli("fit", "in.ptb", "-o", "other.raam", "--seed", 1, "--dim", fitted_codec("linear").dim)
    refused(cli(command, "other.raam", "z.npy", *rest), "z.npy", "written with another model")
    np.save("bare.npy", np.load("z.npy"))
    refused(cli(command, "other.raam", "bare.npy", *rest), "bare.npy", "from another model")
    np.save("z.npy", np.random.default_rng(0).normal(size=np.load("z.npy").shape))
    refused(cli(command, "m.raam", "z.npy", *rest), "z.npy", "--unchecked")
    assert cli(command, "m.raam", "z.npy", *rest, "--unchecked").status == 0


def test_diff_lists_and_draws_the_edits(cli):
    Path("a.ptb").write_text("(S (NP old the dog) (VP runs))")
    Path("b.ptb").write_text("(S (NP the cat) (VP (V runs)))")
    assert cli("diff", "a.ptb", "b.ptb", "-o", "d.svg").out.splitlines() == [
        "a.ptb:1 -> b.ptb:1: 3 edits",
        "  delete   old  at [0, 0]",
        "  relabel  dog -> cat  at [0, 2]",
        "  insert   V  at [1, 0]",
    ]
    assert "3 edits, in red: 1 to delete, 1 to insert, 1 to relabel" in Path("d.svg").read_text()
    result = json.loads(cli("diff", "a.ptb", "b.ptb", "--json").out)
    assert result["distance"] == 3
    assert result["changes"][0]["edits"][2] == {
        "kind": "insert",
        "old": None,
        "new": {"path": [1, 0], "label": "V"},
    }
    assert cli("diff", "a.ptb", "a.ptb").out == "0 edits: the structures are equal\n"


def test_diff_shows_what_else_made_a_relabelling(cli):
    Path("a.json").write_text('{"old": 1}')
    Path("b.json").write_text('{"new": 1}')
    assert "relabel  1 edge='old' -> 1 edge='new'  at [0]" in cli("diff", "a.json", "b.json").out
    Path("a.xml").write_text('<a same="0" k="1"/>')
    Path("b.xml").write_text('<a same="0" k="2"/>')
    assert "relabel  a k='1' -> a k='2'  at []" in cli("diff", "a.xml", "b.xml").out


def test_diff_pairs_the_structures_of_longer_files(cli):
    Path("b.ptb").write_text(TREES.replace("runs", "sits").replace("a cat", "a cow"))
    assert cli("diff", "in.ptb", "b.ptb").out.endswith("2 edits in all\n")
    assert cli("diff", "in.ptb", "b.ptb", "--item", 3).out.startswith(
        "in.ptb:5 -> b.ptb:5: 1 edit\n"
    )
    refused(cli("diff", "in.ptb", "b.ptb", "--item", 5), "in.ptb: has no item 5")
    Path("b.ptb").write_text("(new tree)" + TREES.replace("\n(NP the cat)", "\n(NP the cow) (X y)"))
    assert [line for line in cli("diff", "in.ptb", "b.ptb").out.split("\n") if "edit" in line] == [
        "nothing -> b.ptb:1: 2 edits",
        "in.ptb:4 -> b.ptb:4: 3 edits",
        "5 edits in all",
    ]


def test_diff_refuses_graphs(cli):
    Path("a.dot").write_text("digraph { a -> b -> a }")
    refused(cli("diff", "a.dot", "in.ptb", "--item", 0), "a.dot:1 has a shared node or a cycle")


def test_duplicates_across_files(cli):
    trees = raam.read("in.ptb")
    Path("b.ptb").write_text(raam.dumps(trees[1], "penn").replace("cat", "cow") + "(NP the cat)")
    assert cli("duplicates", "in.ptb", "b.ptb").out.splitlines() == [
        "in.ptb:4  3 nodes",
        "b.ptb:2  equal",
        "",
        "1 group with 2 structures",
    ]
    options = "--within", 0.12, "--min-nodes", 4, "--json"
    assert json.loads(cli("duplicates", "in.ptb", "b.ptb", *options).out) == [
        [
            {"item": 1, "nodes": 9, "edits": 0, "file": "in.ptb", "line": 3},
            {"item": 5, "nodes": 9, "edits": 1, "file": "b.ptb", "line": 1},
        ]
    ]


def test_likely_slips_are_named(cli):
    cli("embed", "m.raam", "in.ptb", "-o", "e.npy")
    refused(cli("search", "m.raam", "e.npy", "in.ptb"), "e.npy: expected", "`raam encode`")
    refused(cli("find", "m.raam", "z.npy", "-e", "CCO", "-f", "smiles"), "use RDKit's")
    refused(cli("find", "m.raam", "z.npy", "-e", "f(_)"), "read as penn, and --format")
