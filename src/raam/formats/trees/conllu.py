"""CoNLL-U dependency trees.

FORM is a node's label, DEPREL the label of the edge from its head, and every other column that
is not `_` an attribute. Multiword tokens and empty nodes have no head, so they are further roots.
A first line `# global.columns = ...` names other columns than the usual ten (CoNLL-U Plus).
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_line

from raam.errors import FormatError
from raam.formats.syntax import between_comments, or_error, quoted, with_last_comments
from raam.graph import EdgeSpec, Graph, NodeSpec
from raam.graph.attributes import Value

KNOWN_ATTRIBUTES = tuple(DEFAULT_FIELDS)
ALWAYS_KEPT = ("id", "head", "deprel")
_ID = re.compile(r"(0|[1-9][0-9]{0,8})(?:([-.])([1-9][0-9]{0,8}))?")
_AS_WRITTEN = {"id": lambda cells, column: cells[column]}  # and no parser for any other column
_USUAL_COLUMNS = tuple(name.upper() for name in DEFAULT_FIELDS)
_OLD_NAMES = {"upostag": "upos", "xpostag": "xpos"}
_DECLARATION = re.compile(r"\s*global\.columns\s*=(.*)")
_METADATA = re.compile(r"\s*(sent_id|text)\s*=(.*)")

Columns = tuple[str, ...]
_Lines = list[tuple[int, str]]


class _Row(NamedTuple):
    line: int
    cells: dict[str, str]


def parse(text: str, header: Columns | None = None) -> Iterator[Graph | FormatError]:
    """Yield each sentence, with its comments in `meta`."""
    columns = header_of(text, header) or _USUAL_COLUMNS
    items: list[Graph | FormatError] = []
    rows: _Lines = []
    comments: list[str] = []
    first_line = 0
    lines = text.split("\n")
    for number, line in enumerate([*lines, ""], 1):
        line = line.lstrip(" \t\ufeff")
        if line.strip():
            first_line = first_line or number
            if not line.startswith("#"):
                rows.append((number, line.rstrip(" \t")))
                continue
            comments.append(line[1:])
            if _fields(_declared(line[1:]) or columns) != _fields(columns):
                reason = "the columns change here, and only a file's first line can set them"
                raise FormatError(f"{reason}; put what follows in a file of its own", number)
        elif rows:
            missing_breaks = max(number + 1 - len(lines), 0)  # of the two that end a sentence
            items.append(or_error(_read, rows, columns, comments, first_line, missing_breaks))
            rows, comments, first_line = [], [], 0
    if any(map(_METADATA.match, comments)):
        items.append(FormatError("the file is cut off: this sentence has no rows", first_line))
    return iter(with_last_comments(items, comments))


def header_of(text: str, header: Columns | None = None) -> Columns | None:
    """Return the file's columns, which only its top can declare."""
    if header:
        return header
    for line in re.finditer(r"\S.*", text):
        if not line[0].startswith("#"):
            return _USUAL_COLUMNS
        if columns := _declared(line[0][1:]):
            if len(set(_fields(columns))) < len(columns):
                raise FormatError("global.columns names a column twice", 1)
            return columns
    return None


def _declared(comment: str) -> Columns:
    return tuple(match[1].split()) if (match := _DECLARATION.match(comment)) else ()


@lru_cache(maxsize=8)
def _fields(columns: Columns) -> Columns:
    """Return the columns' names as attributes have them."""
    return tuple(_OLD_NAMES.get(name.lower(), name.lower()) for name in columns)


def left_open(line: str, before: int) -> int:
    """Return 0 between sentences, 1 among a sentence's comments and 2 among its rows."""
    if line.strip():
        return max(before, 1 if line.lstrip().startswith("#") else 2)
    return before % 2


