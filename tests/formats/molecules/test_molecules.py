"""RDKit is the judge: it writes, we read, encode, decode and write, and it reads and compares."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import AllChem

import raam
from raam import FormatError, Graph, dumps, loads
from raam.integrations.rdkit import scaffold_of

MOLECULES = r"""
C CC(=O)Oc1ccccc1C(=O)O [Na+].[O-]C(=O)c1ccccc1 N[C@@H](C)C(=O)O N[C@H](C)C(=O)O
C[C@H]1CC[C@@H](C)CC1 C[C@H]1CC[C@H](C)CC1 C[C@]12CC[C@H](C1)CC2=O C[S@](=O)CC [13C@@H](F)(Cl)Br
C/C=C/C=C\C C/C=C\C=C/C F/C(Cl)=C(/Br)I [H]/N=C(/C)O C1CCC/C=C/CC1 [2H]C([3H])(F)Cl [H][H] [CH3]
[O][O] [CH3:1][OH:22] [NH3]->[Pt](<-[NH3])(Cl)Cl *CC[1*] c1cc[se]c1 c1cc[nH]c1 O=c1cccc[nH]1
c1ccccc1-c1ccccc1 C#N C[N+](C)(C)C.[Cl-].O c1ccc2c(c1)c1ccccc12
""".split()  # noqa: SIM905


def molecule(smiles):
    (graph,) = loads(smiles, "smiles")
    return graph


def records(text, **options):
    return list(Chem.ForwardSDMolSupplier(io.BytesIO(text.encode()), **options))


@pytest.fixture(scope="module")
def codec():
    return raam.LinearRAAM(dim=1024).fit([Chem.MolFromSmiles(s) for s in MOLECULES[:5]])


@given(st.sampled_from(MOLECULES), st.integers(1, 2**30), st.booleans())
def test_any_spelling_gives_one_vector_and_the_same_molecule(codec, smiles, seed, kekule):
    given = Chem.MolFromSmiles(smiles)
    (spelled,) = Chem.MolToRandomSmilesVect(given, 1, seed, kekuleSmiles=kekule)
    from_sdf = loads(Chem.SDWriter.GetText(given), "sdf")[0]
    vectors = codec.encode([molecule(spelled), given, Chem.AddHs(given), from_sdf])
    assert (vectors == vectors[0]).all()
    (back,) = codec.decode(vectors[0])
    copies = (
        Chem.MolFromSmiles(dumps(back, "smiles")),
        *records(dumps(back, "sdf")),
        back.to_rdkit(),
    )
    assert {Chem.MolToSmiles(copy) for copy in copies} == {Chem.CanonSmiles(smiles)}


def test_different_molecules_have_different_graphs():
    assert len(set(map(molecule, MOLECULES))) == len(MOLECULES)


@pytest.mark.parametrize("smiles", MOLECULES)
def test_a_graph_that_another_rdkit_numbered_is_the_same_molecule(smiles, monkeypatch):
    given = Chem.MolFromSmiles(smiles)
    with monkeypatch.context() as patch:
        (spelled,) = Chem.MolToRandomSmilesVect(given, 1, 7)
        patch.setattr(Chem, "MolToSmiles", lambda _: spelled)
        stored = molecule(smiles)
    assert Chem.CanonSmiles(dumps(stored, "smiles")) == Chem.CanonSmiles(smiles)


def test_what_the_attributes_mean_is_fixed():
    atoms = ["C", ("C", {"chirality": "ccw"}), ("N", {"charge": 1, "hydrogens": 3}), "C", "C", "F"]
    bonds = [(0, 1), (1, 2), (1, 3), (3, 4, "=", {"stereo": "trans"}), (4, 5)]
    graph = Graph(atoms, bonds, directed=False)
    assert Chem.MolToSmiles(graph.to_rdkit()) == Chem.CanonSmiles("C[C@H]([NH3+])/C=C/F")


@pytest.mark.parametrize(
    "text",
    [
        "CCO ethanol 95%\nC methane",
        "\ufeff# a remark\r\n\r\nOCC,ethanol 95%\r\nC\tmethane \r\n",
        "My compounds\n\nSMILES name\nCCO ethanol 95%\nC methane",
        "name;Canonical_SMILES\nethanol 95%;CCO\n;\nmethane;C\n",
        '"smiles" "name"\n"CCO" "ethanol 95%"\n"C" "methane"\n',
        "smiles\tname\t\nCCO\tethanol 95%\t\nC\tmethane\t\n",
    ],
)
def test_names_and_headers(text):
    found = loads(text, "smiles")
    assert found == [molecule("CCO"), molecule("C")]
    assert [graph.meta["cells"]["name"] for graph in found] == ["ethanol 95%", "methane"]


@pytest.mark.parametrize(
    "text",
    [
        "CCO\nC\n",
        "CCO\tethanol\t46\nC\tmethane\t16\n",
        "SMILES\nCCO\nC\n",
        "smiles\tname\nCCO\tethanol\t46\n",
        "chembl_id\tcanonical_smiles\tmass\nm1\tCCO\t46\n",
    ],
)
def test_a_file_comes_back_from_the_commands_with_its_own_header(cli, tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    Path("a.smi").write_text(text)
    cli("fit", "a.smi", "-o", "m.raam")
    encoded = cli("encode", "m.raam", "a.smi", "-o", "z.npy")
    assert ("also holds text" in encoded.out) == (text != "CCO\nC\n")
    assert cli("decode", "m.raam", "z.npy", "-o", "-", "-f", "smiles").out == text


def test_a_table_and_a_file_with_a_header_convert_both_ways(tmp_path):
    raam.write(loads("id smiles\nm1 CCO", "smiles"), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "id,smiles\nm1,CCO\n"
    rows = raam.read(tmp_path / "a.csv", column="smiles")
    assert dumps(rows, "smiles") == "smiles\tid\nCCO\tm1\n"


@pytest.mark.parametrize("header", ["smiles", "smiles name"])
def test_extensions_are_not_taken_for_the_next_column(header):
    with pytest.raises(FormatError, match="enhanced stereochemistry"):
        loads(f"{header}\nC[C@H](F)Cl |&1:1| racemate", "smiles")


def test_a_table_with_the_unnamed_index_of_pandas_comes_back(tmp_path):
    (tmp_path / "a.csv").write_text(",smiles,y\n0,CCO,1\n")
    rows = raam.read(tmp_path / "a.csv", column="smiles")
    raam.write(rows, tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == ",smiles,y\n0,CCO,1\n"
    assert records(dumps(rows, "sdf"))[0].GetPropsAsDict() == {"y": 1}


def test_a_flat_molecule_stays_3d_and_v3000_keeps_its_decimals():
    given = Chem.AddHs(Chem.MolFromSmiles("O"))
    AllChem.Compute2DCoords(given)
    given.GetConformer().Set3D(True)
    given.GetConformer().SetAtomPosition(0, (0.123456, 0, 0))
    text = Chem.SDWriter.GetText(given, force_v3000=True)
    (copy,) = records(dumps(loads(text, "sdf"), "sdf"), removeHs=False)
    assert copy.GetConformer().Is3D() and copy.GetConformer().GetPositions()[0, 0] == 0.123456


def test_a_record_keeps_its_comment_line():
    lines = Chem.SDWriter.GetText(Chem.MolFromSmiles("CCO")).split("\n")
    text = "\n".join([*lines[:2], "batch 7", *lines[3:]])
    (copy,) = records(dumps(loads(text, "sdf"), "sdf"))
    assert copy.GetProp("_MolFileComments") == "batch 7"


@pytest.mark.parametrize("row", ["C\tm 1\n", "C\tsmiles\n", "C\tbest_smiles\n"])
def test_a_name_with_the_word_smiles_is_no_header(row):
    assert len(loads(row * 3, "smiles")) == 3


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("CCO a\nC1CC bad_smiles\nCCN b\n", 2),
        ("C1CC bad_smiles\nCCO a\nCCN b\n", 1),
        ("CCO a\nCCN b\nC1CC bad_smiles\n", 3),
        ("name,smiles\nbad_smiles,C1CC\na,CCO\nits_smiles,CCN\n", 2),
    ],
)
def test_an_invalid_row_with_the_word_smiles_is_no_header(tmp_path, text, line):
    (tmp_path / "a.smi").write_text(text)
    skipped = []
    found = raam.read(tmp_path / "a.smi", on_invalid=skipped.append)
    assert found == [molecule("CCO"), molecule("CCN")]
    assert [error.line for error in skipped] == [line]


def test_quoted_cells_and_repeated_names_keep_their_columns():
    (graph,) = loads('name,smiles,y,y\n"ethane-1,2-diol",OCCO,3,4\n', "smiles")
    assert list(graph.meta["cells"].values()) == ["ethane-1,2-diol", "OCCO", "3", "4"]


def test_columns_come_back_under_their_headers_in_a_long_file(tmp_path, monkeypatch):
    monkeypatch.setattr("raam.formats.compression._CHUNK_BYTES", 4096)
    text = "smiles\tid\n" + "C\tm\n" * 1500
    text += "id\tsmiles\tlog p\n" + "".join(f"m {n}\tC\t{n % 7}\n" for n in range(2700))
    (tmp_path / "a.smi").write_text(text)
    raam.write(raam.Corpus(tmp_path / "a.smi"), tmp_path / "b.smi")
    assert (tmp_path / "b.smi").read_text() == text


@pytest.mark.parametrize("explicit", [False, True])
def test_an_sdf_record_keeps_its_title_properties_atom_order_and_coordinates(explicit):
    given = Chem.AddHs(Chem.MolFromSmiles("OC(=O)[C@@H](N)C/C=C/F"))
    AllChem.EmbedMolecule(given, randomSeed=1)
    given = given if explicit else Chem.RemoveHs(given)
    for name, value in {"_Name": "a title", "name": "another", "notes": "two\nlines"}.items():
        given.SetProp(name, value)
    (graph,) = loads(Chem.SDWriter.GetText(given), "sdf")
    stored = graph.with_meta(**json.loads(json.dumps(dict(graph.meta))))
    (copy,) = records(dumps(stored, "sdf"), removeHs=False)
    assert Chem.MolToSmiles(copy) == Chem.MolToSmiles(given)
    assert (copy.GetProp("_Name"), copy.GetPropsAsDict()) == ("a title", graph.meta["cells"])
    assert graph.meta["cells"] == {"name": "another", "notes": "two\nlines"}
    places = (each.GetConformer().GetPositions() for each in (copy, given))
    np.testing.assert_allclose(*places, atol=1e-4)


def test_blank_lines_between_records_and_a_missing_title_line():
    record = Chem.SDWriter.GetText(Chem.MolFromSmiles("CCO"))
    found = loads(record.lstrip("\n") + "\n\n" + record + "\n", "sdf")
    assert found == [molecule("CCO")] * 2


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        ("C1CC", "unclosed ring"),
        ("CN(C)(C)(C)C", "valence for atom # 1 N"),
        ("CCé", "ASCII"),
        ("C~C", "no definite order"),
        ("F[Pt@SP1](Cl)(Br)I", "squareplanar stereochemistry of Pt"),
        ("CC(F)=[C@]=C(F)C", "allene"),
        ("C[C@H](F)Cl |&1:1|", "enhanced stereochemistry"),
        ("C[C@H](F)Cl\t|o1:1|", "enhanced stereochemistry"),
        ("CC=[C@:1]=CC", "allene"),
        ("C[C@H](F)Cl |r|", "flag r"),
        ("C/C=C=C=C/C", "cumulene"),
        ("C/C(F)=C=C=C=C=C(/C)Cl", "cumulene"),
        ("C/C=C=C=C/C1", "unclosed ring"),
        ("*CC* |Sg:n:1,2::ht|", "polymer"),
        ("*C |$Ph;$|", "atom label 'Ph'"),
        ("C" * 5001, "5,000 atoms"),
    ],
    ids=lambda text: text[:20],
)
def test_a_refusal_has_its_line_and_reason(smiles, reason, capfd):
    with pytest.raises(FormatError, match=f"line 2: .*{reason}"):
        loads(f"C\n{smiles}\nC", "smiles")
    assert capfd.readouterr().err == ""


def test_bad_records_are_refused_by_line():
    good = Chem.SDWriter.GetText(Chem.MolFromSmiles("CCO"))
    query = Chem.SDWriter.GetText(Chem.MolFromSmarts("C[N,O]"))
    for bad, reason in (good[:120], "RDKit refuses"), (query, "the query"):
        with pytest.raises(FormatError, match=f"line {len(good.splitlines()) + 1}: {reason}"):
            loads(good + bad, "sdf")


def test_skipped_molecules_are_listed_and_the_rest_keep_their_rows(tmp_path):
    (tmp_path / "a.csv").write_text("smiles,y\nCCO,1\nC1CC,2\nCCN ,3\n")
    skipped = []
    found = raam.read(tmp_path / "a.csv", "smiles", column="smiles", on_invalid=skipped.append)
    assert [(g.meta["item"], g.meta["cells"]["y"]) for g in found] == [(0, "1"), (2, "3")]
    assert [error.line for error in skipped] == [3]


@pytest.mark.parametrize(
    "graph",
    [
        Graph.tree("C", "C"),
        Graph(["C", "dog"], [(0, 1)], directed=False),
        Graph([("C", {"colour": "red"})], directed=False),
        Graph("CC", [(0, 1), (1, 0)], directed=False),
        Graph("CC", [(0, 1, "=", {"stereo": "cis"})], directed=False),
        Graph("FC", [(0, 1, "#")], directed=False),
        Graph([("C", {"chirality": "cw"}), "C"], [(0, 1, "likes")], directed=False),
    ],
)
def test_other_graphs_are_not_written(graph):
    for format in "smiles", "sdf":
        with pytest.raises(FormatError, match="cannot write item 0"):
            dumps(graph, format)


def test_scaffolds():
    assert [scaffold_of(molecule(s)) for s in ("CCc1ccccc1O", "CCO")] == ["c1ccccc1", ""]


def test_without_the_extra_the_message_has_the_command():
    program = "import sys; sys.modules['rdkit'] = None; from raam.cli import main; main()"
    command = [sys.executable, "-c", program, "info", "-", "-f", "smiles"]
    result = subprocess.run(command, input="C", text=True, capture_output=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "`pip install rdkit`" in result.stderr


def test_a_hydrogen_with_an_atom_map_stays_an_atom():
    graph = molecule("[H:1][C@:2]([H])(F)O[H:3]")
    assert sorted(node["map"] for node in graph.attributes if "map" in node) == [1, 2, 3]
    assert graph.labels.count("H") == 2
    assert loads(dumps(graph, "sdf"), "sdf") == loads(dumps(graph, "smiles"), "smiles") == [graph]


@pytest.mark.parametrize("cell", ["CC O", '"CCO, CCN"', '"CCO;CCN"', '"CCO\nCCN"'])
def test_a_cell_is_not_cut_short(tmp_path, cell):
    (tmp_path / "a.csv").write_text(f'smiles,y\n"C |^1:0|\n",1\n{cell},2\n')
    with pytest.raises(FormatError, match=r"a\.csv:4: .* follows the SMILES"):
        raam.read(tmp_path / "a.csv", column="smiles")


def test_every_property_of_a_record_is_kept():
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    items = "> <_id>\n7\n \n> <IC50> (1)\n>100\n\n> <IC50>\n3\n\n> <none>\n\n> DT12\na\nb\n\n$$$$\n"
    (graph,) = loads(block + items, "sdf")
    cells = {"_id": "7", "IC50": ">100", "IC50.1": "3", "none": "", "DT12": "a\nb"}
    assert graph.meta["cells"] == loads(dumps(graph, "sdf"), "sdf")[0].meta["cells"] == cells
    (copy,) = records(dumps(graph, "sdf"))
    assert {name: copy.GetProp(name) for name in cells} == cells


@pytest.mark.parametrize("between", ["", "> <a>\n1\n\n"])
def test_molfiles_that_were_joined_without_an_end_are_not_taken_for_one(between):
    block = "ethanol" + Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    line = (block + between).count("\n") + 1
    with pytest.raises(FormatError, match=f"line {line}: the text 'ethanol' is in no property"):
        loads(block + between + block, "sdf")


def test_what_rdkit_fails_to_write_is_refused(capfd):
    with pytest.raises(FormatError, match="RDKit cannot write it"):
        dumps(molecule("[*+]"), "sdf")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("smiles", [*MOLECULES, "C[C@H](O)[C@@H](C)N.[2H][C@H](C)O"])
def test_what_is_not_kept_leaves_no_trace(smiles):
    plain = Chem.MolFromSmiles(smiles)
    Chem.RemoveStereochemistry(plain)
    assert loads(smiles, "smiles", keep=["isotope", "map"]) == [molecule(Chem.MolToSmiles(plain))]
    for keep, bare in ([], plain), (["chirality", "stereo"], Chem.MolFromSmiles(smiles)):
        for atom in bare.GetAtoms():
            atom.SetIsotope(0)
            atom.SetAtomMapNum(0)
        expected = molecule(Chem.CanonSmiles(Chem.MolToSmiles(bare)))
        assert loads(smiles, "smiles", keep=keep) == [expected]


def test_coordinates_follow_the_atoms_when_attributes_are_left_out():
    given = Chem.AddHs(Chem.MolFromSmiles("[2H]O[CH2:9]C[NH2:1]"))
    AllChem.EmbedMolecule(given, randomSeed=1)
    (graph,) = loads(Chem.SDWriter.GetText(given), "sdf", keep=[])
    assert graph == molecule("NCCO")
    (copy,) = records(dumps(graph, "sdf"), removeHs=False)
    assert [a.GetSymbol() for a in copy.GetAtoms()] == [a.GetSymbol() for a in given.GetAtoms()]
    places = (each.GetConformer().GetPositions() for each in (copy, given))
    np.testing.assert_allclose(*places, atol=1e-4)


def test_any_molecules_make_a_table_with_all_their_properties(tmp_path):
    first, second = Chem.MolFromSmiles("OCC"), Chem.MolFromSmiles("N")
    first.SetProp("_Name", "ethanol, dry")
    second.SetProp("pKa", "9.2")
    graphs = loads(Chem.SDWriter.GetText(first) + Chem.SDWriter.GetText(second), "sdf")
    raam.write(graphs, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == 'smiles,name,pKa\nCCO,"ethanol, dry",\nN,,9.2\n'
    assert raam.read(tmp_path / "a.csv", column="smiles") == graphs


def test_a_molecule_that_fails_without_its_attributes_is_named():
    with pytest.raises(raam.InputError, match="line 2: without some attributes, RDKit refuses"):
        loads("C\nC[C@H](N)C(:O)[O-]", "smiles", keep=[])


@pytest.mark.parametrize("smiles", ["C/C=C/C=C=C=CC", "CC=C=C=CC", "CCO |r|"])
def test_marks_that_lose_nothing_are_read(smiles):
    (graph,) = loads(smiles, "smiles")
    assert Chem.MolToSmiles(graph.to_rdkit()) == Chem.CanonSmiles(smiles)
