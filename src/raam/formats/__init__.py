"""Reading and writing structures.

Each format is a module with `parse(text)`, which yields graphs, and `render(graphs)`, which
returns text. `reading` and `writing` do the rest once for all of them. `parse` may yield a
`FormatError` in the place of an item that can be skipped. A module may also define:

- `decode(data)`: the text of a file that declares its own encoding.
- `parse_cell(text)`: `parse` for a cell of a table, where that is stricter.
- `KEEPS_LINE_ENDS`: `parse` gets CR and CRLF as they are.
- `READ_OPTIONS`: the keyword arguments of `parse` that users can give.
- `read_options(graphs)`: those of them that the text of these graphs needs to be read back.
- `SUFFIX_OPTIONS`: keyword arguments of `render` for each file extension.
- `left_open(line, before)`: 0 after a line that ends a structure, for a format whose files can be
  cut there and joined end to end. Such files are read and written a block at a time, and `render`
  gets whichever of these arguments it names: `first`, the number of structures in earlier blocks,
  and `header`.
- `header_of(text, header)`: what a file has said about its columns by the end of this block. The
  next block gets that as `header`.
- `same(graph, copy)`: whether a graph that reads back unequal is only spelled differently.
- `ALWAYS_KEPT`: attributes that are part of the structure, which `keep` leaves alone.
- `narrowed(graph)`: the usual form of a graph from which `keep` has taken attributes.
- `KNOWN_ATTRIBUTES`: names that `keep` accepts even if a file never uses them.
"""

from raam.formats.catalog import FORMATS, format_of
from raam.formats.merging import FACT_FORMATS, merge_facts
from raam.formats.reading import Corpus, loads, read
from raam.formats.writing import dumps, write

__all__ = [
    "FACT_FORMATS",
    "FORMATS",
    "Corpus",
    "dumps",
    "format_of",
    "loads",
    "merge_facts",
    "read",
    "write",
]
