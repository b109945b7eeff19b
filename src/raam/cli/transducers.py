"""The commands of transducers: learn and apply."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import raam
from raam.cli import shared
from raam.cli.shared import DEFAULT_ENCODING, check_output, count, open_model, read_files
from raam.formats import format_of
from raam.registry import names_in

commands = typer.Typer()
_UNSURE, _LISTED = 0.5, 5


@commands.command()
def learn(
    sources: Annotated[str, typer.Argument(metavar="SOURCES", help="A file of structures.")],
    targets: Annotated[str, typer.Argument(metavar="TARGETS", help="What each should become.")],
    output: shared.Output,
    model: Annotated[
        str, typer.Option(help=f"One of {', '.join(names_in('transducer'))}.")
    ] = "subtree",
    dim: Annotated[int | None, typer.Option(min=1, help="The codes' width.")] = None,
    seed: shared.Seed = 0,
    max_seconds: shared.MaxSeconds = None,
    device: shared.Device = None,
    format: shared.Format = None,
    target_format: Annotated[
        str | None, typer.Option(help="The targets' format, if it is not the sources'.")
    ] = None,
    encoding: shared.Encoding = DEFAULT_ENCODING,
    keep: shared.Keep = None,
) -> None:
    """Learn to turn each source into the target at the same place."""
    transducer = shared.new_model(
        "transducer", model, dim=dim, seed=seed, max_seconds=max_seconds, device=device
    )
    check_output(output, sources, targets)
    first = read_files([sources], format, encoding, keep)
    second = read_files([targets], target_format or _format_for(targets, format), encoding, keep)
    _check_paired(first, second, sources, targets)
    share = transducer.fit(first, second).exact_share
    transducer.save(output)
    print(f"{output}: learned from {count(len(first), 'pair')}, {_percent(share)} of them exactly")
    if share < 0.9:
        _warn("many training pairs come out wrong; try more pairs, --max-seconds or --model")


@commands.command()
def apply(
    model: shared.ModelPath,
    files: shared.Files,
    output: shared.StructureOutput,
    reverse: Annotated[
        bool, typer.Option("--reverse", help="Turn targets into sources (a dual model).")
    ] = False,
    confidence: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also write each output's confidence, one a line."),
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Write nothing if an output is less sure.")
    ] = 0,
    targets: Annotated[
        str | None, typer.Option(metavar="FILE", help="The right answers: report the exact share.")
    ] = None,
    format: shared.Format = None,
    to: Annotated[
        str | None, typer.Option(help="The output's format, if its extension does not say.")
    ] = None,
    encoding: shared.Encoding = DEFAULT_ENCODING,
    keep: shared.Keep = None,
) -> None:
    """Write the model's best guess for each structure, and name the guesses that are unsure."""
    from raam.codecs.base import name_item
    from raam.files import replacing
    from raam.transducers.base import share_equal

    written = _output_format(output, to, files[0], format)
    inputs = [model, *files, *filter(None, [targets])]
    check_output(output, *inputs)
    if confidence:
        check_output(confidence, *inputs)
        if Path(confidence).resolve() == Path(output).resolve():
            raise raam.InputError(f"{output}: cannot hold both the outputs and their confidence")
    transducer = open_model(model, "transducer")
    if reverse and not hasattr(transducer, "reversed"):
        raise raam.InputError(f"{model}: goes one way only; for both, learn with --model dual")
    graphs = read_files(files, format, encoding, keep)
    if targets:
        answers = read_files([targets], _format_for(targets, written), encoding, keep)
        _check_paired(graphs, answers, ", ".join(files), targets)
    direction = transducer.reversed() if reverse else transducer
    guesses, scores = direction.predict_with_confidence(graphs)

    def name_those_under(bar: float) -> str:
        items = (scores < bar).nonzero()[0].tolist()
        names = [f"{name_item(graphs, item)} at {scores[item]:.2f}" for item in items[:_LISTED]]
        listed = "; ".join(names) + ("; ..." if len(items) > _LISTED else "")
        return f"confidence is under {bar:g} for {len(items):,} of {len(graphs):,}: {listed}"

    if (scores < min_confidence).any():
        raise raam.InputError(f"nothing written, as {name_those_under(min_confidence)}")
    shared.write_structures(guesses, output, written)
    if confidence:
        with replacing(confidence) as stream:
            stream.write("".join(f"{score:.4f}\n" for score in scores).encode())
    if targets:
        report = f"{_percent(share_equal(guesses, answers))} of the outputs are exact"
        print(report, file=sys.stderr if output == "-" else sys.stdout)
    if (scores < _UNSURE).any():
        _warn(name_those_under(_UNSURE))


def _format_for(path: str, fallback: str | None) -> str | None:
    """Return the format that a file's extension names, or else the other side's."""
    try:
        return format_of(path, None)
    except raam.RaamError:
        return fallback


def _output_format(output: str, to: str | None, first_input: str, format: str | None) -> str:
    """Return the format asked for, or the extension's, or else the input's."""
    if to:
        return format_of(output, to)
    return _format_for(output, None) or format_of(first_input, format)


def _check_paired(first: list[raam.Graph], second: list[raam.Graph], one: str, other: str) -> None:
    if len(first) != len(second):
        raise raam.InputError(
            f"{one} has {count(len(first), 'source')} and {other} has "
            f"{count(len(second), 'target')}; give one target for each source, in the same order"
        )


def _percent(share: float) -> str:
    """Round down, so that 100% means all."""
    return f"{int(share * 1000 + 1e-9) / 10:g}%"


def _warn(message: str) -> None:
    print(f"raam: warning: {message}", file=sys.stderr)
