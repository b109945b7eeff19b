"""The commands of codecs: fit, encode, decode, evaluate and search."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from raam.cli import shared
from raam.cli.shared import DEFAULT_ENCODING, check_output, corpus_of, open_model, read_files
from raam.errors import InputError, describe_place
from raam.formats import format_of
from raam.registry import names_in
from raam.words import counted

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
    checkpoint: Annotated[
        str | None, typer.Option(metavar="PATH", help="Save training here, and resume from it.")
    ] = None,
    format: shared.Format = None,
    encoding: shared.Encoding = DEFAULT_ENCODING,
    keep: shared.Keep = None,
) -> None:
    """Fit a codec that gives back every structure in the files."""
    training = {"max_seconds": max_seconds, "device": device, "checkpoint": checkpoint}
    codec = shared.new_model("codec", model, dim=dim, noise=noise, seed=seed, **training)
    check_output(output, *files)
    codec.fit(corpus_of(files, format, encoding, keep)).save(output)
    facts, outcome = codec.describe(), "every structure comes back"
    if "exact_share" in facts:
        outcome = (
            f"{facts['exact_share']:.2%} of the {facts['checked']:,} checked come back exactly"
        )
    print(f"{output}: width {codec.dim:,}; {outcome}")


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
    from raam.codecs.outcomes import Failure
    from raam.jobs import encode_to_file
    from raam.vector_files import note_path

    def report(failure: Failure) -> None:
        print(f"skipped {failure.name}: {failure.reason}", file=sys.stderr)

    check_output(output, model, *files)
    check_output(note_path(output), model, *(file for file in files if not Path(file).is_dir()))
    if output.suffix.lower() not in (".npy", ""):
        raise InputError(f"{output}: vectors are written in NumPy's format; end the name in .npy")
    codec, corpus = open_model(model, "codec"), corpus_of(files, format, encoding, keep)
    rows = encode_to_file(codec, corpus, output, on_unfit=report if skip_unfit else None)
    print(f"{output}: {counted(rows, 'vector')} of width {codec.dim:,}")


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
    from raam.jobs import decode_to_file

    format = format_of(output, format)
    check_output(output, model, vectors)
    rows = decode_to_file(
        open_model(model, "codec"), vectors, output, format, strict=not best_guess
    )
    shared.report_written(rows, output)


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
    if report:
        check_output(report, model, *files)
    codec = open_model(model, "codec")
    corpus = corpus_of(files, format, encoding, keep)
    graphs = list(corpus) if report else []
    result = codec.evaluate(graphs or corpus)
    if report:
        from raam.plots.report import write_report

        write_report(report, codec, graphs, result)
    facts = {key: getattr(result, key) for key in ("count", "exact", "refused", "wrong", "dim")}
    shared.print_facts(facts, as_json)
    for failure in () if as_json else result.failures[:_LISTED_FAILURES]:
        print(f"{failure.name}: {failure.reason}")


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
    from raam.vector_files import VectorFile

    codec = open_model(model, "codec")
    file = VectorFile(vectors, codec)
    stored, origins = file.mapped(), file.origins()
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
