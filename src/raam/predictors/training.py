"""One training run of a predictor's networks.

The networks step side by side, each without its own fold of the examples, and their held-out
losses together decide when to stop.
"""

import dataclasses
import math
import time
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from raam.model.storage import checksum
from raam.neural.averaged_run import AveragedRun
from raam.neural.distributed import Team
from raam.neural.training import Measures
from raam.predictors.batch import Batch, spans
from raam.predictors.encoder import RecursiveEncoder
from raam.predictors.features import Features
from raam.predictors.layers import dropout
from raam.predictors.lessons import Lessons
from raam.predictors.stepping import Stepper
from raam.predictors.targets import Targets

_ROUND_STEPS = 24, 200
_AVERAGE_EVERY, _AVERAGE_SPEED = 4, 8
_PATIENCE, _LATE_START = 100, 400  # steps
_GROWTH = 1.4  # a run may take this many times the steps of its last gain
_LEAST_GAIN, _NO_LOSS = 0.002, 0.0002  # as shares of the baseline's loss
_TEMPERATURES = 1.0, 0.8, 0.6, 0.4
_ROOTS_SHARE = 0.05  # of the loss, when inner labels are the targets


class Network(nn.Module):
    """An encoder and a linear layer."""

    def __init__(self, encoder: RecursiveEncoder, width: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Parameter(torch.zeros(encoder.dim, width))
        self.bias = nn.Parameter(torch.zeros(width))

    def outputs(self, vectors: Tensor, random: np.random.Generator | None = None) -> Tensor:
        """Return the outputs for the encoder's vectors."""
        return torch.addmm(self.bias, dropout(vectors, self.encoder.dropout / 2, random), self.head)


class Examples(NamedTuple):
    """Structures, and the `values` of their targets: a row for each structure or for each node."""

    batch: Batch
    values: np.ndarray
    per_node: bool


class Answers(NamedTuple):
    """Outputs for some rows of the examples' `values`, and each one's weight in the loss."""

    rows: np.ndarray
    outputs: Tensor
    weights: Tensor


def answer(
    network: Network,
    examples: Examples,
    items: np.ndarray,
    random: np.random.Generator | None = None,
) -> Answers:
    """Run a network on these items, for the rows that have a target."""
    batch, encoder = examples.batch.take(items), network.encoder
    if not examples.per_node:
        outputs = network.outputs(encoder(batch, random), random)
        return Answers(items, outputs, outputs.new_ones(len(items)))
    rows = spans(examples.batch.starts, items)[0]
    chosen = (~np.isnan(examples.values[rows])).any(1).nonzero()[0]
    outputs = network.outputs(encoder.nodes(batch, chosen, random), random)
    weights = np.ones(len(rows))
    if encoder.reading == "subtree":
        weights[batch.tops] += _ROOTS_SHARE * len(chosen) / len(items)
    return Answers(rows[chosen], outputs, torch.from_numpy(weights[chosen]).to(outputs))


@torch.no_grad()
def held_out(networks: Any, examples: Examples, folds: list[np.ndarray]) -> Answers:
    """Return each network's answers on its fold, one after the other and on the CPU."""
    pairs = zip(networks, map(examples.batch.chunks, folds), strict=True)
    parts = [answer(network, examples, chunk) for network, chunks in pairs for chunk in chunks]
    rows, outputs, weights = zip(*parts, strict=True)
    return Answers(np.concatenate(rows), torch.cat(outputs).cpu(), torch.cat(weights).cpu())


def mean_loss(targets: Targets, values: np.ndarray, answers: Answers, outputs: Tensor) -> Tensor:
    """Return the weighted mean loss of `outputs`, which stand for the answers' rows."""
    losses = targets.losses(outputs, values[answers.rows])
    return losses @ answers.weights.to(losses) / answers.weights.sum()


def digest(features: Features, targets: Targets, examples: Examples, folds: list[Any]) -> str:
    """Return a hash of all that training sees, but for label vectors, whose rounding varies."""
    batch = examples.batch
    shape = batch.starts, batch.roots, batch.directed, batch.offsets, batch.targets
    content = batch.node_parts, batch.edge_parts, batch.parts.indices, batch.parts.data
    arrays = enumerate([*shape, *content, examples.values, *folds])
    summary = {"features": features.state(), "targets": dataclasses.asdict(targets)}
    return checksum(summary, {str(number): array for number, array in arrays})


class Run(AveragedRun[Any]):
    """Trains until the held-out loss stops falling.

    Args:
        networks: a `ModuleList` of them, on the team's device.
        examples: all that there are.
        targets: their summary.
        lessons: for each network the items to train on.
        folds: for each network the items to measure on.
        team: the processes that train together. Each takes its own batches.
        seed: for the batches and the dropout.
        rate: the learning rate's peak.
    """

    def __init__(
        self,
        networks: Any,
        examples: Examples,
        targets: Targets,
        lessons: list[np.ndarray],
        folds: list[np.ndarray],
        team: Team,
        seed: int,
        rate: float,
    ) -> None:
        super().__init__(networks.eval(), team, [networks[0].encoder.features])
        self._examples, self._targets, self._folds = examples, targets, folds
        self._seed, self._rate = seed, rate
        self._live.train()
        self._steppers = [Stepper(network, team) for network in self._live]
        self._lessons = [
            Lessons(items, examples.batch.sizes, [seed, member])
            for member, items in enumerate(lessons)
        ]
        self._pass_steps = self._lessons[0].batches / team.size

    def _is_over(self) -> bool:
        return _nothing_to_gain(self._history)

    def _rank(self, measures: Measures) -> tuple[float, ...]:
        return (-measures["validation_loss"],)

    def _tensors(self) -> dict[str, Tensor]:
        return {
            f"{member}.{name}": tensor
            for member, stepper in enumerate(self._steppers)
            for name, tensor in stepper.tensors.items()
        }

    def _round(self, deadline: float, last_step: float) -> Measures:
        first = step = self._steps
        length = np.clip(max(self._pass_steps / 2, first / 12), *_ROUND_STEPS)
        last = min(last_step, first + int(length) // _AVERAGE_EVERY * _AVERAGE_EVERY)
        losses = []
        while step == first or (step < last and not self._team.agree(time.monotonic() > deadline)):
            step += 1
            losses += [self._step(member, step) for member in range(len(self._live))]
            if not math.isfinite(self._team.agree(np.nan_to_num(sum(losses), nan=math.inf))):
                return {"loss": math.nan}
            if step % _AVERAGE_EVERY == 0 or step < _ROUND_STEPS[0]:
                share = _AVERAGE_EVERY * _AVERAGE_SPEED / (step + 2 * _AVERAGE_SPEED)
                self._move_average(min(1.0, share))
        self._follow_leader()
        measures = {"loss": float(np.mean(losses)), **self._measure()}
        measures = {name: self._team.agree(value) for name, value in measures.items()}
        return {"steps": step, "passes": step / self._pass_steps, **measures}

    def _items(self, member: int, number: int) -> np.ndarray:
        return self._lessons[member].batch((number - 1) * self._team.size + self._team.rank)

    def _step(self, member: int, number: int) -> float:
        network = self._live[member]
        random = np.random.default_rng([self._seed, member, number, 1 + self._team.rank])
        with torch.enable_grad():
            answers = answer(network, self._examples, self._items(member, number), random)
            loss = mean_loss(self._targets, self._examples.values, answers, answers.outputs)
            loss.backward()
        taken = self._steppers[member].step(number, self._rate)
        return loss.item() if taken else math.nan

    def _measure(self) -> dict[str, float]:
        """Score the averaged weights. A network that is only too sure of itself is calibrated."""
        answers = held_out(self._average, self._examples, self._folds)
        values = self._examples.values
        *losses, baseline = (
            mean_loss(self._targets, values, answers, factor * answers.outputs).item()
            for factor in (*_TEMPERATURES, 0)
        )
        scores = self._targets.evaluate(answers.outputs.numpy(), values[answers.rows])
        return {
            "validation_loss": min(losses),
            "validation_score": scores["score"],
            "baseline_loss": baseline,
            "baseline_score": scores["baseline"],
        }


def _nothing_to_gain(history: list[Measures]) -> bool:
    """Whether both losses are gone, or the held-out one has hardly fallen for a good while."""
    baseline, latest = history[0]["baseline_loss"], history[-1]
    if latest["validation_loss"] < _NO_LOSS * baseline and latest["loss"] < _LEAST_GAIN * baseline:
        return True
    least, since = baseline, 0
    for past in history:
        if past["validation_loss"] < least - _LEAST_GAIN * baseline:
            least, since = past["validation_loss"], past["steps"]
    has_learned = least < 0.95 * baseline
    return latest["steps"] >= max(
        _GROWTH * since, since + _PATIENCE, _LATE_START * (not has_learned)
    )
