"""Structures in one column of a CSV or TSV table, with the rest of each row beside them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from raam.errors import FormatError, InputError
from raam.formats import table
from raam.formats.catalog import FORMATS, format_named
from raam.graph import Graph
from raam.graph.batches import batches

_BY_NUMBER = "to give its number instead, add --header or --no-header"


def format_in(column: str, format: str | None) -> str:
    """Return the format of the cells of this column."""
    if format is None and column.lower() != "smiles":
        choices = ", ".join(FORMATS)
        raise InputError(f"give --format for the cells of the column {column!r}: one of {choices}")
    return format_named(format or column)


def graphs_in_column(
    texts: Iterator[str],
    column: str,
    has_header: bool | None,
    parse: Callable[[str], Iterable[Graph | FormatError]],
) -> Iterator[Graph | FormatError]:
    """Yield each row's structure, or the reason why it has none."""
    top, lines = [], 0
    for text in texts:
        top.append(text)
        if (lines := lines + text.count("\n")) > table.SAMPLE_ROWS:
            break
    samples = table.samples_of("".join(top))
    if not any(samples.values()):
        return
    separator, (header_line, given), position = _layout(samples, column, has_header)
    names = table.distinct(given)
    for line, cells in table.stream_rows(chain(top, texts), separator):
        if line <= header_line or (header_line and cells == given):  # joined files repeat it
            continue
        try:
            if len(cells) > len(names):
                raise FormatError(
                    f"this row has {len(cells)} cells, and the table has {len(names)} columns; "
                    f"quote a cell that holds {table.SEPARATORS[separator]}"
                )
            cells += [""] * (len(names) - len(cells))
            graph = _only_structure(cells[position], names[position], parse)
        except FormatError as error:
            yield FormatError(error.reason, line)
        else:
            row = dict(zip(names, cells, strict=True))
            yield graph.with_meta(line=line, column=names[position], cells=row)


def as_rows(graphs: list[Graph], column: str) -> Iterator[Graph]:
    """Give the graphs one table: this column, and one for each name in any of their `cells`."""
    rows = [
        {key: cell for key, cell in meta.get("cells", {}).items() if key != meta.get("column")}
        for meta in (graph.meta for graph in graphs)
    ]
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    names = table.distinct([column, *keys])
    for graph, row in zip(graphs, rows, strict=True):
        cells = ["", *(str(row.get(key, "")) for key in keys)]
        yield graph.with_meta(column=column, cells=dict(zip(names, cells, strict=True)))


def table_text(
    graphs: Iterable[Graph], separator: str, spell: Callable[[Graph, int], str]
) -> Iterator[str]:
    """Yield the table that the graphs were read from. `spell` takes a graph and its position."""
    names: list[str] = []
    for first, batch in batches(graphs):
        rows: list[Iterable[str]] = []
        if not first:
            names = list(batch[0].meta["cells"])
            is_made_up = names == [str(number) for number in range(1, len(names) + 1)]
            rows += [] if is_made_up else [names]
        for item, graph in enumerate(batch, first):
            meta = dict(graph.meta)
            cells, column = meta.pop("cells", {}), meta.pop("column", None)
            if column not in cells or cells.keys() != set(names):
                raise FormatError(
                    f"cannot write item {item} as a row: it has other columns than item 0"
                )
            alone = Graph(
                graph.nodes(), graph.edges(), roots=graph.roots, directed=graph.directed, meta=meta
            )
            text = spell(alone, item).rstrip("\n")
            rows.append([text if name == column else cells[name] for name in names])
        yield table.write_rows(rows, separator)


def _layout(
    samples: table.Samples, column: str, has_header: bool | None
) -> tuple[str, table.Row, int]:
    """Return the separator, the header (on line 0 if it is made up), and the column's position."""
    if has_header is not False and (found := _named_header(samples, column)):
        separator, (line, names) = found
        position = table.position_of(column, names) or 0
        if names.count(names[position]) > 1:
            raise FormatError(f"two columns are named {names[position]!r}; rename one", line)
        return *found, position
    if has_header is None or not (number := table.number_of(column)):
        advice = "with --no-header, give its number" if has_header is False else _BY_NUMBER
        raise table.missing_column(column, samples, advice)
    separator, header = table.assume_header(samples, number, has_header)
    if number > len(header[1]):
        raise FormatError(f"has no column {number}; the last is {len(header[1])}", header[0] or 1)
    return separator, header, number - 1


def _named_header(samples: table.Samples, column: str) -> tuple[str, table.Row] | None:
    def has_column(cells: list[str]) -> bool:
        return table.position_of(column, cells) is not None

    if not (found := table.find_header(samples, has_column)):
        return None
    separator, (line, names) = found
    if len(names) == 1:  # or it is a title that happens to be the column's name
        below = {key: [row for row in rows if row[0] > line][:1] for key, rows in samples.items()}
        return table.find_header(below, lambda cells: cells[1:] and has_column(cells)) or found
    # Below full rows, it is data that happens to hold the name. One may be a title with commas.
    above = (cells for at, cells in samples[separator] if at < line and cells[0][:1] != "#")
    full = [cells for cells in above if sum(map(bool, cells)) >= len(names)]
    return found if not full or (len(full) == 1 and " " in "".join(full[0])) else None


def _only_structure(
    cell: str, name: str, parse: Callable[[str], Iterable[Graph | FormatError]]
) -> Graph:
    graphs = []
    try:
        for item in parse(cell):
            if isinstance(item, FormatError):
                raise item
            graphs.append(item)
    except FormatError as error:
        raise FormatError(f"in the column {name!r}: {error.reason}") from None
    if len(graphs) != 1:
        found = f"holds {len(graphs)} structures, not one" if cell else "is empty"
        raise FormatError(f"the cell in the column {name!r} {found}")
    return graphs[0]
