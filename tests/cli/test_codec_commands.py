import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import CODECS, TREES, fitted_codec, random_trees, structures_for

import raam
from raam.jobs import coding as jobs
from raam.jobs import vector_files

DATA = Path(__file__).parents[2] / "examples" / "data"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "_BATCH_UNITS", 3000)  # so that five trees are several batches
    monkeypatch.setattr(vector_files, "_BLOCK_UNITS", 3000)
    Path("in.ptb").write_text(TREES)
    fitted_codec("linear").save("m.raam")
    assert cli("encode", "m.raam", "in.ptb", "-o", "z.npy").status == 0


def refused(result, *phrases):
    assert (result.status, result.err.count("\n")) == (1, 1), result.err
    assert all(phrase in result.err for phrase in phrases), result.err


@pytest.mark.parametrize("file", sorted(DATA.iterdir()), ids=lambda file: file.name)
def test_the_main_job_on_every_example(cli, file):
    table = {}
    if file.suffix == ".csv":
        column = file.read_text().split(",")[1]
        table = {"column": column, "format": "smiles" if column == "smiles" else "penn"}
    given = file, *(f"--{option}={value}" for option, value in table.items())
    assert cli("fit", *given, "-o", "new.raam").status == 0
    assert cli("encode", "new.raam", *given, "-o", "z.npy").status == 0
    assert cli("decode", "new.raam", "z.npy", "-o", "back" + file.suffix).status == 0
    assert raam.read("back" + file.suffix, **table) == raam.read(file, **table)
    count, dim = np.load("z.npy").shape
    facts = json.loads(cli("evaluate", "new.raam", *given, "--json").out)
    assert facts == {"count": count, "exact": count, "refused": 0, "wrong": 0, "dim": dim}


@pytest.mark.parametrize("name", CODECS)
def test_every_codec_works_from_the_command_line(cli, name):
    raam.write(structures_for(name), "in.ptb")
    assert cli("fit", "in.ptb", "-o", "m.raam", "--model", name).status == 0
    assert cli("encode", "m.raam", "in.ptb", "-o", "z.npy").status == 0
    printed = cli("decode", "m.raam", "z.npy", "-o", "-", "--format", "penn").out
    assert raam.loads(printed, "penn") == structures_for(name)
    assert json.loads(cli("info", "m.raam", "--json").out)["dim"] == np.load("z.npy").shape[1]


def test_an_unfit_structure_stops_encode_unless_it_may_be_skipped(cli):
    raam.write([raam.Graph.tree("S", *random_trees(30, 60)), raam.Graph.tree("S", "a")], "more.ptb")
    before = Path("z.npy").read_bytes()
    arguments = "encode", "m.raam", "in.ptb", "more.ptb", "-o", "z.npy"
    refused(cli(*arguments), "item 5 (more.ptb:1", "dim=", "--skip-unfit")
    assert Path("z.npy").read_bytes() == before
    assert "skipped item 5 (more.ptb:1" in cli(*arguments, "--skip-unfit").err
    assert vector_files.VectorFile("z.npy", raam.load("m.raam")).places([5]) == [("more.ptb", 2)]
    result = cli("evaluate", "m.raam", "more.ptb", "--report", "r.html")
    assert "item 0 (more.ptb:1" in result.out
    assert "more.ptb:1" in Path("r.html").read_text("utf-8")


def test_vectors_of_another_model_are_refused_for_that_reason(cli):
    cli("fit", "in.ptb", "-o", "other.raam", "--seed", 1)
    refused(cli("decode", "other.raam", "z.npy", "-o", "o.ptb"), "written with another model")
    Path("z.npy.json").unlink()
    refused(cli("decode", "other.raam", "z.npy", "-o", "o.ptb"), "no structure encodes to vector 0")
    assert not Path("o.ptb").exists()


def test_bad_vector_files(cli):
    z = np.load("z.npy")
    Path("old.ptb").write_text("old")
    for vectors, phrase in [
        (np.vstack([z, z[0] * np.nan]), "vector 5 holds NaN"),
        (np.vstack([z, z[0] + z[1]]), "encodes to vector 5"),
        (z[:, :-1], "found width 1279"),
        (z[:0], "holds no vector"),
        (np.array(3.0), "width"),
        (np.array([{}]), "not a complete .npy"),
    ]:
        np.save("bad.npy", vectors)
        refused(cli("decode", "m.raam", "bad.npy", "-o", "old.ptb"), "bad.npy", phrase)
    for content in b"", b"text", Path("z.npy").read_bytes()[:-10]:
        Path("bad.npy").write_bytes(content)
        refused(cli("decode", "m.raam", "bad.npy", "-o", "old.ptb"), "not a complete .npy")
    assert Path("old.ptb").read_text() == "old"


