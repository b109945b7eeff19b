"""`raam reproduce`: the papers' experiments, with published and measured figures side by side."""

import json
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from raam.cli.shared import AsJson
from raam.errors import InputError
from raam.papers import DEFAULT_SEEDS, PAPERS, Row, find_experiments, write_pictures

commands = typer.Typer()
_MOST_SEEDS = 1000


@commands.command()
def reproduce(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME...]",
            help=f"Papers ({', '.join(PAPERS)}) or experiments; by default all.",
        ),
    ] = None,
    as_json: AsJson = False,
    seeds: Annotated[
        int, typer.Option(min=1, max=_MOST_SEEDS, help="How many seeds to run.")
    ] = DEFAULT_SEEDS,
    pictures: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where to write the pictures.")
    ] = Path("raam-reproduce-pictures"),
    jobs: Annotated[
        int | None, typer.Option(min=1, help="How many processes to run; by default one a core.")
    ] = None,
) -> None:
    """Run the papers' experiments, and print published and measured figures side by side."""
    from raam.papers.workers import Run, run_side_by_side

    experiments = find_experiments(names or ())
    if pictures.exists() and not pictures.is_dir():
        raise InputError(f"{pictures}: is a file; give --pictures a folder")
    pictures.mkdir(parents=True, exist_ok=True)
    reports = []

    def report(run: Run) -> None:
        experiment, result, seconds = run
        paths = write_pictures(experiment, result, pictures)
        reports.append(
            {
                "name": experiment.name,
                "title": experiment.title,
                "note": experiment.note,
                "rows": [asdict(row) for row in result.rows],
                "pictures": [str(path) for path in paths],
                "seconds": round(seconds, 1),
            }
        )
        if not as_json:
            print(f"{experiment.name}: {experiment.title}")
            lines = textwrap.wrap(experiment.note, 96) + _table(result.rows)
            lines += [f"picture: {path}" for path in paths]
            print(*(f"  {line}" for line in lines), "", sep="\n", flush=True)

    run_side_by_side(experiments, seeds, report, jobs)
    if as_json:
        print(json.dumps({"seeds": list(range(seeds)), "experiments": reports}))
    print(f"the pictures are in {pictures}", file=sys.stderr)


def _table(rows: Sequence[Row]) -> list[str]:
    cells = [["figure", "published", "mean", "by seed"]]
    for row in rows:
        values = [_show(value) for value in row.measured]
        cells.append([row.figure, _show(row.published), _summary(row), " ".join(values)])
    first, second, third = (max(len(line[column]) for line in cells) for column in range(3))
    return [f"{a:<{first}}  {b:>{second}}  {c:>{third}}  {d}" for a, b, c, d in cells]


def _summary(row: Row) -> str:
    """Count the yeses, or average the values and say if some seeds gave none."""
    values = [value for value in row.measured if value is not None]
    if not values:
        return "-"
    if all(isinstance(value, bool) for value in values):
        return f"{sum(values)} of {len(row.measured)}"
    missing = f" ({len(values)} of {len(row.measured)})" if None in row.measured else ""
    return _show(sum(values) / len(values)) + missing


def _show(value: float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
