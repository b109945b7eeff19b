"""SMILES: a molecule a line, followed by its name or by the columns that a header names."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from raam.errors import FormatError
from raam.formats.molecules.parsing import parsed
from raam.formats.syntax import one_item_a_line, quoted
from raam.formats.table import distinct
from raam.graph import Graph
from raam.integrations.rdkit import (
    ATOM_ATTRIBUTES,
    Chem,
    from_rdkit,
    graph_of,
    made_canonical,
    other_cells,
    rdBase,
    same_molecule,
    smiles_of,
)

ALWAYS_KEPT = ("hydrogens", "charge")
KNOWN_ATTRIBUTES = (*ATOM_ATTRIBUTES, "stereo")
left_open, same, narrowed = one_item_a_line, same_molecule, made_canonical

# The bars hold CXSMILES extensions.
_NAMED = re.compile(r"([^\s,;]+(?:\s+\|[^|]*\|)?)[\s,;]*(.*)", re.DOTALL)
_SPACE = re.compile(r"\s+(?!\s|\|[^|\s]*\|)")
_COLUMN = re.compile(r"(\w+[ _-]?)?smiles", re.IGNORECASE)
_ALLENE = re.compile(r"=\[\d*C@(@|AL\d)?(:\d+)?\]=")
_CUMULENE, _RELATIVE = re.compile(r"(=C=C){1,9}="), re.compile(r"[|,]r[,|]")
_MOST_CHARACTERS, _MOST_TITLE_LINES, _TRIED_LINES = 100_000, 6, 20
_WITH_HYDROGENS = Chem.SmilesParserParams()
_WITH_HYDROGENS.removeHs = False  # or their atom maps would go with them


class _Header(NamedTuple):
    separator: str | None
    names: list[str]
    column: str
    is_quoted: bool


def parse(text: str, header: _Header | tuple[()] | None = None) -> Iterator[Graph | FormatError]:
    """Yield a molecule for each line but blank ones, remarks, headers and a title above one."""
    lines = text.split("\n")
    headers = _headers(lines, header or ())
    titles = min(headers, default=0) if header is None else 0
    for number, line in enumerate(lines, 1):
        if number in headers:
            header = headers[number]
        elif _is_row(line):
            item = _row(line, number, header or ())
            if not number < titles <= _MOST_TITLE_LINES or isinstance(item, Graph):
                yield item


def parse_cell(text: str) -> list[Graph | FormatError]:
    """A table's cell has no name, so text after a SMILES may be more of the molecule."""
    found = _NAMED.fullmatch(text.strip())
    if found and found[2]:
        reason = f"the text {quoted(found[2])} follows the SMILES; join a mixture's parts with dots"
        return [FormatError(reason)]
    return [_molecule(found[1] if found else text, 1)] if text.strip() else []


def header_of(text: str, header: _Header | tuple[()] | None = None) -> _Header | tuple[()]:
    """Return the header that holds at the end of this text."""
    return [header or (), *_headers(text.split("\n"), header or ()).values()][-1]


def _is_row(line: str) -> bool:
    return bool(line.strip().strip(",;")) and not line.lstrip().startswith("#")


def _headers(lines: list[str], above: _Header | tuple[()]) -> dict[int, _Header]:
    """Return the headers by line. A row may have the word `smiles` too, so the next rows decide."""

    def readable(rows: list[str], header: _Header | tuple[()]) -> int:
        return sum(isinstance(_row(row, 1, header), Graph) for row in rows)

    headers = {}
    for number, line in enumerate(lines, 1):
        if (found := _header(line)) and not readable([line], above):
            below = takewhile(lambda row: not _header(row), lines[number : number + _TRIED_LINES])
            rows = list(filter(_is_row, below)) if found != above else []
            if count := readable(rows, found):
                is_header = count >= readable(rows, above)
            else:
                is_usual = number == 1 or found == above or found.names[0] == found.column
                is_header = is_usual and not readable(rows, above)
            if is_header:
                headers[number] = above = found
    return headers


def _header(line: str) -> _Header | None:
    if "smiles" not in line.lower():
        return None
    separator = next((mark for mark in "\t,;" if mark in line), None)
    is_quoted = separator in (",", ";") or line.lstrip().startswith('"')
    names = distinct(_cells(line.lstrip("# "), separator, is_quoted))
    column = next(filter(_COLUMN.fullmatch, names), None)
    return _Header(separator, names, column, is_quoted) if column else None