def test_one_float64_vector_and_a_best_guess(cli):
    np.save("one.npy", np.load("z.npy")[0].astype(np.float64).round(3))
    arguments = "decode", "m.raam", "one.npy", "-o", "-", "-f", "penn"
    refused(cli(*arguments), "--best-guess")
    assert cli(*arguments, "--best-guess").out == "(S (NP the dog) (VP runs))\n"


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"(a b)\n(a (b c)\n", "bad.ptb:2: unbalanced"),
        (b"(a b)\nstray\n(a b)", "bad.ptb:2: stray"),
        (b"", "bad.ptb: is empty"),
        (b"(a b)\n(a \xe9)", "bad.ptb:2: byte 0xe9 is not UTF-8"),
    ],
)
def test_bad_input_loses_nothing(cli, content, phrase):
    Path("bad.ptb").write_bytes(content)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    refused(cli("fit", "in.ptb", "bad.ptb", "-o", "m.raam"), phrase)
    refused(cli("encode", "m.raam", "in.ptb", "bad.ptb", "-o", "z.npy"), phrase)
    refused(cli("convert", "bad.ptb", "-o", "in.ptb"), phrase)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_slips_of_the_hand(cli):
    refused(cli("fit", "in.ptb", "-o", "in.ptb"), "also an input")
    refused(cli("fit", ".", "-o", "in.ptb"), "also an input")
    refused(cli("encode", "m.raam", "z.npy.json", "-o", "z.npy"), "also an input")
    refused(cli("encode", "m.raam", "in.ptb", "-o", "z.csv"), "end the name in .npy")
    refused(cli("fit", "in.ptb", "-o", "-"), "cannot be printed")
    refused(cli("fit", "in.ptb", "-o", "no/m.raam"), "no folder")
    refused(cli("fit", "absent.ptb", "-o", "m.raam"), "absent.ptb: No such file")
    refused(cli("encode", "in.ptb", "in.ptb", "-o", "z.npy"), "not a raam model")
    refused(cli("convert", "in.ptb", "-o", "out.txt"), "--to")
    assert cli("fit", "in.ptb").status == 2
    assert cli("fit", "in.ptb", "-o", "m.raam", "--model", "nope").status == 2
    assert cli("fit", "in.ptb", "-o", "m.raam", "--device", "cpu").status == 2


@pytest.mark.parametrize(
    "line",
    [
        "fit in.ptb -o first.ptb",
        "fit in.ptb -o z.npy",
        "store in.ptb -o first.ptb",
        "encode m.raam in.ptb -o other",
        "encode m.raam in.ptb -o first",
        "decode m.raam z.npy -o other -f penn",
        "decode m.raam z.npy -o z.npy.json -f nodelink",
        "convert in.ptb -o z.npy --to penn",
    ],
)
def test_no_output_replaces_a_file_of_another_kind(cli, line):
    for name in "first.ptb", "first.json":
        Path(name).write_text("precious")
    fitted_codec("linear").save("other")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    refused(cli(*line.split()), "already holds")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_nor_does_one_from_python():
    model, trees = fitted_codec("linear"), raam.read("in.ptb")
    for write in (
        lambda: model.save("in.ptb"),
        lambda: jobs.encode_to_file(model, trees, "in.ptb"),
        lambda: jobs.encode_to_file(model, trees, "m.raam", append=True),
        lambda: jobs.decode_to_file(model, "z.npy", "z.npy", "penn"),
    ):
        with pytest.raises(raam.InputError, match="already holds"):
            write()


@pytest.mark.parametrize("name", ["meanings.amr", "turnstile.dot"])
def test_ids_and_comments_come_back_unless_they_are_left_out(cli, name):
    cli("fit", DATA / name, "-o", "m.raam")
    cli("convert", DATA / name, "-o", "copy" + name)
    for options, kept in ([], True), (["--no-meta"], False):
        result = cli("encode", "m.raam", DATA / name, "-o", "z.npy", *options)
        assert ("z.npy.json: also holds text" in result.out) == kept
        assert cli("decode", "m.raam", "z.npy", "-o", name).status == 0
        assert raam.read(name) == raam.read(DATA / name)
        assert (Path(name).read_bytes() == Path("copy" + name).read_bytes()) == kept


