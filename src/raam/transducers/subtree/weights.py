"""Turning a plan into maps: least squares on the vectors, and what confidence rests on."""

import numpy as np

from raam.transducers.subtree.drafts import Cases, Row, common_paths, is_call
from raam.transducers.subtree.forest import ABSENT
from raam.transducers.subtree.gates import Plan
from raam.transducers.subtree.maps import WHOLE, Answer, Gate, Input, Map, Outputs, Probe

_SAMPLE, _MOST_RIVALS = 128, 3
_RIDGE = 1e-3
_RIVALS_PRIOR, _OTHERS_PRIOR = 0.8, 1e-3  # variances of weights; that of the main input is 1
_RARITY = 0.25  # cases that each output needs before its map is half believed


def build(outputs: Outputs, plan: Plan, drafted: dict[int, list[Row]]) -> Gate | Map:
    """Return a plan's gates and maps, and note each map's rows in `drafted`, by its `id`."""
    if plan.probe is None:
        found = _fit_map(outputs, plan)
        drafted[id(found)] = plan.draft.rows
        return found
    branches = {answer: build(outputs, part, drafted) for answer, part in plan.branches.items()}
    default = None if plan.default is None else build(outputs, plan.default, drafted)
    return Gate(plan.probe, branches, plan.usual, default)


def wanted_by(outputs: Outputs, row: Row, targets: np.ndarray) -> np.ndarray:
    """Return what a row should give for each target; ABSENT where the shape does not fit."""
    forest = outputs.forest
    found = forest.at(targets, row.path)
    if row.arity == WHOLE:
        return found
    return np.where(forest.arity[found] == row.arity, forest.bare[found], ABSENT)


def _fit_map(outputs: Outputs, plan: Plan) -> Map:
    rows, fits = plan.draft.rows, np.isfinite(plan.draft.costs)
    reliability = plan.cases.counts[fits].sum() / (plan.cases.counts.sum() + _RARITY * len(rows))
    cases = plan.cases.where(fits) if fits.any() else plan.cases
    paths, subtrees = common_paths(outputs.forest, cases.sources)
    wanted = [wanted_by(outputs, row, cases.targets) for row in rows]
    rivals = [
        _rivals(outputs, row, column, paths, subtrees)
        for row, column in zip(rows, wanted, strict=True)
    ]
    # While fitting, a mode is taken to give what is asked of it.
    values = {row.input: column for row, column in zip(rows, wanted, strict=True)}
    for input in (input for found in rivals for input in found):
        values.setdefault(input, outputs.source_of(input, cases.sources))
    inputs = list(values)
    sample = np.unique(np.linspace(0, len(cases.sources) - 1, _SAMPLE).astype(int))
    x = outputs.forest.vectors[np.stack(list(values.values()))[:, sample]].reshape(len(inputs), -1)
    y = outputs.forest.vectors[np.stack(wanted)[:, sample]].reshape(len(rows), -1)
    gram, cross = (x @ x.T).astype(np.float64), (y @ x.T).astype(np.float64)
    weights = np.zeros((len(rows), len(inputs)), np.float32)
    for number, row in enumerate(rows):
        usable = [place for place, input in enumerate(inputs) if input.bare == row.input.bare]
        prior = dict.fromkeys(rivals[number], _RIVALS_PRIOR / max(1, len(rivals[number])))
        prior[row.input] = 1
        ridge = [_RIDGE * len(sample) / prior.get(inputs[i], _OTHERS_PRIOR) for i in usable]
        system = gram[np.ix_(usable, usable)] + np.diag(ridge)
        weights[number, usable] = np.linalg.solve(system, cross[number, usable])
    expects = _expectations(outputs, rows, cases, paths)
    return Map(inputs, [row.arity for row in rows], weights, float(reliability), expects)


def _rivals(
    outputs: Outputs,
    row: Row,
    wanted: np.ndarray,
    paths: list[tuple[int, ...]],
    subtrees: np.ndarray,
) -> list[Input]:
    """Return other inputs that explain a row as well as its own.

    Least squares shares the weight among them, so a source on which they disagree gives a blurred
    output and a lower confidence.
    """
    if is_call(row):
        return []
    found = outputs.forest.bare[subtrees] if row.input.bare else subtrees
    equal = np.flatnonzero((found == wanted).all(axis=1)).tolist()
    inputs = [Input(paths[place], row.input.bare) for place in equal]
    return [input for input in inputs if input != row.input][:_MOST_RIVALS]


def _expectations(
    outputs: Outputs, rows: list[Row], cases: Cases, paths: list[tuple[int, ...]]
) -> list[tuple[Probe, Answer]]:
    moved = {row.input.path for row in rows if row.arity == WHOLE}
    named = {row.input.path for row in rows if row.input.constant is None}
    expects = []
    for path in paths[1:]:  # the gates see to the root
        if not any(path[:length] in moved for length in range(len(path) + 1)):
            for kind in ("arity",) if path in named else ("arity", "label"):
                probe = Probe(kind, Input(path))
                numbers = outputs.ask(probe, cases.sources)
                if (numbers == numbers[0]).all():
                    expects.append((probe, outputs.answer(probe, int(numbers[0]))))
    return expects
