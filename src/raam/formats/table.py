"""Delimited text as rows of cells, and back.

The `csv` module cannot tell `" a"` from ` a`, garbles the bare quotes that tab-separated
knowledge graphs are full of, and limits a cell's size through a global setting.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from raam.errors import FormatError
from raam.formats.syntax import quoted
from raam.formats.text import blocks, plain_lines

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "pipes"}
SAMPLE_ROWS = 200
_LINE = re.compile(r"[^\r\n]*")
_OPEN_QUOTE = ' *"((?:[^"]++|"")*+)'
_CELL = _OPEN_QUOTE + '" *(?=[{0}\r\n]|\\Z)|([^{0}\r\n]*)'
_NEEDS_QUOTES = re.compile(r'["\n\r]|\A[\s\ufeff]|\s\Z')
_HAS_SEPARATOR = re.compile(r"[\t,;|]")
# A spreadsheet would run such a cell as a formula. One more apostrophe in front keeps it text.
_FORMULA = re.compile(r"""(?:'+"?)?\s*[=+\-@]""")
_FORMULA_IN_QUOTES = re.compile(r'"\s*[=+\-@](?![\d.]*")')
# These start like a formula and are none: a lone sign, a number, KGTK's coordinates.
_NUMBER = r"(?:\d++(?:[.,]\d*+)*+|[.,]\d++)(?:e[+-]?\d+|%)?|inf(?:inity)?"
_HARMLESS = re.compile(rf"[=+\-@]|[+-](?:{_NUMBER})|@[-\d.]+/[-\d.]+", re.ASCII | re.IGNORECASE)

Row = tuple[int, list[str]]
Samples = dict[str, list[Row]]


def read_rows(text: str, separator: str, line: int = 1, quoting: bool = True) -> Iterator[Row]:
    """Yield each row that has content, with its line and without empty cells at its end."""
    start = 0
    while start < len(text):
        start += text.startswith("\ufeff", start)  # left by joining files end to end
        source, breaks = _LINE.match(text, start)[0], 1  # type: ignore[index]
        if quoting and '"' in source:
            cells, source = _quoted_row(text, start, separator, line)
            breaks += plain_lines(source).count("\n")
        else:
            cells = list(map(str.strip, source.split(separator)))
        if "'" in source:
            cells = [
                cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells
            ]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield line, cells
        start += len(source)
        start, line = start + 1 + text.startswith("\r\n", start), line + breaks


def _quoted_row(text: str, start: int, separator: str, line: int) -> tuple[list[str], str]:
    """Return the cells of the row at `start`, and its text."""
    pattern, cells, stop = re.compile(_CELL.format(separator)), [], start
    while match := pattern.match(text, stop):
        inside, bare = match.groups()
        if inside is None and separator != "\t" and bare.lstrip().startswith('"'):
            raise FormatError("a quoted cell is not closed, or text follows its quote", line)
        cells.append(bare.strip() if inside is None else inside.replace('""', '"'))
        stop = match.end()
        if not text.startswith(separator, stop):
            break
        stop += 1
    source = text[start:stop]
    if separator == "\t" and any("\t" in cell for cell in cells):
        tabs = [part.count("\t") for part in plain_lines(source).split("\n") if part]
        if len(tabs) > 1 and len(set(tabs)) == 1 and tabs[0] >= len(cells) - 1:  # each may be a row
            raise FormatError("a quote runs on over the next row; close it or remove it", line)
    return cells, source


def stream_rows(texts: Iterable[str], separator: str) -> Iterator[Row]:
    """Yield the rows of a table that comes in parts, holding little more than one part."""
    cell = _CELL.format(separator)
    ends_in_quote = re.compile(f"(?:(?!{_OPEN_QUOTE}\\Z)(?>{cell})[{separator}])*+{_OPEN_QUOTE}\\Z")

    def left_open(line: str, before: int) -> int:
        return before if '"' not in line else bool(ends_in_quote.match('"' * before + line))

    for above, text in blocks(texts, left_open):
        yield from read_rows(text, separator, above + 1)


def samples_of(text: str) -> Samples:
    """Return the first rows as each separator would cut them."""
    samples: Samples = {separator: [] for separator in SEPARATORS}
    for separator, rows in samples.items():
        with suppress(FormatError):  # under the right separator it is raised again later
            rows.extend(islice(read_rows(text, separator), SAMPLE_ROWS))
    return samples


def find_header(samples: Samples, fits: Callable[[list[str]], object]) -> tuple[str, Row] | None:
    """Return the first row that fits, and the separator that cuts it into the most cells."""
    found = [(key, row) for key, rows in samples.items() for row in rows if fits(row[1])]
    return min(found, key=lambda pair: (pair[1][0], -len(pair[1][1])), default=None)


def _likeliest_separator(samples: Samples, width: int) -> str:
    """Return the separator that gives the most rows of at least `width` cells."""

    def score(separator: str) -> tuple[int, int]:
        widths = [len(cells) for _, cells in samples[separator]]
        return sum(found >= width for found in widths), widths.count(width)

    best, second = sorted(samples, key=score, reverse=True)[:2]
    if not score(best)[0]:
        return _likeliest_separator(samples, width - 1) if width > 2 else "\t"
    if best != "\t" and score(best) == score(second):
        reason = f"cells could be separated by {SEPARATORS[best]} or by {SEPARATORS[second]}"
        raise FormatError(f"{reason}; put a header above them", 1)
    return best


def assume_header(samples: Samples, width: int, has_header: bool | None) -> tuple[str, Row]:
    """Return the separator and the first full row, or without a header, numbers on line 0."""
    separator = _likeliest_separator(samples, max(width, 2))
    widest = max((len(cells) for _, cells in samples[separator]), default=0)
    full = (row for row in samples[separator] if len(row[1]) >= min(max(width, 2), widest))
    numbers = 0, [str(number) for number in range(1, widest + 1)]
    return separator, next(full, numbers) if has_header else numbers


def position_of(column: str, names: Sequence[str]) -> int | None:
    """Return where the column of this name is: spelled just so, or else in another letter case."""
    if column in names:
        return names.index(column)
    folded = [name.casefold() for name in names]
    return folded.index(column.casefold()) if column.casefold() in folded else None


def distinct(names: list[str]) -> list[str]:
    """Number the repeats of a name as pandas does: `name`, `name.1`."""
    numbered: dict[str, None] = {}
    taken, repeats = set(names), dict.fromkeys(names, 0)
    for name in names:
        free = name
        while free in numbered or (free != name and free in taken):
            repeats[name] += 1
            free = f"{name}.{repeats[name]}"
        numbered[free] = None
    return list(numbered)


def number_of(column: str) -> int:
    """Return the number, counted from 1, that stands for a column; 0 if it is a name."""
    return int(column) if re.fullmatch("[0-9]{1,6}", column) else 0


def missing_column(column: str, samples: Samples, advice: str) -> FormatError:
    """Return the error for a column that no header names. It lists those that there are."""
    found = find_header(samples, lambda cells: len(cells) > 1 and not cells[0].startswith("# "))
    _, (line, names) = found or find_header(samples, bool) or ("", (1, []))
    listed = ", ".join(map(quoted, names[:50])) + ", ..." * (len(names) > 50)
    return FormatError(f"has no column {column!r}; its columns are {listed}; {advice}", line)


def write_rows(rows: Iterable[Iterable[str]], separator: str, quoting: bool = True) -> str:
    """Return text that `read_rows` inverts and in which no cell is a formula."""

    def spell(cell: str) -> str:
        is_formula = _FORMULA.match(cell) or (not quoting and _FORMULA_IN_QUOTES.match(cell))
        if is_formula and not _HARMLESS.fullmatch(cell):
            cell = "'" + cell
        splits = "\t" in cell if separator == "\t" else _HAS_SEPARATOR.search(cell)
        if quoting and (splits or _NEEDS_QUOTES.search(cell)):
            return '"' + cell.replace('"', '""') + '"'
        return cell

    return "".join([separator.join(map(spell, row)) + "\n" for row in rows])
