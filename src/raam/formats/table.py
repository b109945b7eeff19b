"""Delimited text as rows of cells, and back.

The `csv` module cannot tell `" a"` from ` a`, garbles the bare quotes that tab-separated
knowledge graphs are full of, and limits a cell's size through a global setting.
"""

import re
from collections.abc import Iterable, Iterator

from raam.errors import FormatError

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "pipes"}
_QUOTED = ' *"((?:[^"]++|"")*+)" *(?=[{0}\n]|\\Z)|([^{0}\n]*)'
_NEEDS_QUOTES = re.compile(r'["\n\r]|\A[\s\ufeff]|\s\Z')
_HAS_SEPARATOR = re.compile(r"[\t,;|]")
# A spreadsheet would run such a cell as a formula. One more apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")

Row = tuple[int, list[str]]


def read_rows(text: str, separator: str) -> Iterator[Row]:
    """Yield each row that has content, with its line and without empty cells at its end."""
    start, line = 0, 1
    while start < len(text):
        start += text.startswith("\ufeff", start)  # left by joining files end to end
        stop = text.find("\n", start)
        stop = len(text) if stop < 0 else stop
        source, breaks = text[start:stop], 1
        if '"' in source:
            cells, stop = _quoted_row(text, start, separator, line)
            breaks += text.count("\n", start, stop)
        else:
            cells = list(map(str.strip, source.split(separator)))
        if "'" in source or breaks > 1:
            cells = [
                cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells
            ]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield line, cells
        start, line = stop + 1, line + breaks


def _quoted_row(text: str, start: int, separator: str, line: int) -> tuple[list[str], int]:
    pattern, cells = re.compile(_QUOTED.format(separator)), []
    while match := pattern.match(text, start):
        quoted, bare = match.groups()
        if quoted is None:
            if separator != "\t" and bare.lstrip().startswith('"'):
                raise FormatError("a quoted cell is not closed, or text follows its quote", line)
            cells.append(bare.strip())
        elif separator == "\t" and quoted.partition("\n")[2].count("\t") >= 2:
            raise FormatError("a quote runs on over the next row; close it or remove it", line)
        else:
            cells.append(quoted.replace('""', '"'))
        start = match.end()
        if not text.startswith(separator, start):
            break
        start += 1
    return cells, start


def write_rows(rows: Iterable[Iterable[str]], separator: str) -> str:
    """Return text that `read_rows` inverts and in which no cell is a formula."""

    def spell(cell: str) -> str:
        if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
            cell = "'" + cell
        splits = "\t" in cell if separator == "\t" else _HAS_SEPARATOR.search(cell)
        return '"' + cell.replace('"', '""') + '"' if splits or _NEEDS_QUOTES.search(cell) else cell

    return "".join([separator.join(map(spell, row)) + "\n" for row in rows])
