"""The commands of codecs: fit, encode, decode, evaluate and search."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import raam
from raam.cli import shared
from raam.cli.shared import DEFAULT_ENCODING, check_output, open_model, read_files
from raam.errors import describe_place
from raam.formats import format_of
from raam.registry import names_in

commands = typer.Typer()
VectorsPath = Annotated[Path, typer.Argument(metavar="VECTORS.npy", help="One vector a row.")]
_LISTED_FAILURES = 10


@commands.command()
def fit(
    files: shared.Files,
    output: shared.Output,
    model: Annotated[str, typer.Option(help=f"One of {', '.join(names_in('codec'))}.")] = "linear",
    dim: Annotated[int | None, typer.Option(min=1, help="The vectors' width.")] = None,
    noise: Annotated[
        float | None,
        typer.Option(min=0, help="The relative error to survive; 0.001 covers float16."),
    ] = None,
    seed: shared.Seed = 0,
    max_seconds: shared.MaxSeconds = None,
    device: shared.Device = None,
    format: shared.Format = None,
    encoding: shared.Encoding = DEFAULT_ENCODING,
    keep: shared.Keep = None,
) -> None:
    """Fit a codec that gives back every structure in the files."""
    codec = shared.new_model(
        "codec", model, dim=dim, noise=noise, seed=seed, max_seconds=max_seconds, device=device
    )
    check_output(output, *files)
    graphs = read_files(files, format, encoding, keep)
    codec.fit(graphs).save(output)
    print(f"{output}: {shared.count(len(graphs), 'structure')} fitted at width {codec.dim:,}")


@commands.command()
def encode(
    model: shared.ModelPath,
    files: shared.Files,
    output: shared.Output,
    skip_unfit: Annotated[
        bool, typer.Option("--skip-unfit", help="Leave out and list what does not come back.")
    ] = False,
    format: shared.Format = None,
    encoding: shared.Encoding = DEFAULT_ENCODING,
    keep: shared.Keep = None,
) -> None:
    """Write one checked vector for each structure."""
    from raam.cli.vector_files import write_vectors
    from raam.codecs.base import name_item, unfit_error

    check_output(output, model, *files)
    codec = open_model(model, "codec")
    graphs = read_files(files, format, encoding, keep)
    vectors, failures = codec.try_encode(graphs)
    if failures and not (skip_unfit and len(vectors)):
        advice = "; --skip-unfit leaves such items out" if len(vectors) else ""
        raise raam.CapacityError(f"{unfit_error(graphs, failures)}{advice}")
    for failure in failures:
        print(f"skipped {name_item(graphs, failure.item)}: {failure.reason}", file=sys.stderr)
    skipped = {failure.item for failure in failures}
    write_vectors(output, vectors, codec, [g for i, g in enumerate(graphs) if i not in skipped])
    print(f"{output}: {shared.count(len(vectors), 'vector')} of width {codec.dim:,}")


@commands.command()
def decode(
    model: shared.ModelPath,
    vectors: VectorsPath,
    output: shared.StructureOutput,
    best_guess: Annotated[
        bool, typer.Option("--best-guess", help="Also write answers that fail the check.")
    ] = False,
    format: shared.Format = None,
) -> None:
    """Write the structure that each vector holds."""
    from raam.cli.vector_files import read_vectors

    format = format_of(output, format)
    check_output(output, model, vectors)
    codec = open_model(model, "codec")
    rows, _ = read_vectors(vectors, codec)
    if not len(rows):
        raise raam.InputError(f"{vectors}: holds no vector")
    try:
        graphs = codec.decode(rows, strict=not best_guess)
    except raam.DecodeError as error:
        raise raam.DecodeError(f"{vectors}: {error}") from error
    shared.write_structures(graphs, output, format)


@commands.command()
def evaluate(
    model: shared.ModelPath,
    files: shared.Files,
    as_json: shared.AsJson = False,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Also write a page with plots.")
    ] = None,
    format: shared.Format = None,
    encoding: shared.Encoding = DEFAULT_ENCODING,
    keep: shared.Keep = None,
) -> None:
    """Count the structures that come back exactly, are refused, or come back wrong."""
    from raam.codecs.base import name_item

    if report:
        check_output(report, model, *files)
    codec = open_model(model, "codec")
    graphs = read_files(files, format, encoding, keep)
    result = codec.evaluate(graphs)
    if report:
        from raam.plots.report import write_report

        write_report(report, codec, graphs, result)
    facts = {key: getattr(result, key) for key in ("count", "exact", "refused", "wrong", "dim")}
    shared.print_facts(facts, as_json)
    for failure in () if as_json else result.failures[:_LISTED_FAILURES]:
        print(f"{name_item(graphs, failure.item)}: {failure.reason}")


@commands.command()
def search(
    model: shared.ModelPath,
    vectors: VectorsPath,
    query_file: Annotated[str, typer.Argument(help="The structures to look for.")],
    top: Annotated[int, typer.Option("--top", "-k", min=1, help="Neighbours to list.")] = 5,
    as_json: shared.AsJson = False,
    format: shared.Format = None,
    encoding: shared.Encoding = DEFAULT_ENCODING,
    keep: shared.Keep = None,
) -> None:
    """List the stored structures nearest to each query, with their file and line."""
    from raam.cli.vector_files import read_vectors

    codec = open_model(model, "codec")
    stored, origins = read_vectors(vectors, codec)
    queries = read_files([query_file], format, encoding, keep)
    results = []
    for query, rows, distances in zip(queries, *codec.search(stored, queries, top), strict=True):
        found = [
            {"row": row, "distance": distance, "file": origins[row][0], "line": origins[row][1]}
            for row, distance in zip(rows.tolist(), distances.tolist(), strict=True)
        ]
        results.append({"query": query.place, "neighbours": found})
        if not as_json:
            print(query.place)
            for near in found:
                place = describe_place(near["file"], near["line"])
                print(f"  {near['distance']:7.3f}  row {near['row']}  {place}".rstrip())
    if as_json:
        print(json.dumps(results))
