"""The commands that look for structures among vectors: search and find."""

import enum
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

import raam
from raam.cli import comparing, shared
from raam.cli.excerpts import excerpt, printable
from raam.cli.reading import Reader, reads_structures
from raam.cli.shared import open_model
from raam.errors import VectorError, describe_place
from raam.formats import format_of
from raam.graph.patterns import ANY, ANY_RUN

commands = typer.Typer()
commands.add_typer(comparing.commands)
Unchecked = Annotated[
    bool, typer.Option("--unchecked", help="Also search vectors that fail the model's check.")
]
_MATCHES_AT_ONCE = 1024


class Measure(enum.StrEnum):
    VECTOR = "vector"
    EDITS = "edits"


@commands.command()
@reads_structures
def search(
    model: shared.ModelPath,
    vectors: shared.VectorsPath,
    query_file: Annotated[str, typer.Argument(help="The structures to look for.")],
    top: Annotated[int, typer.Option("--top", "-k", min=1, help="Neighbours to list.")] = 5,
    by: Annotated[Measure, typer.Option(help="The distance to rank by.")] = Measure.VECTOR,
    shortlist: Annotated[
        int | None,
        typer.Option(min=1, help="With --by edits, the rows to decode for a query; usually 1000."),
    ] = None,
    unchecked: Unchecked = False,
    as_json: shared.AsJson = False,
    *,
    reader: Reader,
) -> None:
    """List the stored structures nearest to each query, with their file and line."""
    from raam.jobs.vector_files import VectorFile

    codec = open_model(model, "codec")
    file, queries = VectorFile(vectors, codec), reader.read(query_file)
    with _naming(vectors):
        all_rows, all_distances = codec.search(
            file.mapped(), queries, top, by=by.value, shortlist=shortlist, strict=not unchecked
        )
    places, results = iter(file.places(all_rows.flat)), []
    for query, rows, distances in zip(queries, all_rows, all_distances, strict=True):
        found = [
            {"row": row, "distance": distance, "file": source, "line": line}
            for row, distance, (source, line) in zip(
                rows.tolist(), distances.tolist(), islice(places, len(rows)), strict=True
            )
        ]
        results.append({"query": query.place, "neighbours": found})
        if not as_json:
            print(query.place)
            for near in found:
                shown = format(near["distance"], "7d" if by == Measure.EDITS else "7.3f")
                place = describe_place(near["file"], near["line"])
                print(f"  {shown}  row {near['row']}  {place}".rstrip())
    if as_json:
        print(json.dumps(results))


@commands.command()
def find(
    model: shared.ModelPath,
    vectors: shared.VectorsPath,
    pattern_file: Annotated[str | None, typer.Argument(help="A file with one pattern.")] = None,
    pattern: Annotated[
        str | None, typer.Option("--pattern", "-e", metavar="TEXT", help="The pattern itself.")
    ] = None,
    format: Annotated[
        str | None,
        typer.Option("--format", "-f", help="The pattern's format, if no file's extension says."),
    ] = None,
    any: Annotated[str, typer.Option(help="Stands for any subtree, or any label.")] = ANY,
    any_run: Annotated[str, typer.Option(help="Stands for any run of children.")] = ANY_RUN,
    unchecked: Unchecked = False,
    as_json: shared.AsJson = False,
) -> None:
    """List every match of a pattern in the stored structures, with its file and line."""
    from raam.jobs.vector_files import VectorFile

    if (pattern is None) == (pattern_file is None):
        raise typer.BadParameter("give either a pattern file or --pattern TEXT")
    codec = open_model(model, "codec")
    file = VectorFile(vectors, codec)
    text = pattern if pattern_file is None else _text_of(pattern_file)
    is_guessed, encoded = format is None, next(file.metas()) if file.is_described else {}
    format = _pattern_format(format, pattern_file, encoded)
    advice = f"; it was read as {format}, and --format names another" * is_guessed
    results: list[dict[str, Any]] = []
    count = 0
    with _naming(vectors, pattern_file or "the pattern", advice):
        matches = codec.find_matches(
            file.mapped(), text, format, any=any, any_run=any_run, strict=not unchecked
        )
        while some := list(islice(matches, _MATCHES_AT_ONCE)):
            count += len(some)
            for match, (source, line) in zip(some, file.places(m.row for m in some), strict=True):
                texts = [excerpt(match.structure, node, format) for node in match.nodes]
                if as_json:
                    results.append(
                        {"row": match.row, "file": source, "line": line, "matches": texts}
                    )
                    continue
                for text in texts:
                    print(
                        f"{describe_place(source, line) or f'row {match.row}'}: {printable(text)}"
                    )
    if as_json:
        print(json.dumps(results))
    elif not count:
        print(f"no structure contains this {format} pattern", file=sys.stderr)


def _text_of(file: str) -> str:
    try:
        return (sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()).decode()
    except UnicodeDecodeError:
        raise raam.FormatError("is not UTF-8 text; save it as that", source=file) from None


def _pattern_format(format: str | None, file: str | None, encoded: dict[str, Any]) -> str:
    """Go by the option, by the pattern file's extension, or by the first structure encoded."""
    for path, name in (file, format), (encoded.get("source"), encoded.get("format")):
        if name:
            return format_of("", name)
        with suppress(raam.FormatError):
            return format_of(path or "")
    raise raam.InputError("no file's extension names the pattern's format; give --format")


@contextmanager
def _naming(vectors: Path, pattern: str | None = None, advice: str = "") -> Iterator[None]:
    """Put the name of the file at fault in an error."""
    try:
        yield
    except VectorError as error:
        raise VectorError(error.reason, error.items, str(vectors)) from None
    except raam.FormatError as error:
        raise raam.FormatError(error.reason + advice, error.line, pattern) from None