def _read(
    lines: _Lines, columns: Columns, comments: list[str], first_line: int, missing_breaks: int
) -> Graph:
    fields = _fields(columns)
    rows = [_read_row(line, number, fields, id) for id, (number, line) in enumerate(lines, 1)]
    if missing_breaks:
        _refuse_cut_sentence(rows, fields, comments, has_line_end=missing_breaks == 1)
    graph = _sentence(rows).with_meta(line=first_line, comments=tuple(comments))
    return graph if columns == _USUAL_COLUMNS else graph.with_meta(columns=columns)


def _refuse_cut_sentence(
    rows: list[_Row], fields: Columns, comments: list[str], has_line_end: bool
) -> None:
    """Look at a last sentence that lacks the blank line after it."""
    line, cells = rows[-1]
    if not has_line_end and cells[fields[-1]] != "_":
        reason = "the file ends inside this row, so it may be cut off"
        raise FormatError(f"{reason}; if the row is whole, add a line break after it", line)
    words = "".join(_text([row.cells for row in rows]).split())
    for match in filter(None, map(_METADATA.match, comments)):
        text = "".join(match[2].split())
        if match[1] == "text" and text != words and text.startswith(words):
            reason = "the file ends before the last words of the sentence's text, so it may be cut"
            raise FormatError(f"{reason} off; if it is whole, add a blank line after it", line)


def _read_row(line: str, number: int, fields: Columns, position: int) -> _Row:
    try:
        cells = dict(parse_line(line, (*fields, " surplus"), _AS_WRITTEN))
    except ParseException:  # it has one column
        cells = {fields[0]: line}
    if len(cells) != len(fields):
        found = line.count("\t") + 1
        reason = f"a row needs {len(fields)} columns separated by tabs, and this has {found}"
        raise FormatError(reason, number)
    if fields != DEFAULT_FIELDS:
        cells = dict.fromkeys(DEFAULT_FIELDS, "_") | {"id": str(position)} | cells
    for column, cell in cells.items():
        if not cell:
            raise FormatError(f"{column.upper()} is empty; write _ for no value", number)
    if not _ID.fullmatch(cells["id"]):
        raise FormatError(f"the ID {quoted(cells['id'])} is not like 3, 3-4 or 3.1", number)
    return _Row(number, cells)


def _position(id: str) -> tuple[int, int]:
    """Return where a row belongs: a range before its first word, an empty node after its word."""
    if not (match := _ID.fullmatch(id)):
        raise FormatError(f"the attribute 'id' is {quoted(id)}, not like 3, 3-4 or 3.1")
    return int(match[1]), -1 if match[2] == "-" else int(match[3] or 0)


def _sentence(rows: list[_Row]) -> Graph:
    words = [row for row in rows if row.cells["id"].isdigit()]
    others = [row for row in rows if not row.cells["id"].isdigit()]
    _check_ids(words, others)
    others.sort(key=lambda row: _position(row.cells["id"]))
    node_of = {row.cells["id"]: node for node, row in enumerate(words)}
    nodes: list[NodeSpec] = []
    edges: list[EdgeSpec] = []
    head_of: dict[int, int] = {}
    for node, (line, cells) in enumerate(words + others):
        values: dict[str, Value] = {key: cell for key, cell in cells.items() if cell != "_"}
        values.pop("form", None)
        head, relation = cells["head"], cells["deprel"]
        if node < len(words):
            values["id"] = node + 1
            if head == "_":  # not parsed yet
                values["head"] = head
            elif head == "0":
                del values["head"]
                values["deprel"] = relation
                if relation == "root":
                    del values["deprel"]
            elif head in node_of:
                del values["head"]
                head_of[node] = node_of[head]
                edges.append((node_of[head], node, str(values.pop("deprel", ""))))
            else:
                reason = f"the HEAD {quoted(head)} is not one of this sentence's {len(words)} words"
                raise FormatError(reason, line)
        nodes.append((cells["form"], values))
    _refuse_cycles(head_of, words)
    return Graph(nodes, edges, roots=[node for node in range(len(nodes)) if node not in head_of])


