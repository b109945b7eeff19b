"""Vectors on disk: a `.npy`, and beside it a note of the model and of where each row came from."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from raam.arrays import as_vectors
from raam.errors import InputError
from raam.files import replacing
from raam.graph import Graph
from raam.storage import checksum

Origin = tuple[str | None, int | None]  # a structure's file and line


def _note_path(path: Path) -> Path:
    return path.with_name(path.name + ".json")


def write_vectors(path: Path, vectors: np.ndarray, model: Any, graphs: Sequence[Graph]) -> None:
    """Write the vectors, and a note that holds only as long as they are unchanged."""
    note = {
        "model": model.fingerprint,
        "vectors": checksum({}, {"vectors": vectors}),
        "origins": [[graph.meta.get("source"), graph.meta.get("line")] for graph in graphs],
    }
    with replacing(path) as stream:
        # `np.save` would report a full disk without its cause.
        np.lib.format.write_array_header_1_0(
            stream, np.lib.format.header_data_from_array_1_0(vectors)
        )
        stream.write(vectors.data)
        stream.flush()
        if path.is_file() or not path.exists():
            with replacing(_note_path(path)) as note_stream:
                note_stream.write(json.dumps(note).encode())


def read_vectors(path: Path, model: Any) -> tuple[np.ndarray, list[Origin]]:
    """Return the vectors and each row's origin, if known. Refuse those of another model."""
    try:
        stored = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, OverflowError) as error:
        raise InputError(f"{path}: not a complete .npy file of numbers") from error
    note = _read_note(path, stored)
    if note and note["model"] != model.fingerprint:
        raise InputError(f"{path}: these vectors were written with another model")
    try:
        vectors = as_vectors(stored, model.dim)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return vectors, note["origins"] if note else [(None, None)] * len(vectors)


def _read_note(path: Path, vectors: np.ndarray) -> dict[str, Any] | None:
    if not _note_path(path).exists():
        return None
    try:
        note = json.loads(_note_path(path).read_bytes())
        current = note["vectors"] == checksum({}, {"vectors": vectors})
        origins = [(source, line) for source, line in note["origins"]]
        if current and len(origins) != len(vectors):
            raise ValueError("one origin a row")
        return {"model": note["model"], "origins": origins} if current else None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{_note_path(path)}: is damaged; delete it or encode again") from error
