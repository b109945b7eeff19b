"""Reading as users ask for it: files, folders and pipes, and the options of every format."""

import logging
import os
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import IO, Any

from raam._util.files import PathLike
from raam.errors import FormatError, InputError
from raam.formats.catalog import format_named, format_of, module_of, suffix_of
from raam.formats.columns import format_in, graphs_in_column
from raam.formats.compression import chunks_of, compression_of
from raam.formats.folders import TABLES, files_in
from raam.formats.keeping import keeping
from raam.formats.lookalikes import BRACKET_SUFFIXES, bracket_format, network_format
from raam.formats.parsing import Item, items_by_block, parse_items, parse_text, prepared
from raam.formats.text import decode
from raam.graph import Graph

_STANDARD_INPUT = "<stdin>"
_log = logging.getLogger("raam")


class Corpus:
    """The structures of some files or folders, read afresh each time they are iterated.

    Tables' columns, molecules, `penn`, `conllu`, `penman`, `jsonl` and `tokens` are read a block
    at a time, and other formats a file at a time, so a corpus can be larger than memory. The
    arguments are those of `read`.

    Attributes:
        skipped: the positions of the items that have been passed to `on_invalid`, each once.
    """

    def __init__(
        self,
        *paths: PathLike,
        format: str | None = None,
        encoding: str | None = None,
        keep: Iterable[str] | None = None,
        column: str | int | None = None,
        header: bool | None = None,
        fact_columns: Sequence[str | int] | None = None,
        on_invalid: Callable[[FormatError], object] | None = None,
    ) -> None:
        if not all(isinstance(path, str | os.PathLike) and path != "" for path in paths):
            raise InputError("read takes the path of one file or folder; for text, use loads")
        if not (on_invalid is None or callable(on_invalid)):
            raise InputError(f"on_invalid must be a function, such as print, not {on_invalid!r}")
        self._column = None if column is None else str(column)
        self._format = format if self._column is None else format_in(self._column, format)
        self._inputs = [(os.fspath(path), *self._files_of(path)) for path in paths]
        formats = [name for *_, name in self._inputs]
        self._options = _options(formats, header, fact_columns, column is not None)
        self._encoding = encoding
        self._keep = keep if keep is None or isinstance(keep, str) else list(keep)
        self._on_invalid = on_invalid
        self._copies: dict[str, IO[bytes]] = {}
        self._may_warn = self._format is None
        self.skipped: list[int] = []

    def __iter__(self) -> Iterator[Graph]:
        positions = count()
        for path, files, format in self._inputs:
            items = (item for file in files for item in self._items_in(file, format))
            graphs = self._valid(zip(items, positions, strict=False), _shown(path))
            yield from _finish(graphs, format, self._keep, _shown(path))

    def _files_of(self, path: PathLike) -> tuple[list[str], str]:
        if os.fspath(path) != "-":
            if Path(path).is_dir():
                wanted = self._format if self._column is None else TABLES
                files, name = files_in(Path(path), wanted)
                return [str(file) for file in files], format_named(self._format or name)
            Path(path).stat()  # a mistyped name is a missing file, not an unknown format
        return [os.fspath(path)], format_of(path, self._format)

    def _valid(self, items: Iterable[tuple[Item, int]], source: str) -> Iterator[Graph]:
        item, any_valid = None, False
        for item, position in items:
            if isinstance(item, Graph):
                any_valid = True
                yield item if self._on_invalid is None else item.with_meta(item=position)
            elif self._on_invalid is None:
                reason = f"{item.reason}; --skip-invalid leaves such items out"
                raise FormatError(reason, item.line, item.source)
            elif not self.skipped or position > self.skipped[-1]:
                self._on_invalid(item)
                self.skipped.append(position)
        if item is not None and not any_valid:
            raise FormatError("none of its items can be read", source=source)

    def _items_in(self, file: str, format: str) -> Iterator[Item]:
        source = _shown(file)
        try:
            for item in self._unplaced_items_in(file, format):
                if isinstance(item, FormatError):
                    yield FormatError(item.reason, item.line, source)
                else:
                    self._warn_of_network(item, format, source)
                    yield item.with_meta(source=source)
        except FormatError as error:
            raise FormatError(error.reason, error.line, source) from None

    def _unplaced_items_in(self, file: str, format: str) -> Iterator[Item]:
        chunks, module = self._chunks(file), module_of(format)
        if self._column is not None:
            texts, has_header = decode(chunks, self._encoding), self._options.get("has_header")
            parse = getattr(module, "parse_cell", partial(parse_items, format=format))
            items = graphs_in_column(texts, self._column, has_header, parse)
            return _naming_format(items, format)
        if self._encoding is None and hasattr(module, "decode"):
            texts = iter([prepared(module.decode(b"".join(chunks)), format)])
        else:
            texts = decode(chunks, self._encoding, getattr(module, "KEEPS_LINE_ENDS", False))
        if self._format is None and suffix_of(file) in BRACKET_SUFFIXES:
            start = next(texts)
            format = bracket_format(start, format)
            return _naming_format(items_by_block(chain([start], texts), format, {}), format)
        return items_by_block(texts, format, self._options)

    def _warn_of_network(self, graph: Graph, format: str, source: str) -> None:
        if self._may_warn and (other := network_format(graph, format)):
            self._may_warn = False
            message = "%s: read as a tree of %s; for the network that it lists, give --format %s"
            _log.warning(message, source, format.upper(), other)

    def _chunks(self, file: str) -> Iterator[bytes]:
        if file != "-" and Path(file).is_file():
            with Path(file).open("rb") as stream:
                yield from chunks_of(stream, compression_of(file))
            return
        if file not in self._copies:  # a pipe can be read only once
            copy = self._copies[file] = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, copy.close)
            if file == "-":
                copy.writelines(chunks_of(sys.stdin.buffer, None))
            else:
                with Path(file).open("rb") as stream:
                    copy.writelines(chunks_of(stream, compression_of(file)))
        self._copies[file].seek(0)
        yield from chunks_of(self._copies[file], None)


