"""Predictions and embeddings from file to file, in bounded memory."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from raam._util.files import PathLike, check_replaceable, replacing
from raam._util.progress import progress_bar
from raam.errors import CapacityError, InputError
from raam.formats.catalog import suffix_of
from raam.formats.compression import write_parts
from raam.formats.table import write_rows
from raam.graph import Graph
from raam.graph.batches import batches
from raam.jobs.vector_writing import npy_header

Row = tuple[dict[str, Any], dict[str, Any]]  # what the input said, and what the model says
_PART_BYTES = 2**18


def predict_to_file(
    model: Any, graphs: Iterable[Graph], path: PathLike, *, nodes: bool = False
) -> int:
    """Write a table with a row for each structure, or for each node; return how many.

    A row has the structure's other cells, or else its file and line, then the prediction and each
    class's probability. The table is TSV if `path` ends in `.tsv`, and otherwise CSV. A further
    `.gz`, `.bz2` or `.xz` compresses it.
    """
    check_replaceable(path, "text")
    given: dict[str, None] = {}
    made: dict[str, Any] = {}
    count = 0
    with tempfile.TemporaryFile("w+") as rows:  # the header needs every row's columns
        for cells, made in _rows(model, graphs, nodes):
            given |= dict.fromkeys(cells)
            print(json.dumps([cells, list(made.values())]), file=rows)
            count += 1
        separator = "\t" if suffix_of(path) == ".tsv" else ","
        header = [*(f"input:{name}" if name in made else name for name in given), *made]
        rows.seek(0)
        parts = (
            [[*map(cells.get, given), *answers] for cells, answers in map(json.loads, lines)]
            for lines in iter(lambda: rows.readlines(_PART_BYTES), [])
        )
        spelled = ((map(_text, row) for row in part) for part in chain([[header]], parts))
        texts = (write_rows(part, separator) for part in spelled)
        write_parts(path, (text.encode(errors="backslashreplace") for text in texts))
    return count


def embed_to_file(model: Any, graphs: Iterable[Graph], path: PathLike) -> tuple[int, int]:
    """Write `model.embed(graphs)` to a `.npy` file, and return its shape."""
    check_replaceable(path, "vectors")
    shape = (0, 0)
    with replacing(path) as stream:
        for first, batch in _with_progress(graphs, "embedding"):
            try:
                vectors = model.embed(batch)
            except CapacityError as error:
                raise CapacityError(f"among the items from {first:,} on, {error}") from error
            shape = first + len(batch), vectors.shape[1]
            if not first:
                stream.write(npy_header(*shape, "float32"))
            stream.write(vectors.astype("<f4").tobytes())
        if not shape[0]:
            raise InputError("there is no structure to embed")
        stream.seek(0)
        stream.write(npy_header(*shape, "float32"))
    return shape


def _with_progress(graphs: Iterable[Graph], doing: str) -> Iterator[tuple[int, list[Graph]]]:
    with progress_bar(doing) as bar:
        for first, batch in batches(graphs, 1024):
            yield first, batch
            bar.update(len(batch))


def _rows(model: Any, graphs: Iterable[Graph], nodes: bool) -> Iterator[Row]:
    classifies = hasattr(model, "predict_proba")
    for first, batch in _with_progress(graphs, "predicting"):
        if nodes:
            parts = (model.predict_proba_nodes if classifies else model.predict_nodes)(batch)
        else:
            parts = [(model.predict_proba if classifies else model.predict)(batch)]
        answers = (row for part in parts for row in _answers(model, part, classifies))
        for item, graph in enumerate(batch, first):
            place = {"file": graph.meta.get("source"), "line": graph.meta.get("line")}
            where = {"item": graph.meta.get("item", item)} | place
            cells = graph.meta.get("cells") or {}
            cells = dict(cells) if "column" in graph.meta else _joined(where, cells)
            for own in _node_cells(graph) if nodes else [{}]:
                yield _joined(own, cells, own_last=True), next(answers)


def _node_cells(graph: Graph) -> Iterator[dict[str, Any]]:
    names = graph.meta.get("names")
    for node, (label, attributes) in enumerate(graph.nodes()):
        named = {"node": node} | ({"node name": str(names[node])} if names else {})
        yield named | {"node label": label} | {f"node:{k}": v for k, v in attributes.items()}


def _joined(own: dict[str, Any], cells: dict[str, Any], own_last: bool = False) -> dict[str, Any]:
    theirs = {f"input:{name}" if name in own else name: value for name, value in cells.items()}
    return theirs | own if own_last else own | theirs


def _answers(model: Any, outputs: Any, classifies: bool) -> Iterator[dict[str, Any]]:
    names = model.target_names_
    tails = [""] if len(names) == 1 else [f":{name}" for name in names]
    columns: dict[str, np.ndarray] = {}
    if classifies:
        lists = ([outputs], [model.classes_]) if len(names) == 1 else (outputs, model.classes_)
        targets = list(zip(tails, *lists, strict=True))
        for tail, chances, classes in targets:
            columns[f"prediction{tail}"] = classes[chances.argmax(1)]
        for tail, chances, classes in targets:
            named = (f"probability{tail}:{name}" for name in classes)
            columns |= zip(named, chances.T, strict=True)
    else:
        values = outputs.reshape(len(outputs), len(names)).T
        columns |= zip((f"prediction{tail}" for tail in tails), values, strict=True)
    for row in zip(*(column.tolist() for column in columns.values()), strict=True):
        # Only probabilities: a number near 1e9 may vary in its last digits alone.
        rounded = (float(f"{x:.7g}") if classifies and isinstance(x, float) else x for x in row)
        yield dict(zip(columns, rounded, strict=True))


def _text(value: Any) -> str:
    return "" if value is None else str(value)