def test_a_table_comes_back_from_vectors_and_from_a_memory(cli):
    Path("t.csv").write_text(table := 'id,formula,note\n7,x + 1,"a, b"\n8,sin(y),\n')
    reading = "t.csv", "--column", "formula", "--format", "infix"
    cli("fit", *reading, "-o", "m.raam")
    assert "(cells)" in cli("encode", "m.raam", *reading, "-o", "z.npy").out
    assert "sin" not in Path("z.npy.json").read_text()
    cli("decode", "m.raam", "z.npy", "-o", "decoded.csv")
    cli("store", *reading, "-o", "memory.raam")
    cli("recall", "memory.raam", "-o", "recalled.csv")
    assert Path("decoded.csv").read_text() == Path("recalled.csv").read_text() == table
    Path("z.npy.json").unlink()
    assert "give --format" in cli("decode", "m.raam", "z.npy", "-o", "decoded.csv").err


def test_refit_keeps_the_embedder_and_the_number_type(cli):
    Path("classes.txt").write_text("a\nb\na\nb\na\n")
    assert cli("train", "in.ptb", "--targets", "classes.txt", "-o", "p.raam").status == 0
    fitted = cli("fit", "in.ptb", "-o", "m.raam", "--embedder", "p.raam", "--noise", "int8")
    assert "storage: int8" in fitted.out
    assert cli("encode", "m.raam", "in.ptb", "-o", "z.npy", "--dtype", "int8").status == 0
    cli("fit", "in.ptb", "-o", "usual.raam")
    reports = (cli("evaluate", m, "in.ptb", "--dtype", "int8") for m in ("m.raam", "usual.raam"))
    assert ["rounding to int8" in report.out for report in reports] == [False, True]
    assert cli("refit", "m.raam", "z.npy", "-o", "w.raam", "--vectors", "w.npy").status == 0
    wide = raam.load("w.raam")
    assert wide.embedder.fingerprint == raam.load("p.raam").fingerprint
    assert np.load("w.npy").dtype == np.int8
    assert wide.decode(np.load("w.npy")) == raam.read("in.ptb")


def test_a_collection_moves_to_a_wider_model_as_the_message_says(cli):
    amr = DATA / "meanings.amr"
    raam.write(raam.Graph.tree("S", *random_trees(20, 60)), "big.ptb")
    cli("fit", amr, "-o", "m.raam")
    cli("encode", "m.raam", amr, "-o", "z.npy")
    result = cli("encode", "m.raam", "big.ptb", "-o", "z.npy", "--append")
    line = result.err.split("`")[1].replace("MODEL", "m.raam").replace("FILE...", "big.ptb")
    assert cli(*line.split()[1:]).status == 0
    result = cli("encode", "NEW.raam", "big.ptb", "-o", "NEW.npy", "--append")
    assert "1 vector of width" in result.out
    moved = list(jobs.StoredCorpus(raam.load("NEW.raam"), "NEW.npy"))
    given = raam.read(amr) + raam.read("big.ptb") * 2
    assert moved == given
    assert json.dumps([dict(graph.meta) for graph in moved], sort_keys=True) == json.dumps(
        [dict(graph.meta) for graph in given], sort_keys=True
    )
    refused(cli("refit", "m.raam", "z.npy", "-o", "w.raam", "--vectors", "z.npy"), "also an input")


def test_convert_joins_sets_of_facts(cli):
    Path("a.tsv").write_text("dog\tisa\tanimal\n")
    Path("b.tsv").write_text("cat\tisa\tanimal\n")
    assert cli("convert", "a.tsv", "b.tsv", "-o", "all.tsv").status == 0
    assert raam.read("all.tsv") == raam.loads("cat,isa,animal\ndog,isa,animal", "triples")


def test_convert_and_info(cli):
    assert cli("convert", "in.ptb", "-o", "out.txt", "--to", "penman").status == 0
    facts = json.loads(cli("info", "out.txt", "--format", "penman", "--json").out)
    assert (facts["count"], facts["nodes"]["max"]) == (5, 9)


def test_the_main_job_reads_a_pipe_and_never_imports_torch():
    program = """
import sys
from raam.cli import main
assert "numpy" not in sys.modules
for command in ["fit - -f penn -o p.raam", "encode p.raam in.ptb -o p.npy",
                "decode p.raam p.npy -o p.ptb", "search p.raam p.npy p.ptb"]:
    try:
        main(command.split())
    except SystemExit as stop:
        assert not stop.code
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], input=TREES.encode(), check=True)
    assert raam.read("p.ptb") == raam.read("in.ptb")


def test_a_wildcard_after_the_output_option_replaces_no_file(cli):
    Path("a.ptb").write_text("(S mine)")
    refused(cli("convert", "-o", "a.ptb", "in.ptb"), "a.ptb: exists", "put -o after the inputs")
    assert Path("a.ptb").read_text() == "(S mine)"
    for arguments in "-o new.ptb in.ptb", "-o b.amr in.ptb", "-o b.amr in.ptb", "in.ptb -o a.ptb":
        assert cli("convert", *arguments.split()).status == 0
    assert raam.read("a.ptb") == raam.read("in.ptb")