def read(
    path: PathLike,
    format: str | None = None,
    *,
    encoding: str | None = None,
    keep: Iterable[str] | None = None,
    column: str | int | None = None,
    header: bool | None = None,
    fact_columns: Sequence[str | int] | None = None,
    on_invalid: Callable[[FormatError], object] | None = None,
) -> list[Graph]:
    """Read all the structures of a file or a folder.

    Args:
        path: a file, which may end in `.gz`, `.bz2` or `.xz`; a folder, which is read with its
            subfolders in sorted order; or `"-"` for standard input.
        format: a name in `raam.formats.FORMATS`. By default the extension says.
        encoding: the text encoding. By default UTF-8, or what an XML or Python file declares.
        keep: the names of the attributes to keep. By default all are kept.
        column: read the cells of this column of a CSV or TSV table, each as one structure in
            `format`. Each graph has its row in `meta["cells"]`. With `header`, it may be a number,
            counted from 1.
        header: whether a table has a header, where its column names do not show that.
        fact_columns: the columns of a table of triples that hold the head, the relation and the
            tail, by name or by number; or two, for an edge list.
        on_invalid: called with the error of each item that cannot be read, which is
            then left out. Each graph has its position among all items in `meta["item"]`.

    Returns:
        At least one graph, each with its `source` and `line` in `meta`.

    Raises:
        FormatError: the input breaks its format or holds no structure.
        OSError: the file cannot be opened.
    """
    corpus = Corpus(
        path,
        format=format,
        encoding=encoding,
        keep=keep,
        column=column,
        header=header,
        fact_columns=fact_columns,
        on_invalid=on_invalid,
    )
    return list(corpus)


def loads(
    text: str,
    format: str,
    *,
    keep: Iterable[str] | None = None,
    header: bool | None = None,
    fact_columns: Sequence[str | int] | None = None,
) -> list[Graph]:
    """Read all the structures in `text`, as `read` does for a file."""
    if not isinstance(text, str):
        raise InputError(f"loads takes text, not {type(text).__name__}; for a file, use read")
    name = format_named(format)
    graphs = parse_text(text, name, **_options([name], header, fact_columns))
    return list(_finish(graphs, name, keep, "the text"))


def _options(
    formats: list[str], header: bool | None, fact_columns: Any, in_column: bool = False
) -> dict[str, Any]:
    """Return the options that were given, and refuse one that no input has a use for."""
    if header not in (None, True, False):
        raise InputError(f"header must be True, False or None, not {header!r}")
    known = {key for name in formats for key in getattr(module_of(name), "READ_OPTIONS", ())}
    if header is not None and not (in_column or "has_header" in known):
        raise InputError("--header and --no-header are for tables: triples, or a --column")
    if fact_columns is not None and (in_column or "fact_columns" not in known):
        raise InputError("--fact-columns is for a table of triples or an edge list")
    given = {"has_header": header, "fact_columns": fact_columns}
    return {key: value for key, value in given.items() if value is not None}


def _naming_format(items: Iterable[Item], format: str) -> Iterator[Item]:
    """Tell the writer the format, where the same extension would not."""
    return (item.with_meta(format=format) if isinstance(item, Graph) else item for item in items)


def _shown(path: str) -> str:
    return _STANDARD_INPUT if path == "-" else path


def _finish(
    graphs: Iterable[Graph], format: str, keep: Iterable[str] | None, source: str
) -> Iterator[Graph]:
    def at_least_one() -> Iterator[Graph]:
        graph = None
        for graph in graphs:
            yield graph
        if graph is None:
            what = "function" if format == "python-functions" else f"{format} structure"
            raise FormatError(f"is empty: it holds no {what}", source=source)

    return at_least_one() if keep is None else keeping(at_least_one(), format, keep, source)
