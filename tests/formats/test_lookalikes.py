"""Files whose extension is shared by several formats."""

import pytest

import raam

NEXUS = "#NEXUS\nbegin trees; tree one = (a,b); end;"


@pytest.mark.parametrize("text", ["(a,b);", NEXUS])
def test_a_tre_file_is_newick_or_nexus(tmp_path, text):
    (tmp_path / "a.tre").write_text(text)
    assert raam.read(tmp_path / "a.tre") == [raam.Graph.tree("", "a", "b")]


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("a.tree", "((a:1, b:2):1, c);\n", "newick"),
        ("a.tree", "[&R] (a,b)root:0.0;", "newick"),
        ("a.tree", NEXUS, "nexus"),
        ("a.nex", "(a,b);", "newick"),
        ("a.tre", "( (S (NP a) (: ;) (VP b)))", "penn"),
        ("a.json", '{"a": 1}\n{"a": 2}\n', "jsonl"),
    ],
)
def test_the_error_names_the_format_that_reads_the_file(tmp_path, name, text, format):
    (tmp_path / name).write_text(text)
    with pytest.raises(raam.FormatError, match=f"--format {format}$"):
        raam.read(tmp_path / name)
    assert raam.read(tmp_path / name, format)


def test_a_broken_treebank_is_not_taken_for_newick():
    with pytest.raises(raam.FormatError, match=r"leaves 1 open$"):
        raam.loads("(S (, ,) (: ;)\n", "penn")


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("a.json", '{"nodes": ["a"], "links": []}', "nodelink"),
        ("a.json", '{"graphs": [{"nodes": ["a"], "edges": []}]}', "nodelink"),
        ("a.xml", '<graphml><graph edgedefault="directed"/></graphml>', "graphml"),
    ],
)
def test_a_network_read_as_a_document_is_pointed_out_once(tmp_path, caplog, name, text, format):
    (tmp_path / name).write_text(text)
    corpus = raam.Corpus(tmp_path / name)
    assert list(corpus) == list(corpus) == raam.read(tmp_path / name, name[2:])
    (message,) = caplog.messages
    assert message.endswith(f"--format {format}")
