"""From text to graphs: calling a format's parser, on a whole text or a block at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from raam.errors import FormatError
from raam.formats.catalog import module_of
from raam.formats.lookalikes import advice, is_nexus
from raam.formats.text import blocks, plain_lines
from raam.graph import Graph

MAX_LABEL_CHARACTERS = 100_000_000

Item = Graph | FormatError


def parse_text(text: str, format: str, **options: Any) -> list[Graph]:
    """Parse text with any line ends, and with or without a byte-order mark."""
    graphs = []
    for item in parse_items(prepared(text, format), format, **options):
        if isinstance(item, FormatError):
            raise item
        graphs.append(item)
    return graphs


def prepared(text: str, format: str) -> str:
    """Return text without a byte-order mark, and with the line ends that its parser expects."""
    text = text.removeprefix("\ufeff")
    return text if getattr(module_of(format), "KEEPS_LINE_ENDS", False) else plain_lines(text)


def items_by_block(texts: Iterable[str], format: str, given: dict[str, Any]) -> Iterator[Item]:
    """Yield the items of a text that comes in parts, each with its line in the whole."""
    module, header = module_of(format), None
    options = {key: given[key] for key in getattr(module, "READ_OPTIONS", ()) if key in given}
    for above, text in blocks(texts, getattr(module, "left_open", None)):
        try:
            for item in parse_items(text, format, *([] if header is None else [header]), **options):
                if isinstance(item, FormatError):
                    yield FormatError(item.reason, item.line and above + item.line)
                else:
                    yield item.with_meta(line=above + item.meta["line"]) if above else item
            if hasattr(module, "header_of"):
                header = module.header_of(text, header)
        except FormatError as error:
            raise FormatError(error.reason, error.line and above + error.line) from None


def parse_items(text: str, format: str, *header: Any, **options: Any) -> list[Item]:
    """Return a prepared text's graphs, with an error in the place of each that is unreadable."""
    if not text or text.isspace():
        return []
    if format == "newick" and is_nexus(text):  # programs write both under Newick's extensions
        format = "nexus"
    try:
        items = list(module_of(format).parse(text, *header, **options))
    except FormatError as error:
        raise FormatError(error.reason + advice(text, format), error.line) from None
    except RecursionError:
        raise FormatError(f"is nested too deeply for the {format} reader") from None
    if len(text) > MAX_LABEL_CHARACTERS:
        _refuse_huge_labels(item for item in items if isinstance(item, Graph))
    return items


def _refuse_huge_labels(graphs: Iterable[Graph]) -> None:
    for graph in graphs:
        values = (v for found in graph.attributes + graph.edge_attributes for v in found.values())
        texts = chain(graph.labels, graph.edge_labels, (v for v in values if isinstance(v, str)))
        if (size := max(map(len, texts), default=0)) > MAX_LABEL_CHARACTERS:
            reason = f"a label or value has {size:,} characters; the limit is"
            raise FormatError(f"{reason} {MAX_LABEL_CHARACTERS:,}", graph.meta.get("line"))
