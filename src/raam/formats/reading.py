"""From files and text to graphs: what is the same for every format."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from raam.attributes import Attributes
from raam.errors import FormatError, InputError
from raam.files import PathLike
from raam.formats.catalog import format_named, format_of, module_of
from raam.formats.compression import read_bytes
from raam.formats.folders import files_in
from raam.graph import Graph

_STANDARD_INPUT = "<stdin>"
_WIDE_TEXT = re.compile("[^\0]\0[^\0]\0|\0[^\0]\0[^\0]")  # UTF-16 passes for UTF-8 with NULs


def read(
    path: PathLike,
    format: str | None = None,
    *,
    encoding: str = "utf-8-sig",
    keep: Iterable[str] | None = None,
) -> list[Graph]:
    """Read all the structures of a file or a folder.

    Args:
        path: a file, which may end in `.gz`, `.bz2` or `.xz`; a folder, which is read with its
            subfolders in sorted order; or `"-"` for standard input.
        format: a name in `raam.formats.FORMATS`. By default the extension says.
        encoding: the text encoding.
        keep: the names of the attributes to keep. By default all are kept.

    Returns:
        At least one graph, each with its `source` and `line` in `meta`.

    Raises:
        FormatError: the input breaks its format or holds no structure.
        OSError: the file cannot be opened.
    """
    if not isinstance(path, str | os.PathLike) or path == "":
        raise InputError("read takes the path of one file or folder; for text, use loads")
    source = os.fspath(path)
    if source != "-" and Path(path).is_dir():
        files, name = files_in(Path(path), format)
        graphs = [graph for file in files for graph in _read_file(str(file), name, encoding)]
    else:
        if source != "-":
            Path(path).stat()  # a mistyped name is a missing file, not an unknown format
        name = format_of(path, format)
        graphs = _read_file(source, name, encoding)
    return _finish(graphs, name, keep, _STANDARD_INPUT if source == "-" else source)


def loads(text: str, format: str, *, keep: Iterable[str] | None = None) -> list[Graph]:
    """Read all the structures in `text`, as `read` does for a file."""
    if not isinstance(text, str):
        raise InputError(f"loads takes text, not {type(text).__name__}; for a file, use read")
    name = format_named(format)
    return _finish(parse_text(text, name), name, keep, None)


def parse_text(text: str, format: str) -> list[Graph]:
    """Parse text with any line ends, and with or without a byte-order mark."""
    text = _plain_lines(text.removeprefix("\ufeff"))
    if not text or text.isspace():
        return []
    try:
        return list(module_of(format).parse(text))
    except RecursionError:
        raise FormatError(f"is nested too deeply for the {format} reader") from None


def _plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read_file(path: str, format: str, encoding: str) -> list[Graph]:
    source = _STANDARD_INPUT if path == "-" else path
    try:
        if path == "-":
            content = getattr(sys.stdin, "buffer", sys.stdin).read()
        else:
            content = read_bytes(path)
        text = content if isinstance(content, str) else _decode(content, encoding)
        return [graph.with_meta(source=source) for graph in parse_text(text, format)]
    except FormatError as error:
        raise FormatError(error.reason, error.line, source) from None


def _decode(content: bytes | bytearray, encoding: str) -> str:
    try:
        text = content.decode(encoding)
    except (LookupError, TypeError):
        raise InputError(f"there is no text encoding {encoding!r}; try utf-8 or cp1252") from None
    except UnicodeDecodeError as error:
        before = _plain_lines(error.object[: error.start].decode(encoding, "replace"))
        name = encoding.upper().removesuffix("-SIG")
        raise FormatError(
            f"byte 0x{error.object[error.start]:02x} is not {name}; save the file as UTF-8, or "
            "give its --encoding, such as cp1252 or utf-16",
            before.count("\n") + 1,
        ) from None
    if _WIDE_TEXT.match(text):
        raise FormatError("is not UTF-8 text; give its --encoding, such as utf-16-le", 1)
    return text


def _finish(
    graphs: list[Graph], format: str, keep: Iterable[str] | None, source: str | None
) -> list[Graph]:
    if not graphs:
        what = "function" if format == "python-functions" else f"{format} structure"
        raise FormatError(f"is empty: it holds no {what}", source=source or "the text")
    if keep is None:
        return graphs
    names = _names_to_keep(graphs, format, [keep] if isinstance(keep, str) else keep, source)
    return [_narrowed(graph, names) for graph in graphs]


def _names_to_keep(
    graphs: list[Graph], format: str, keep: Iterable[str], source: str | None
) -> set[str]:
    module = module_of(format)
    kept = set(getattr(module, "ALWAYS_KEPT", ()))
    present = {key for g in graphs for found in g.attributes + g.edge_attributes for key in found}
    known = present | kept | {"label", *getattr(module, "KNOWN_ATTRIBUTES", ())}
    for name in keep:
        alike = {key for key in known if key.casefold() == str(name).casefold()}
        if not alike:
            choices = ", ".join(map(repr, sorted(present)[:30])) or "none"
            raise InputError(
                f"{source or 'the text'}: has no attribute {name!r} to keep; it has {choices}"
            )
        kept |= {name} if name in alike else alike
    return kept


def _narrowed(graph: Graph, names: set[str]) -> Graph:
    def narrow(attributes: Attributes) -> Attributes:
        return Attributes.of({key: value for key, value in attributes.items() if key in names})

    return Graph(
        [(label, narrow(attributes)) for label, attributes in graph.nodes()],
        [(edge.source, edge.target, edge.label, narrow(edge.attributes)) for edge in graph.edges()],
        roots=graph.roots,
        directed=graph.directed,
        meta=graph.meta,
    )
