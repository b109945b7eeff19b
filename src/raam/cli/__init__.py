"""The `raam` command. Each command imports what it needs when it runs, so help is quick."""

import io
import os
import sys
from typing import Annotated

import typer

import raam
from raam.cli import (
    codecs,
    evaluate,
    memories,
    predictors,
    reproduce,
    search,
    shared,
    show,
    structures,
    transducers,
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    codecs,
    predictors,
    evaluate,
    search,
    memories,
    transducers,
    structures,
    show,
    reproduce,
):
    app.add_typer(module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"raam {raam.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn trees and graphs into vectors and back, or store them in a network's weights."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command, then exit with 0 if done, 1 if refused and 2 for wrong usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a label's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            shared.check_no_wildcard_output(sys.argv[1:] if arguments is None else arguments)
            app(arguments, prog_name="raam")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit flushes again
        sys.exit(1)
    except raam.RaamError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _refuse("out of memory; try fewer or smaller structures")


def _refuse(reason: str) -> None:
    print("raam:", " ".join(reason.splitlines()), file=sys.stderr)
    sys.exit(1)
