"""A predictor's scores, charts and worst cases as one self-contained web page."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from raam._util.files import PathLike
from raam._util.words import counted
from raam.graph import Graph
from raam.integrations import as_graphs
from raam.plots import page
from raam.plots.charts import gist
from raam.plots.picture import Picture
from raam.plots.predictions import (
    draw_confusion,
    draw_learning_curve,
    draw_predicted_against_true,
    draw_predictions,
)
from raam.plots.structures import draw
from raam.plots.text import visible
from raam.predictors.base import HeldOut, true_values
from raam.predictors.columns import Columns

_WORST = 8
_TWO_MODELS = (
    "<p>Each example is judged by a network that did not learn from it. The drawings of the worst "
    "cases are coloured by the whole model, which may have, and so can be right.</p>"
)


class _Case(NamedTuple):
    item: int
    node: int | None
    truth: Any
    predicted: Any
    error: float


def write_prediction_report(
    path: PathLike, model: Any, graphs: Any, y: Any = None, scores: Mapping[str, Any] | None = None
) -> None:
    """Write a page on `model.evaluate(graphs, y)`, whose `scores` you may have already."""
    batch = as_graphs(graphs)
    scores = scores or model.evaluate(batch, y)
    title = f"{type(model).__name__} on {counted(len(batch), 'structure')}"
    truths = true_values(model, batch, y)
    cases = _cases(model, truths, *_answers(model, batch, truths.per_node))
    page.write_page(path, title, _sections(model, batch, scores, cases))


def write_training_report(path: PathLike, model: Any, graphs: list[Graph], y: Any) -> None:
    """Write the same page for the examples that `model.fit(graphs, y)` has just held out."""
    title = f"{type(model).__name__} trained on {counted(len(graphs), 'structure')}"
    cases = _cases(model, true_values(model, graphs, y), model.held_out_) if model.held_out_ else []
    scores = model.describe()["held_out"]
    page.write_page(path, title, _sections(model, graphs, scores, cases, held_out=True))


def _answers(model: Any, graphs: list[Graph], per_node: bool) -> tuple[HeldOut, np.ndarray | None]:
    """Return the predictions and, for classes, their probabilities of shape (rows, targets)."""
    items, nodes = np.arange(len(graphs)), None
    if per_node:
        items = items.repeat([len(graph) for graph in graphs])
        nodes = np.concatenate([np.arange(len(graph)) for graph in graphs])
    predicted = np.concatenate(model.predict_nodes(graphs)) if per_node else model.predict(graphs)
    if not hasattr(model, "predict_proba"):
        return HeldOut(items, predicted, nodes), None
    parts = model.predict_proba_nodes(graphs) if per_node else [model.predict_proba(graphs)]
    lists = (part if isinstance(part, list) else [part] for part in parts)
    sureness = np.concatenate([np.stack([each.max(1) for each in part], 1) for part in lists])
    return HeldOut(items, predicted, nodes), sureness


def _cases(
    model: Any, truths: Columns, answers: HeldOut, sureness: np.ndarray | None = None
) -> list[list[_Case]]:
    """Return for each target the items or nodes that have it, and that its score is about."""
    items, predicted, nodes = answers
    rows = items if nodes is None else np.cumsum([0, *map(len, truths.graphs)])[items] + nodes
    classifies, found = hasattr(model, "predict_proba"), []
    for target, column in enumerate(truths.cells.values()):
        cases = []
        for n, guess in enumerate(predicted.reshape(len(rows), -1)[:, target].tolist()):
            if (truth := column[rows[n]]) is not None:
                sure = 1 if sureness is None else sureness[n, target]
                error = sure * (truth != guess) if classifies else abs(truth - guess)
                node = None if nodes is None else int(nodes[n])
                cases.append(_Case(int(items[n]), node, truth, guess, error))
        if model.describe()["node_targets"] is True:
            cases = [case._replace(node=None) for case in cases if not case.node] or cases
        found.append(cases)
    return found


def _sections(
    model: Any,
    graphs: list[Graph],
    scores: Mapping[str, Any] | None,
    cases: list[list[_Case]],
    held_out: bool = False,
) -> Iterator[str]:
    if scores:
        rows = [
            (name, measures["count"], key.replace("_", " "), f"{measures[key]:.4g}", f"{plain:.4g}")
            for name, measures in scores["targets"].items()
            for key, plain in measures["baseline"].items()
        ]
        yield "<h2>Held-out scores</h2>" if held_out else "<h2>Scores</h2>"
        yield page.table("scores", ["Target", "Examples", "Measure", "Model", "Baseline"], rows, 5)
        yield "<p>The baseline always predicts the commonest class, or the mean, of training.</p>"
        if held_out:
            yield _TWO_MODELS
    yield "<h2>Learning curve</h2>"
    yield page.image(draw_learning_curve(model), "The losses and the held-out score in training")
    for target, (name, own) in enumerate(zip(model.target_names_, cases, strict=False)):
        if own:
            yield from _errors(model, graphs, target, page.text(name), own)
    yield from page.model_section({k: v for k, v in model.describe().items() if k != "held_out"})


def _errors(
    model: Any, graphs: list[Graph], target: int, name: str, cases: list[_Case]
) -> Iterator[str]:
    truth, predicted = [case.truth for case in cases], [case.predicted for case in cases]
    if hasattr(model, "predict_proba"):
        yield f"<h2>Confusion matrix: {name}</h2>"
        yield page.image(draw_confusion(truth, predicted), "True classes against predicted ones")
    else:
        yield f"<h2>Predicted against true: {name}</h2>"
        yield page.image(draw_predicted_against_true(truth, predicted), "Predicted against true")
    worst = sorted(cases, key=lambda case: (-case.error, len(graphs[case.item])))[:_WORST]
    yield f"<h2>The worst cases: {name}</h2>"
    drawn = (_drawn(model, graphs[case.item], target, case) for case in worst if case.error)
    yield from page.drawings(drawn) if worst[0].error else ["<p>None is wrong.</p>"]


def _drawn(model: Any, graph: Graph, target: int, case: _Case) -> tuple[str, Picture]:
    cells = graph.meta.get("cells", {})
    what = cells.get(graph.meta.get("column")) or cells.get("name") or gist(graph)
    node = "" if case.node is None else f", node {graph.labels[case.node]!r}"
    true, guess = (f"{x:.4g}" if isinstance(x, float) else x for x in (case.truth, case.predicted))
    summary = f"{graph.place or f'Item {case.item}'}{node}: {true}, predicted as {guess}"
    if max(len(graph), len(graph.targets)) > page.MAX_DRAWN_NODES:
        picture = draw(graph, first=40)
    elif graph.directed or case.node is not None:
        picture = draw_predictions(model, graph, target=target)
    else:
        picture = draw(graph)
    return f"{summary} ({visible(what, 80)})", picture
