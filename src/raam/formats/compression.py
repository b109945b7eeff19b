"""Files compressed with gzip, bzip2 or xz."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import PurePath
from typing import IO, Any, NamedTuple

from raam._util.files import PathLike, replacing
from raam.errors import FormatError

MAX_DECOMPRESSED_BYTES = 2**30
_CHUNK_BYTES = 2**20


class Compression(NamedTuple):
    """How to open such a file, and how to make its content."""

    open: Callable[..., Any]
    compress: Callable[[bytes], bytes]


_COMPRESSIONS = {
    ".gz": Compression(gzip.open, partial(gzip.compress, mtime=0)),  # same input, same bytes
    ".bz2": Compression(bz2.open, bz2.compress),
    ".xz": Compression(lzma.open, lzma.compress),
}


def compression_of(path: PathLike) -> Compression | None:
    """Return the compression that the extension names, if any."""
    return _COMPRESSIONS.get(PurePath(path).suffix.lower())


def chunks_of(stream: IO[bytes], compression: Compression | None) -> Iterator[bytes]:
    """Yield a stream's content, decompressed, a part at a time."""
    if compression is None:
        yield from iter(partial(stream.read, _CHUNK_BYTES), b"")
        return
    size = 0
    with compression.open(stream) as unpacked:
        try:
            while (chunk := unpacked.read(_CHUNK_BYTES)) and size <= MAX_DECOMPRESSED_BYTES:
                size += len(chunk)
                yield chunk
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise FormatError(f"is cut short or not compressed as its name says: {error}") from None
    if size > MAX_DECOMPRESSED_BYTES:
        limit = f"{MAX_DECOMPRESSED_BYTES:,} bytes"
        raise FormatError(f"holds more than {limit}; decompress it first, or split it")


def write_parts(path: PathLike, parts: Iterable[bytes]) -> None:
    """Replace a file with these parts, compressed as its name says."""
    compression = compression_of(path)
    with replacing(path) as stream:
        for part in parts:  # all three compressions allow their streams to be joined
            stream.write(compression.compress(part) if compression else part)
