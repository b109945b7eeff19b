"""The options that say where the targets are, and the scores that come of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import raam
from raam.cli.reading import Reader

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
    return graphs, [table_column(graphs, name) for name in names or ()]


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
