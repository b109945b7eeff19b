"""The commands of predictors: train, predict and embed."""

import enum
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

import raam
from raam._util.words import counted
from raam.cli import shared, targets
from raam.cli.reading import Reader, reads_structures
from raam.cli.shared import check_output, open_model

commands = typer.Typer()
_FEW_DUPLICATES = 0.05  # of the held-out structures


class Task(enum.StrEnum):
    CLASSIFY = "classify"
    REGRESS = "regress"


@commands.command()
@reads_structures
def train(
    files: shared.Files,
    output: shared.Output,
    target_file: targets.TargetFile = None,
    target_columns: targets.TargetColumns = None,
    inner_labels: targets.InnerLabels = False,
    node_attributes: targets.NodeAttributes = None,
    task: Annotated[
        Task | None, typer.Option(help="Whether the targets are classes or numbers.")
    ] = None,
    label_vectors: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE", help="A Hugging Face model's name or folder, or a GloVe text file."
        ),
    ] = None,
    split: Annotated[
        str,
        typer.Option(
            metavar="random|scaffold|COLUMN",
            help="Hold out single items, whole scaffolds, or whole values of a column.",
        ),
    ] = "random",
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Predict as if all classes were equally frequent.")
    ] = False,
    unordered: Annotated[
        bool, typer.Option("--unordered", help="Ignore the order of each node's edges.")
    ] = False,
    dim: Annotated[int | None, typer.Option(min=1, help="The width of the network.")] = None,
    report: shared.Report = None,
    as_json: shared.AsJson = False,
    seed: shared.Seed = 0,
    max_seconds: shared.MaxSeconds = None,
    device: shared.Device = None,
    checkpoint: shared.Checkpoint = None,
    *,
    reader: Reader,
) -> None:
    """Learn to predict a class or a number from a structure, or one for each node."""
    from raam.jobs.targets import attribute_column, common_task, inner_label_task

    sources = target_file, target_columns, inner_labels, node_attributes
    targets.check_one_source(*sources, required=True)
    inputs = [*files, *filter(None, [target_file, label_vectors])]
    check_output(output, *inputs, kind="a model")
    if report:
        check_output(report, *inputs, kind="text")
    if checkpoint:
        check_output(checkpoint, *inputs)
    written = [Path(path).resolve() for path in (output, report, checkpoint) if path]
    if len(set(written)) < len(written):
        raise raam.InputError("the model, the report and the checkpoint each need their own file")
    graphs, columns = targets.read_with_targets(reader, files, target_file, target_columns)
    judged = columns or [attribute_column(graphs, name) for name in node_attributes or ()]
    kind: Any = task or (inner_label_task(graphs) if inner_labels else common_task(judged))
    y = {column.name: column.values(kind) for column in columns} or None
    if balanced and kind != Task.CLASSIFY:
        raise typer.BadParameter("it is for classes, not numbers", param_hint="--balanced")
    model = shared.new_model(
        "predictor",
        "classifier" if kind == Task.CLASSIFY else "regressor",
        dim=dim,
        node_targets=node_attributes or inner_labels,
        label_vectors=label_vectors,
        ordered=not unordered,
        class_weight="balanced" if balanced else None,
        seed=seed,
        max_seconds=max_seconds,
        device=device,
        checkpoint=checkpoint,
    )
    model.fit(graphs, y, groups=_groups(graphs, split)).save(output)
    if report:
        from raam.plots.prediction_report import write_training_report

        write_training_report(report, model, graphs, y)
    if model.held_out_ and split == "random":
        _note_duplicates(graphs, set(model.held_out_.items.tolist()), reader.column)
    if as_json:
        print(json.dumps(model.describe()))
    else:
        _report_training(model, graphs, y, output)


def _groups(graphs: list[raam.Graph], split: str) -> list[str] | None:
    from raam.jobs.targets import table_column

    if split != "scaffold":
        return None if split == "random" else table_column(graphs, split).texts
    if not all(graph.meta.get("molecule") for graph in graphs):
        raise raam.InputError("--split scaffold is for molecules; for other data, name a column")
    from raam.integrations.rdkit import scaffold_of

    return [scaffold_of(graph) for graph in graphs]


def _note_duplicates(graphs: list[raam.Graph], held_out: set[int], column: str | None) -> None:
    times = Counter(graphs)
    repeated = sum(times[graphs[item]] > 1 for item in held_out)
    if repeated > _FEW_DUPLICATES * len(held_out):
        remedy = f"--split {column!r} keeps them together" if column else "see `raam duplicates`"
        print(
            f"raam: {repeated:,} of the {len(held_out):,} held-out structures have copies in the "
            f"input, so new structures may score lower; {remedy}",
            file=sys.stderr,
        )


def _report_training(model: Any, graphs: list[raam.Graph], y: Any, output: Path) -> None:
    facts, name = model.describe(), type(model).__name__
    shared.report(output, f"a {name}, trained on {counted(facts['examples'], 'structure')}")
    targets.print_targets(model, graphs, y)
    if not facts["held_out"]:
        print("too few examples to hold any out, so there is no score", file=sys.stderr)
        return
    per_node = isinstance(facts["node_targets"], list)
    targets.print_scores(facts["held_out"], f"held-out {'nodes' if per_node else 'structures'}")


@commands.command()
@reads_structures
def predict(
    model: shared.ModelPath,
    files: shared.Files,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="OUT.csv", help="Where to write; - prints.")
    ],
    nodes: Annotated[bool, typer.Option("--nodes", help="Write a row for each node.")] = False,
    *,
    reader: Reader,
) -> None:
    """Write a table of predictions, in the input's order and beside each row's other cells."""
    from raam.jobs import predict_to_file

    check_output(output, model, *files, kind="text")
    path = "/dev/stdout" if output == "-" else output
    rows = predict_to_file(open_model(model, "predictor"), reader.corpus(*files), path, nodes=nodes)
    if output != "-":
        shared.report(output, f"{counted(rows, 'prediction')} written")


@commands.command()
@reads_structures
def embed(
    model: shared.ModelPath, files: shared.Files, output: shared.Output, *, reader: Reader
) -> None:
    """Write a predictor's or a codec's vectors for comparing structures. They do not decode."""
    from raam.jobs import embed_to_file

    shared.check_vector_output(output, model, *files)
    embedder = open_model(model, "predictor", "codec")
    rows, width = embed_to_file(embedder, reader.corpus(*files), output)
    shared.report(output, f"{counted(rows, 'vector')} of width {width:,}")
