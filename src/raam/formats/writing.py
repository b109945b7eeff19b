"""From graphs to text and files. Nothing is written unless it reads back equal."""

import inspect
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from raam._util.files import PathLike
from raam.errors import FormatError, InputError
from raam.formats.catalog import format_named, format_of, module_of, suffix_of
from raam.formats.columns import as_rows, table_text
from raam.formats.compression import write_parts
from raam.formats.lookalikes import BRACKET_FORMATS, BRACKET_SUFFIXES
from raam.formats.parsing import parse_text
from raam.formats.syntax import quoted
from raam.graph import Graph
from raam.graph.batches import batches

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def dumps(graphs: Graph | Iterable[Graph], format: str) -> str:
    """Return one graph or many as text that `loads` reads back equal.

    A table of triples that was read with options keeps its columns, and so needs them again.

    Raises:
        FormatError: the format cannot hold one of them. The message says which, and why.
    """
    return "".join(_texts([(0, list(_each(graphs)))], format_named(format), {}))


def write(graphs: Graph | Iterable[Graph], path: PathLike, format: str | None = None) -> None:
    """Write one graph or many as UTF-8. An existing file is replaced only by a complete one.

    Args:
        graphs: what to write.
        path: a file, compressed if it ends in `.gz`, `.bz2` or `.xz`; or `"-"` for standard output.
        format: a name in `raam.formats.FORMATS`. By default the extension says.

    Raises:
        FormatError: the format cannot hold one of them. The message says which, and why.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError("write takes the graphs and then a path; for text, use dumps")
    if os.fspath(path) != "-" and Path(path).is_dir():
        raise InputError(f"{os.fspath(path) or '.'}: is a folder; name a file to write")
    texts = _file_texts(_each(graphs), path, format)
    if os.fspath(path) == "-":
        _print(texts)
    else:
        write_parts(path, map(str.encode, texts))


def _file_texts(graphs: Iterator[Graph], path: PathLike, format: str | None) -> Iterator[str]:
    start, suffix = list(islice(graphs, 1)), suffix_of(path)
    meta, graphs = start[0].meta if start else {}, chain(start, graphs)
    is_table = suffix in _SEPARATORS and "column" in meta
    own = "smiles" if meta.get("molecule") else None
    if is_table:
        format = format or meta.get("format", own)
    elif suffix in _SEPARATORS and (format or own) == "smiles":
        is_table, format, graphs = True, "smiles", as_rows(list(graphs), "smiles")
    elif suffix in BRACKET_SUFFIXES and start:
        format = format or _bracket_format(start[0])
    name = format_of(path, format)
    if is_table and name != "triples":
        return table_text(graphs, _SEPARATORS[suffix], lambda g, n: _text_of([g], name, {}, n))
    module = module_of(name)
    parts = batches(graphs) if hasattr(module, "left_open") else [(0, list(graphs))]
    return _texts(parts, name, getattr(module, "SUFFIX_OPTIONS", {}).get(suffix, {}))


def _bracket_format(graph: Graph) -> str | None:
    """Return the format that a tree was read in or, failing that, that its attributes are from."""
    if graph.meta.get("format") in BRACKET_FORMATS:
        return str(graph.meta["format"])
    used = {name for attributes in graph.attributes for name in attributes}
    return next((f for f in BRACKET_FORMATS if used & set(module_of(f).KNOWN_ATTRIBUTES)), None)


def _print(texts: Iterable[str]) -> None:
    with tempfile.SpooledTemporaryFile(2**24) as whole:  # print all of it or nothing
        for text in texts:
            whole.write(text.encode())
        whole.seek(0)
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):  # UTF-8 whatever the locale; a notebook takes only text
            shutil.copyfileobj(whole, sys.stdout.buffer)
        else:
            sys.stdout.write(whole.read().decode())
    sys.stdout.flush()


def _each(graphs: Graph | Iterable[Graph]) -> Iterator[Graph]:
    for item in graphs if isinstance(graphs, Iterable) else [graphs]:
        if not isinstance(item, Graph):
            raise InputError(f"only a raam.Graph can be written, not a {type(item).__name__}")
        yield item


def _texts(
    parts: Iterable[tuple[int, list[Graph]]], format: str, options: dict[str, Any]
) -> Iterator[str]:
    """Yield each block's text, telling `render` what it asks to know of the blocks before."""
    module, header = module_of(format), None
    asked = inspect.signature(module.render).parameters
    for first, graphs in parts:
        if graphs:
            known = {"first": first, "header": header}
            context = {name: value for name, value in known.items() if name in asked}
            yield (text := _text_of(graphs, format, options | context, first))
            if "header" in asked:
                header = module.header_of(text, header)


def _text_of(graphs: list[Graph], format: str, options: dict[str, Any], first: int) -> str:
    try:
        return _checked_text(graphs, format, options)
    except FormatError as error:
        subject, reason = f"these {len(graphs):,} structures together", error.reason
    for number, graph in enumerate(graphs, first):  # is one of them at fault on its own?
        try:
            _checked_text([graph], format, options)
        except FormatError as error:
            subject = f"item {number}" + (f" ({graph.place})" if graph.place else "")
            reason = error.reason
            break
    raise FormatError(f"cannot write {subject} as {format}: {reason}")


def _checked_text(graphs: Sequence[Graph], format: str, options: dict[str, Any]) -> str:
    try:
        text: str = module_of(format).render(graphs, **options)
        text.encode()
    except RecursionError:
        raise FormatError("it is nested too deeply") from None
    except UnicodeEncodeError as error:
        raise FormatError(f"UTF-8 has no character {error.object[error.start]!r}") from None
    except ValueError as error:  # ours, or Python's refusal to print a very long integer
        raise FormatError(getattr(error, "reason", str(error))) from None
    needed = {key: value for key, value in options.items() if key == "header"}
    if hasattr(module_of(format), "read_options"):
        needed |= module_of(format).read_options(graphs)
    try:
        copies = parse_text(text, format, **needed)
    except FormatError as error:
        raise FormatError(f"it would not read back: {error.reason}") from None
    if len(copies) != len(graphs):
        raise FormatError(f"{len(graphs):,} would read back as {len(copies):,} structures")
    same = getattr(module_of(format), "same", None)
    for graph, copy in zip(graphs, copies, strict=True):
        if graph != copy and not (same and same(graph, copy)):
            raise FormatError(_first_difference(graph, copy))
    return text


def _first_difference(graph: Graph, copy: Graph) -> str:
    for (what, written), (_, found) in zip_longest(_facts(graph), _facts(copy)):
        if written != found:
            return f"{what}, {quoted(written)}, would read back as {quoted(found)}"
    return "it would read back changed"


def _facts(graph: Graph) -> Iterator[tuple[str, Any]]:
    """Yield all that equality compares, each count before the things that it counts."""
    yield "its kind", "directed" if graph.directed else "undirected"
    yield "its number of roots", len(graph.roots)
    for node, (label, attributes) in enumerate(graph.nodes()):
        name = f"node {node} ({quoted(label)})"
        yield f"the label of node {node}", label
        yield f"the attributes of {name}", attributes
        yield f"the number of edges from {name}", len(graph.children(node))
        for position, edge in enumerate(graph.edges(node)):
            yield f"the label of edge {position} of {name}", edge.label
            yield f"the attributes of edge {position} of {name}", edge.attributes
            yield f"the target of edge {position} of {name}", edge.target
