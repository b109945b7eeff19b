"""Writing a `.npy` of vectors and its side file, anew or by appending.

New rows wait in temporary files until all have been encoded. An append then puts them after the
old rows, where NumPy does not look until the header counts them, and writes the header last.
"""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np

from raam._util.files import PathLike, check_replaceable, is_stream, naming_errors, replacing, sync
from raam.codecs.base import DTYPES
from raam.errors import InputError
from raam.graph import Graph
from raam.graph.meta import Meta, kept_meta
from raam.jobs.side_files import ENDING, make_record, side_path, write_records
from raam.jobs.vector_files import VectorFile

_VERIFIED_ROWS = 8


class VectorWriter:
    """Writes rows to one open file, and their records to another."""

    def __init__(self, vectors: IO[bytes], records: IO[bytes], dtype: str, meta: bool) -> None:
        self.rows, self.dtype = 0, dtype
        self._vectors, self._records, self._keeps_meta = vectors, records, meta
        self._previous: Meta = {}

    def write(self, vectors: np.ndarray, graphs: Sequence[Graph]) -> None:
        """Add the vectors of these structures."""
        for vector, graph in zip(vectors.astype(_stored(self.dtype)), graphs, strict=True):
            row, meta = vector.tobytes(), kept_meta(graph) if self._keeps_meta else {}
            place = graph.meta.get("source"), graph.meta.get("line")
            self._vectors.write(row)
            self._records.write(make_record(row, *place, meta, self._previous))
            self.rows, self._previous = self.rows + 1, meta


def check_vector_output(path: PathLike) -> None:
    """Refuse a path where the vectors or their side file would replace another kind of file."""
    check_replaceable(path, "vectors")
    check_replaceable(side_path(path), "a side file")


@contextmanager
def writing_vectors(
    path: PathLike, model: Any, dtype: str | None, meta: bool
) -> Iterator[VectorWriter]:
    """Yield a writer whose rows replace `path` once the block ends without error."""
    check_vector_output(path)
    with replacing(path) as stream, _scratch(path) as records:
        writer = VectorWriter(stream, records, dtype or "float32", meta)
        stream.write(npy_header(0, model.dim, writer.dtype))
        yield writer
        stream.seek(0)
        stream.write(npy_header(writer.rows, model.dim, writer.dtype))
        stream.flush()
        records.seek(0)
        if not is_stream(path):
            with replacing(side_path(path)) as side:
                write_records(side, records, model=model.fingerprint)


@contextmanager
def appending_vectors(
    path: PathLike, model: Any, dtype: str | None, meta: bool
) -> Iterator[VectorWriter]:
    """Yield a writer whose rows follow those in `path` once the block ends without error."""
    check_vector_output(path)
    with _locked(path):
        dtype = _appendable(path, model, dtype).dtype.name  # refuse before the long work
    with naming_errors(path), _scratch(path) as vectors, _scratch(path) as records:
        yield (writer := VectorWriter(vectors, records, dtype, meta))
        vectors.seek(0)
        records.seek(0)
        with _locked(path) as stream:
            old = _appendable(path, model, dtype)  # another append may have come first
            _extend(old, vectors, records, model.fingerprint)
            stream.write(npy_header(old.rows + writer.rows, model.dim, dtype))
            sync(stream)


def _appendable(path: PathLike, model: Any, dtype: str | None) -> VectorFile:
    old = VectorFile(path, model)
    if not old.is_described and side_path(path).exists():
        raise InputError(
            f"{path}: has changed since {side_path(path)} was written; "
            "encode again, or delete that side file to append without it"
        )
    held = old.dtype.name
    with Path(path).open("rb") as stream:
        header = npy_header(old.rows, model.dim, held)
        if held not in DTYPES or stream.read(len(header)) != header:
            raise InputError(
                f"{path}: can grow only as encode writes it: as rows of {', '.join(DTYPES)}"
            )
    if dtype not in (None, held):
        raise InputError(f"{path}: holds {held}, so rows of {dtype} cannot be appended")
    sample = np.unique(np.linspace(0, old.rows - 1, _VERIFIED_ROWS).astype(int))
    if not old.is_described and not model.verify(old.mapped()[sample]).all():
        raise InputError(f"{path}: these vectors are altered, or were written with another model")
    return old


def _extend(old: VectorFile, vectors: IO[bytes], records: IO[bytes], fingerprint: str) -> None:
    """Put the new rows and records after the old ones, or leave both files as they were."""
    side, side_end = side_path(old.path), None
    if old.is_described:
        with old.side_file() as opened:
            side_end = opened.end_of(old.rows)
            converted = opened.stream.getvalue() if isinstance(opened.stream, io.BytesIO) else None
        if converted:
            with replacing(side) as stream:
                stream.write(converted)

    def cut_back() -> None:  # records go first, so that there are never more of them than rows
        if side_end:
            with _writing_from(side, side_end) as stream:
                stream.write(ENDING)
        os.truncate(old.path, old.end)

    cut_back()  # whatever a killed append has left
    try:
        with _writing_from(old.path, old.end) as stream:
            shutil.copyfileobj(vectors, stream, 2**20)
        with _writing_from(side, side_end) if side_end else replacing(side) as stream:
            write_records(stream, records, old.rows, None if side_end else fingerprint)
    except BaseException:
        cut_back()
        raise


@contextmanager
def _writing_from(path: PathLike, position: int) -> Iterator[BinaryIO]:
    with naming_errors(path), Path(path).open("r+b") as stream:
        stream.seek(position)
        yield stream
        stream.truncate()
        sync(stream)


@contextmanager
def _locked(path: PathLike) -> Iterator[BinaryIO]:
    with Path(path).open("r+b") as stream:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX)
        yield stream


def _scratch(path: PathLike) -> IO[bytes]:
    """Return a nameless file on the output's disk, as the temporary folder may be in memory."""
    folder = None if is_stream(path) else Path(path).resolve().parent
    return tempfile.TemporaryFile(prefix=".raam-", dir=folder)


def _stored(dtype: str) -> np.dtype:
    return np.dtype(dtype).newbyteorder("<")


def npy_header(rows: int, dim: int, dtype: str) -> bytes:
    """NumPy pads a header so that the number of rows can grow in place."""
    stream, descr = io.BytesIO(), _stored(dtype).str
    fields = {"descr": descr, "fortran_order": False, "shape": (rows, dim)}
    np.lib.format.write_array_header_1_0(stream, fields)
    return stream.getvalue()