def _cells(line: str, separator: str | None, is_quoted: bool, most: int = 0) -> list[str]:
    """Cut a line into cells, of which number `most` takes the rest of the line."""
    if is_quoted and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    else:
        cells = line.split(separator) if separator else _SPACE.split(line.strip())
    if 0 < most < len(cells):
        cells[most - 1 :] = [(separator or " ").join(cells[most - 1 :])]
    return [cell.strip() for cell in cells]


def _row(line: str, number: int, header: _Header | tuple[()]) -> Graph | FormatError:
    if not header:
        return _named(line.strip(), number)
    separator, names, column, is_quoted = header
    values = _cells(line, separator, is_quoted, len(names))
    if len(names) == 1:  # what follows is a name, as it is without a header
        return _named(values[0], number, column)
    cells = dict.fromkeys(names, "") | dict(zip(names, values, strict=False))
    return _molecule(cells[column], number, cells=cells, column=column)


def _named(line: str, number: int, column: str | None = None) -> Graph | FormatError:
    smiles, name = found.groups() if (found := _NAMED.fullmatch(line)) else (line, "")
    cells = ({column: smiles} if column else {}) | ({"name": name} if name else {})
    meta: dict[str, Any] = {"cells": cells, "column": column}
    return _molecule(smiles, number, **{key: value for key, value in meta.items() if value})


def _molecule(smiles: str, line: int, **meta: Any) -> Graph | FormatError:
    if len(smiles) > _MOST_CHARACTERS or not smiles.isascii():
        return FormatError(f"a SMILES is at most {_MOST_CHARACTERS:,} ASCII characters", line)
    if lost := _dropped_by_rdkit(smiles):
        return FormatError(f"{lost} cannot be kept", line)
    if "|" in smiles or "[H:" in smiles:
        return parsed(lambda: Chem.MolFromSmiles(smiles, _WITH_HYDROGENS), from_rdkit, line, **meta)
    return parsed(lambda: Chem.MolFromSmiles(smiles), lambda mol: graph_of(mol)[0], line, **meta)


def _dropped_by_rdkit(smiles: str) -> str | None:
    """Name the stereochemistry that RDKit would ignore without a word."""
    if _ALLENE.search(smiles):
        return "the stereochemistry of an allene"
    if "@" in smiles and _RELATIVE.search(smiles):
        return "enhanced stereochemistry (the flag r, for relative)"
    if chain := _CUMULENE.search(smiles):
        with rdBase.BlockLogs():
            raw = Chem.MolFromSmiles(smiles, sanitize=False) or Chem.Mol()
        marked = (bond for bond in raw.GetBonds() if bond.GetBondDir() != Chem.BondDir.NONE)
        ends = {end for bond in marked for end in (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())}
        chains = raw.GetSubstructMatches(Chem.MolFromSmarts(f"*{chain[0]}*"))
        if any({atoms[0], atoms[-1]} <= ends for atoms in chains):
            return "the geometry of a cumulene"
    return None


def render(graphs: Sequence[Graph], header: _Header | tuple[()] | None = None) -> str:
    """Return canonical SMILES, with a header line wherever the columns change."""
    lines, above = [], header.names if header else []
    for graph in graphs:
        columns, cells = _columns(graph), other_cells(graph)
        if (columns or above) and (names := columns or ["smiles", "name"]) != above:
            lines.append(above := names)
        smiles = smiles_of(graph)
        row = [cells.get(name, smiles) for name in columns]
        row = row or [smiles, *([cells["name"]] if "name" in cells else [])]
        # In a SMILES file the last cell is the rest of the line, so it may have tabs.
        lines.append(row if "format" in graph.meta else [*row[:-1], *row[-1].split("\t")])
    for cell in (cell for line in lines for cell in line if re.search("[\t\r\n]", cell)):
        raise FormatError(f"the cell {quoted(cell)} has a tab or a line break; sdf can hold it")
    return "".join("\t".join(line) + "\n" for line in lines)


def _columns(graph: Graph) -> list[str]:
    """Return the header: a SMILES file's own, or for a table's row, one with the SMILES first."""
    if "column" not in graph.meta:
        return []
    if "format" not in graph.meta:
        return list(graph.meta["cells"])
    others = other_cells(graph)
    return ["SMILES" if "smiles" in others else "smiles", *others]
