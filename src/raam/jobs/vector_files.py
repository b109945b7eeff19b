"""Reading a `.npy` of vectors, with what its side file says about each row."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from raam._util.arrays import as_vectors
from raam._util.files import PathLike
from raam.errors import InputError
from raam.graph.meta import unpack_meta
from raam.jobs.side_files import SideFile, open_side_file, side_path

Place = tuple[str | None, int | None]
_BLOCK_UNITS = 2**22
_SAMPLED_ROWS = 32


class VectorFile:
    """A `.npy` of one model's vectors. Opening it refuses those that another model wrote.

    Attributes:
        rows: the number of vectors.
        dtype: their type in the file.
        end: the position in the file after the last row.
        is_described: whether a side file agrees with them, in their number and in a sample.
    """

    def __init__(self, path: PathLike, model: Any) -> None:
        self.path, self._dim = path, model.dim
        whole = self._whole()
        self.rows, self.dtype, self._offset = len(whole), whole.dtype, whole.offset
        self._row_bytes = whole[:1].nbytes
        self.end = self._offset + whole.nbytes
        if not whole.size:
            raise InputError(f"{path}: holds no vector")
        self.is_described = False
        if side_path(path).exists():
            with self.side_file() as side:
                self.is_described, writer = self._agrees_with(side), side.model
            if self.is_described and writer != model.fingerprint:
                raise InputError(f"{path}: these vectors were written with another model")
        if whole.shape[1:] != (self._dim,):
            found = f"width {whole.shape[1]}" if whole.ndim == 2 else f"shape {whole.shape}"
            raise InputError(
                f"{path}: expected vectors of width {self._dim}, as `raam encode` writes with this "
                f"model, found {found}"
            )

    def mapped(self) -> np.ndarray:
        """Return the whole array, unchecked, without reading it."""
        return self._whole()[: self.rows]

    def blocks(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yield checked blocks of rows, in the file's type, each after its first row's number."""
        size = max(1, _BLOCK_UNITS // self._dim)
        for first in range(0, self.rows, size):  # mapped afresh, so that old pages are let go
            block = np.array(self.mapped()[first : first + size], order="C")
            try:
                as_vectors(block, self._dim, first)
            except InputError as error:
                raise InputError(f"{self.path}: {error}") from error
            yield first, block

    def places(self, rows: Iterable[int]) -> list[Place]:
        """Return the file and line of each of these rows' structures, or None where unknown."""
        asked, known = [int(row) for row in rows], {}
        if self.is_described:
            with self.side_file() as side:
                for row, record in self._records(side, sorted(set(asked))):
                    if record:
                        known[row] = record["source"], record["line"]
        return [known.get(row, (None, None)) for row in asked]

    def is_unchanged(self) -> bool:
        """Whether a side file agrees with every row that it covers. This reads both files."""
        if not self.is_described:
            return False
        with self.side_file() as side:
            rows = range(int(side.first), self.rows)
            return all(record for _, record in self._records(side, rows))

    def metas(self) -> Iterator[dict[str, Any]]:
        """Yield each row's `meta`, with its place. Only for a file that `is_unchanged`."""
        meta: dict[str, Any] = {}
        with self.side_file() as side:
            yield from repeat({}, int(side.first))
            for _, record in side.records(range(int(side.first), self.rows)):
                if record is None:
                    raise InputError(f"{side_path(self.path)}: changed while it was read")
                meta = unpack_meta(record, meta)
                yield meta | {key: record[key] for key in ("source", "line") if record[key]}

    def side_file(self) -> AbstractContextManager[SideFile]:
        """Open the side file."""
        return open_side_file(side_path(self.path), lambda: self._bytes_of(range(self.rows)))

    def _whole(self) -> Any:
        try:
            return np.atleast_2d(np.lib.format.open_memmap(self.path, "r"))
        except (ValueError, EOFError, OverflowError) as error:
            raise InputError(f"{self.path}: not a complete .npy file of numbers") from error

    def _agrees_with(self, side: SideFile) -> bool:
        if side.first >= self.rows:
            return False
        # Records past the last row are those of an unfinished append if their rows follow too.
        ((_, surplus),) = side.records([self.rows])
        if surplus and Path(self.path).stat().st_size <= self.end:
            return False
        sample = np.linspace(side.first, self.rows - 1, _SAMPLED_ROWS).round().astype(int)
        return all(record for _, record in self._records(side, sorted(set(sample.tolist()))))

    def _records(
        self, side: SideFile, rows: range | list[int]
    ) -> Iterator[tuple[int, dict[str, Any] | None]]:
        """Yield each row with its record, unless the row has changed since."""
        for (row, record), data in zip(side.records(rows), self._bytes_of(rows), strict=True):
            yield row, record if record and record["crc32"] == zlib.crc32(data) else None

    def _bytes_of(self, rows: Iterable[int]) -> Iterator[bytes]:
        with Path(self.path).open("rb") as stream:
            for row in rows:
                stream.seek(self._offset + row * self._row_bytes)
                yield stream.read(self._row_bytes)
