"""Files compressed with gzip, bzip2 or xz."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from raam.errors import FormatError
from raam.files import PathLike

MAX_DECOMPRESSED_BYTES = 2**30
_CHUNK_BYTES = 2**22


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


def read_bytes(path: PathLike) -> bytes | bytearray:
    """Return a file's content, decompressed."""
    if (compression := compression_of(path)) is None:
        return Path(path).read_bytes()
    content = bytearray()
    with Path(path).open("rb") as packed, compression.open(packed) as stream:
        try:
            while len(content) <= MAX_DECOMPRESSED_BYTES and (chunk := stream.read(_CHUNK_BYTES)):
                content += chunk
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise FormatError(f"is cut short or not a {Path(path).suffix} file: {error}") from None
    if len(content) > MAX_DECOMPRESSED_BYTES:
        limit = f"{MAX_DECOMPRESSED_BYTES:,} bytes"
        raise FormatError(f"holds more than {limit}; decompress it first, or split it")
    return content
