"""Models and vectors that release 0.2 wrote, in format version 2.

The files in `released/` are never made again.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from rdkit import Chem
from released_structures import CHAINS, GRAPHS, MOLECULES, SOURCES, TARGETS, TREES, UNSEEN

import raam
from raam.jobs import StoredCorpus
from raam.jobs.vector_files import VectorFile
from raam.model.registry import MODELS, names_in

FOLDER = Path(__file__).parent / "released" / "0.2"
ENCODED = {
    "linear": TREES + GRAPHS + UNSEEN,
    "linear-float16": TREES + GRAPHS,
    "linear-int8": TREES + GRAPHS,
    "linear-embedder": SOURCES,
    "narrow": TREES + GRAPHS,
    "deep": TREES + GRAPHS,
    "raam": TREES,
    "sequential": CHAINS,
}
PREDICTED = {
    "classifier": SOURCES + TREES + UNSEEN,
    "classifier-nodes": SOURCES + TREES + UNSEEN,
    "regressor": SOURCES + GRAPHS,
}


def test_every_class_has_a_file_with_its_fingerprint():
    models = {file.stem: raam.load(file) for file in FOLDER.glob("*.raam")}
    assert {model.name for model in models.values()} == set(MODELS)
    fingerprints = json.loads((FOLDER / "fingerprints.json").read_text())
    assert {name: model.fingerprint for name, model in models.items()} == fingerprints


@pytest.mark.parametrize("name", ENCODED)
def test_codecs(name):
    model = raam.load(FOLDER / f"{name}.raam")
    stored = VectorFile(FOLDER / f"{name}.npy", model).mapped()
    assert model.decode(stored) == ENCODED[name]
    again = model.encode(ENCODED[name], dtype=stored.dtype.name).astype(float)
    rounding = {"float32": 1e-5, "float16": 1e-3, "int8": 1e-2}[stored.dtype.name]
    np.testing.assert_allclose(again, stored, atol=rounding * max(1, np.abs(stored).max()))


def test_the_label_filter_of_stored_vectors():
    model = raam.load(FOLDER / "linear-float16.raam")
    rows = model.find(np.load(FOLDER / "linear-float16.npy"), raam.Graph.tree("NP", "_", "cat"))
    assert rows.tolist() == [1, 2]


def test_molecules_and_their_side_file():
    stored = list(StoredCorpus(raam.load(FOLDER / "molecules.raam"), FOLDER / "molecules.npy"))
    found = {graph.meta["cells"]["name"]: Chem.MolToSmiles(graph.to_rdkit()) for graph in stored}
    assert found == {name: Chem.CanonSmiles(smiles) for name, smiles in MOLECULES.items()}


@pytest.mark.parametrize("name", PREDICTED)
def test_predictors(name):
    model, graphs = raam.load(FOLDER / f"{name}.raam"), PREDICTED[name]
    answers = getattr(model, "predict_proba", model.predict)(graphs)
    found = np.column_stack([answers, model.embed(graphs)])
    np.testing.assert_allclose(found, np.load(FOLDER / f"{name}.answers.npy"), atol=1e-4)


@pytest.mark.parametrize("name", names_in("memory"))
def test_memories_and_their_meta(name):
    (graph,) = raam.load(FOLDER / f"{name}.raam").recall()
    assert (graph, graph.meta["id"]) == (GRAPHS[0], "g1")


@pytest.mark.parametrize("name", names_in("transducer"))
def test_transducers(name):
    assert raam.load(FOLDER / f"{name}.raam").predict(SOURCES) == TARGETS


def test_rules_for_numbers_of_children():
    model = raam.load(FOLDER / "rules" / "counts.raam")
    samples = model.sample(100, seed=0)
    assert {(len(t.children(1)), len(t.children(2))) for t in samples} == {(1, 1), (2, 2), (3, 3)}
    model.vocabulary.grammar._counts.clear()
    assert model.sample(100, seed=0) != samples


def test_rules_that_roam_and_repeat():
    nested, flat = raam.loads(
        "(and p (and q (or r s) (and t u)) v) (and p q (or r s) t u v)", "penn"
    )
    assert raam.load(FOLDER / "rules" / "again.raam").predict(nested) == [flat]