def _check_ids(words: list[_Row], others: list[_Row]) -> None:
    for expected, (line, cells) in enumerate(words, 1):
        if cells["id"] != str(expected):
            advice = "; is a blank line missing above it?" if cells["id"] == "1" else ""
            raise FormatError(f"the ID is {cells['id']} where {expected} is due{advice}", line)
    taken = set()
    for line, cells in others:
        first, _, last = cells["id"].partition("-")
        word, _ = position = _position(cells["id"])
        fits = 0 < int(first) < int(last) <= len(words) if last else word <= len(words)
        if not fits or position in taken:
            reason = f"the ID {cells['id']} is repeated or outside the {len(words)} words"
            raise FormatError(reason, line)
        taken.add(position)


def _refuse_cycles(head_of: dict[int, int], words: list[_Row]) -> None:
    first_reached_from: dict[int, int] = {}
    for start in head_of:
        node = start
        while node in head_of and node not in first_reached_from:
            first_reached_from[node] = start
            node = head_of[node]
        if first_reached_from.get(node) == start:
            reason = f"the heads form a cycle through word {node + 1}, which never reaches HEAD 0"
            raise FormatError(reason, words[node].line)


def render(graphs: Sequence[Graph], first: int = 0, header: Columns | None = None) -> str:
    """Return the sentences. One without comments, as decoded, gets `sent_id` and `text`."""
    columns = header or _columns_for(graphs)
    fields, declaration = _fields(columns), " global.columns = " + " ".join(columns)
    blocks = []
    for number, graph in enumerate(graphs, first + 1):
        rows = _rows(graph)
        given = graph.meta.get("comments")
        if given is None:
            given = f" sent_id = {number}", f" text = {_text(rows)}"
        lines = [given] if isinstance(given, str) else map(str, given)
        comments = [line for line in lines if _declared(line) in ((), columns)]
        if number == 1 and columns != _USUAL_COLUMNS and not any(map(_declared, comments)):
            comments.insert(0, declaration)
        table = "".join("\t".join([row.get(name, "_") for name in fields]) + "\n" for row in rows)
        blocks.append(between_comments(graph.with_meta(comments=comments), table + "\n", "#"))
    return "".join(blocks)


def _columns_for(graphs: Sequence[Graph]) -> Columns:
    """Return the columns of the sentences' files, and one for each attribute that these lack."""
    columns: dict[str, str] = {}
    for names in dict.fromkeys(tuple(g.meta.get("columns", _USUAL_COLUMNS)) for g in graphs):
        columns |= zip(_fields(names), names, strict=True)
    used = {name for graph in graphs for found in graph.attributes for name in found}
    for name in sorted(used - columns.keys() - {"id", "head"}):
        columns[name] = name.upper()
    return tuple(columns.values())


def _rows(graph: Graph) -> list[dict[str, str]]:
    rows = []
    for label, attributes in graph.nodes():
        if "id" not in attributes:
            raise FormatError(f"the node {quoted(label)} has no attribute 'id' to give word order")
        row = dict.fromkeys(DEFAULT_FIELDS, "_")
        if isinstance(attributes["id"], int) and "head" not in attributes:
            row |= {"head": "0", "deprel": "root"}
        rows.append(row | {key: str(value) for key, value in attributes.items()} | {"form": label})
    for edge in graph.edges():
        rows[edge.target] |= {"head": rows[edge.source]["id"], "deprel": edge.label or "_"}
    return sorted(rows, key=lambda row: _position(row["id"]))


def _text(rows: list[dict[str, str]]) -> str:
    pieces, covered = [], 0
    for row in rows:
        word, rank = _position(row["id"])
        if rank <= 0 and word > covered:
            covered = int(row["id"].rpartition("-")[2])
            pieces += [row["form"], "" if "SpaceAfter=No" in row["misc"].split("|") else " "]
    return "".join(pieces[:-1])
