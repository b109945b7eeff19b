"""The options that say where the targets are, and the scores that come of them."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import raam
from raam._util.words import counted
from raam.cli.reading import Reader
from raam.formats.syntax import quoted

if TYPE_CHECKING:
    from raam.jobs.targets import Column

TargetFile = Annotated[
    Path | None, typer.Option("--targets", metavar="FILE", help="The targets, a line an item.")
]
TargetColumns = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="COLUMN", help="A column beside the structures; repeatable."),
]
InnerLabels = Annotated[
    bool, typer.Option("--node-targets", help="Each inner node's label is its target.")
]
NodeAttributes = Annotated[
    list[str] | None,
    typer.Option(
        "--node-attribute", metavar="NAME", help="Each node's target is this attribute; repeatable."
    ),
]
_MEASURES = {"r2": "R²", "rmse": "RMSE", "mae": "MAE", "roc_auc": "ROC AUC"}
_LISTED_CLASSES = 10


def check_one_source(*sources: Any, required: bool) -> None:
    """Refuse more than one of the four options and, if one is `required`, none."""
    if not required <= sum(map(bool, sources)) <= 1:
        raise typer.BadParameter(
            "give one of --targets FILE, --target COLUMN, --node-targets and --node-attribute NAME"
        )


def read_with_targets(
    reader: Reader, files: Sequence[str], path: Path | None, names: Sequence[str] | None
) -> tuple[list[raam.Graph], list["Column"]]:
    """Return the structures, and the targets from a file or from the columns of these names."""
    from raam.jobs.targets import file_column, table_column

    corpus = reader.corpus(*files)
    graphs = list(corpus)
    if path:
        return graphs, [file_column(path, len(graphs), corpus.skipped, reader.encoding)]
    columns = [table_column(graphs, name) for name in names or ()]
    if both := {column.name for column in columns} & {g.meta.get("column") for g in graphs}:
        raise raam.InputError(
            f"the column {both.pop()!r} holds the structures; name another as the target"
        )
    return graphs, columns


def print_targets(model: Any, graphs: list[raam.Graph], y: Any) -> None:
    """Print what the targets were taken for, so that a stray class or lost rows are seen."""
    from raam.predictors.base import true_values

    truths = true_values(model, graphs, y)
    for name, column in truths.cells.items():
        seen = Counter(column)
        missing = seen.pop(None, 0)
        if hasattr(model, "predict_proba"):
            sizes = [f"{quoted(kind)} ({count:,})" for kind, count in seen.most_common()]
            if len(sizes) > _LISTED_CLASSES:  # a slip is among the rarest
                sizes[_LISTED_CLASSES // 2 : -_LISTED_CLASSES // 2] = ["..."]
            found = f"{len(seen):,} classes: {', '.join(sizes)}"
        else:
            found = f"numbers from {min(seen):.10g} to {max(seen):.10g}"
        gaps = f"; it is missing for {counted(missing, 'structure')}"
        print(f"{name} has {found}{gaps if missing and not truths.per_node else ''}")


def note_unknown_classes(model: Any, graphs: list[raam.Graph], y: Any) -> None:
    """Say if there are classes that a classifier cannot answer with, as after a new spelling."""
    from raam.predictors.base import true_values

    truths = true_values(model, graphs, y)
    lists = model.classes_ if len(truths.cells) > 1 else [model.classes_]
    for (name, column), classes in zip(truths.cells.items(), lists, strict=True):
        known = {None, *classes.tolist()}
        if rows := [row for row, value in enumerate(column) if value not in known]:
            print(
                f"raam: {truths.place(rows[0])}: {quoted(column[rows[0]])} was no class of "
                f"{quoted(name)} in training; such targets ({len(rows):,}) count as wrong",
                file=sys.stderr,
            )


def print_scores(scores: Mapping[str, Any], examples: str) -> None:
    """Print each target's measures from `Predictor.evaluate` beside the trivial baseline's."""
    trivial = "the commonest class" if scores["measure"] == "accuracy" else "the mean"
    parts = [(examples, scores)]
    if nodes := scores.get("nodes"):
        # The counts are equal if no root has a target, or only roots have.
        parts = parts * (nodes["count"] != scores["count"]) + [(f"nodes of the {examples}", nodes)]
    for things, part in parts:
        for name, measures in part["targets"].items():
            print(f"{name}, on {measures['count']:,} {things}:")
            for key, baseline in measures["baseline"].items():
                title = _MEASURES.get(key, key.replace("_", " "))
                print(f"  {title:<18}{measures[key]:>10.4g}   ({trivial}: {baseline:.4g})")
