"""SDF and molfiles: a record for each molecule, with its title, coordinates and properties."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from raam.errors import FormatError
from raam.formats.molecules import smiles
from raam.formats.molecules.parsing import parsed
from raam.formats.syntax import quoted
from raam.formats.table import distinct
from raam.graph import Graph
from raam.integrations.rdkit import (
    Chem,
    as_cells,
    from_rdkit,
    rdBase,
    title_and_properties,
    with_given_atoms,
)

ALWAYS_KEPT, KNOWN_ATTRIBUTES = smiles.ALWAYS_KEPT, smiles.KNOWN_ATTRIBUTES
same, narrowed = smiles.same, smiles.narrowed
_END, _ATOMS_END = "$$$$", "M  END"
_COUNTS = re.compile(r"[ \d]{6}.*V[23]000\s*")
_HEADER_LINES = 3


def left_open(line: str, before: int) -> int:
    """A record ends at its `$$$$`."""
    return int(not line.startswith(_END))


def parse(text: str) -> Iterator[Graph | FormatError]:
    """Yield a molecule for each record."""
    lines, start = [*text.split("\n"), _END], 0
    for stop, line in enumerate(lines):
        if line.startswith(_END):
            if any(map(str.strip, lines[start:stop])):
                yield _record(lines[start:stop], start + 1)
            start = stop + 1


def _record(lines: list[str], number: int) -> Graph | FormatError:
    # The title may be empty, so only the line of counts tells where the record starts.
    counts = next((n for n, line in enumerate(lines) if _COUNTS.fullmatch(line)), _HEADER_LINES)
    blank = min(counts - _HEADER_LINES, next(n for n, line in enumerate(lines) if line.strip()))
    stop = next((n + 1 for n in range(counts, len(lines)) if lines[n].startswith(_ATOMS_END)), None)
    text = "\n" * -blank + "\n".join(lines[max(0, blank) : stop]) + f"\n\n{_END}\n"
    try:
        properties = _properties(lines[stop:], number + stop) if stop else {}
    except FormatError as error:
        return error
    records = Chem.ForwardSDMolSupplier(io.BytesIO(text.encode()), removeHs=False)
    version = {"v3000": True} if "\nM  V30 BEGIN CTAB" in text else {}  # it has more decimals
    convert = partial(_with_header, properties=properties)
    return parsed(lambda: next(records, None), convert, number + max(0, blank), **version)


def _properties(lines: list[str], first: int) -> dict[str, str]:
    """RDKit's reader would drop repeated and private names, and all that follows a stray line."""
    names: list[str] = []
    values: list[list[str]] = []
    for number, (above, line) in enumerate(pairwise(["", *lines]), first):
        if line.startswith(">") and not above.strip():
            names.append(found[1] if (found := re.search("<(.*)>", line)) else line[1:].strip())
            values.append([])
        elif values and above:
            values[-1].append(line)
        elif line.strip():
            raise FormatError(
                f"the text {quoted(line)} is in no property; a blank line ends a property's "
                f"value, and a line {_END} must end each molecule",
                number,
            )
    texts = ("\n".join(value).rstrip() for value in values)
    return dict(zip(distinct(names), texts, strict=True))


def _with_header(molecule: Any, properties: dict[str, str]) -> Graph:
    flagged = molecule.HasProp("_MolFileChiralFlag") and molecule.GetIntProp("_MolFileChiralFlag")
    header = {"chiral_flag": int(flagged), "comment": molecule.GetProp("_MolFileComments")}
    meta = {key: value for key, value in header.items() if value}
    return from_rdkit(molecule).with_meta(**meta, **as_cells(molecule, properties))


def render(graphs: Sequence[Graph]) -> str:
    """Return the records. A molecule without coordinates is laid out in the plane."""
    with rdBase.BlockLogs():
        return "".join(map(_record_text, graphs))


def _record_text(graph: Graph) -> str:
    molecule, (title, properties) = with_given_atoms(graph), title_and_properties(graph)
    molecule.SetIntProp("_MolFileChiralFlag", bool(graph.meta.get("chiral_flag")))
    try:
        text = Chem.MolToMolBlock(molecule, forceV3000=bool(graph.meta.get("v3000")))
    except RuntimeError as error:
        raise FormatError(f"RDKit cannot write it: {' '.join(str(error).split())[:60]}") from None
    _, program, _, rest = text.split("\n", 3)
    if "\n" in title:
        raise FormatError("its name has a line break")
    parts = [title, program, str(graph.meta.get("comment", "")).replace("\n", " "), rest[:-1]]
    for name, value in properties.items():
        if "\n" in name or re.search(r"(?:\A|\n)(?:\n|\$\$\$\$|\s+\n>)", value):
            raise FormatError(f"the line breaks in the property {name!r} would end it early")
        parts.append(f">  <{name}>  \n{value}\n")
    return "\n".join([*parts, _END, ""])
