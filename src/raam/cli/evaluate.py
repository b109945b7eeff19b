"""`raam evaluate`, for codecs and for predictors."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import raam
from raam.cli import shared, targets
from raam.cli.reading import Reader, reads_structures
from raam.formats.table import position_of
from raam.model.registry import MODELS

commands = typer.Typer()
_LISTED_FAILURES = 10


@commands.command()
@reads_structures
def evaluate(
    model: shared.ModelPath,
    files: shared.Files,
    target_file: targets.TargetFile = None,
    target_columns: targets.TargetColumns = None,
    inner_labels: targets.InnerLabels = False,
    node_attributes: targets.NodeAttributes = None,
    dtype: Annotated[
        str, typer.Option(metavar=shared.DTYPE_NAMES, help="Round a codec's vectors to this type.")
    ] = "float32",
    as_json: shared.AsJson = False,
    report: shared.Report = None,
    *,
    reader: Reader,
) -> None:
    """Score a predictor, or count the structures that come back exactly from a codec.

    A predictor's targets are by default where they were in training.
    """
    sources = target_file, target_columns, inner_labels, node_attributes
    targets.check_one_source(*sources, required=False)
    if report:
        shared.check_output(report, model, *files, *filter(None, [target_file]), kind="text")
    opened = shared.open_model(model, "codec", "predictor")
    if MODELS[opened.name].family == "codec":
        if any(sources):
            raise raam.InputError(f"{model}: holds a codec, which has no targets")
        return _evaluate_codec(opened, reader.corpus(*files), dtype, as_json, report)

    if dtype != "float32":
        raise typer.BadParameter("it is for a codec, not a predictor", param_hint="--dtype")
    own = opened.describe()["node_targets"]
    if (node_attributes or inner_labels or own) != own:
        raise raam.InputError(f"{model}: was not trained on those node targets")
    names = target_columns or (None if own else opened.target_names_)
    graphs, columns = targets.read_with_targets(reader, files, target_file, names)
    task: Any = "classify" if hasattr(opened, "predict_proba") else "regress"
    y = _matched({column.name: column.values(task) for column in columns}, opened.target_names_)
    scores = opened.evaluate(graphs, y)
    if task == "classify":
        targets.note_unknown_classes(opened, graphs, y)
    if report:
        from raam.plots.prediction_report import write_prediction_report

        write_prediction_report(report, opened, graphs, y, scores)
    if as_json:
        print(json.dumps(scores))
    else:
        targets.print_scores(scores, "nodes" if isinstance(own, list) and not y else "structures")


def _matched(given: dict[str, list[Any]], names: list[str]) -> dict[str, list[Any]] | None:
    """Return `y` for a model with these targets. One that is not given is missing throughout."""
    if not given or len(given) == len(names) == 1:
        return given or None
    y = dict.fromkeys(names, [None] * len(next(iter(given.values()))))
    for name, column in given.items():
        if (position := position_of(name, names)) is None:
            listed = ", ".join(map(repr, names))
            raise raam.InputError(f"the model has no target {name!r}; it predicts {listed}")
        y[names[position]] = column
    return y


def _evaluate_codec(
    codec: Any, corpus: raam.Corpus, dtype: str, as_json: bool, report: Path | None
) -> None:
    graphs = list(corpus) if report else []
    result = codec.evaluate(graphs or corpus, dtype=dtype)
    if report:
        from raam.plots.report import write_report

        write_report(report, codec, graphs, result)
    facts = {key: getattr(result, key) for key in ("count", "exact", "refused", "wrong", "dim")}
    shared.print_facts(facts, as_json)
    for failure in () if as_json else result.failures[:_LISTED_FAILURES]:
        print(f"{failure.name}: {failure.reason}")
