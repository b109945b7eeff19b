"""One training run of `DeepRAAM`."""

import math
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from raam.codecs.deep.lessons import STEP_NODES, Lessons
from raam.codecs.deep.objective import Autoencoder
from raam.neural.averaged_run import AveragedRun
from raam.neural.distributed import Team
from raam.neural.forest import Batch, Forest
from raam.neural.layers import indices
from raam.neural.optimizer import Optimizer
from raam.neural.training import Measures

_WARM_UP, _SLOW_DOWN = 20, 600  # steps
_ROUND_STEPS = 20, 100  # between measurements: few at first, so that a small set ends soon
_PATIENCE = 1000  # steps
_REFOCUS = 10  # steps
_WATCHED_NODES, _REST_NODES = 20_000, 150_000
_SWAPPING = 0.6
_BACKWARD_COST = 3  # a training step's time, relative to scoring the same nodes


class Run(AveragedRun[Autoencoder]):
    """Trains until the trees come back exactly, or no longer come back better.

    Args:
        network: on the team's device.
        forest: the distinct structures.
        held: a mask of those to validate on.
        plain: a mask of those that are plain trees.
        team: the processes that train together. Each draws its own batches.
        seed: for the batches and the noise.
        rate: the learning rate's peak.
    """

    def __init__(
        self,
        network: Autoencoder,
        forest: Forest,
        held: np.ndarray,
        plain: np.ndarray,
        team: Team,
        seed: int,
        rate: float,
    ) -> None:
        super().__init__(network, team)
        self._seed, self._rate = seed, rate
        self._parallel = team.parallel(self._live)
        self._optimizer = Optimizer(self._live.named_parameters())
        self._lessons = lessons = Lessons(forest, ~held, plain)
        self._validation = forest.batch(held.nonzero()[0])
        order = np.random.default_rng(seed).permutation(len(lessons.nodes))
        trees, subtrees = order[order < lessons.whole], order[order >= lessons.whole]
        watched = lessons.first(trees, _WATCHED_NODES)
        rest = lessons.first(trees[len(watched) :], _REST_NODES)
        rest = np.concatenate([rest, lessons.first(subtrees, _WATCHED_NODES)])
        self._trees, self._rest = (forest.subtrees(lessons.nodes[part]) for part in (watched, rest))
        self._measuring: float | None = None  # the seconds that the last measurement took
        self._late = False

    @property
    def _variational(self) -> bool:
        return self._best.beta is not None

    def _is_over(self) -> bool:
        return self._late or _nothing_to_gain(self._history, self._variational)

    def _rank(self, measures: Measures) -> tuple[float, ...]:
        exactness = () if self._variational else (measures["exact"], measures["rest"])
        return *exactness, -measures["loss"]

    def _tensors(self) -> dict[str, Tensor]:
        return self._optimizer.tensors | {"difficulty": torch.from_numpy(self._lessons.difficulty)}

    def _round(self, deadline: float, last_step: float) -> Measures:
        first = step = self._steps
        difficulty = self._lessons.difficulty.copy()
        last = min(last_step, first + int(np.clip(first // 4, *_ROUND_STEPS)))
        # New trees pay only as far as the model generalises; otherwise they crowd out the given.
        swapping = _SWAPPING * (self._history[-1]["validation"] or 0) if self._history else 0
        # Aligning the two networks' pointers slows a model that has yet to learn its trees.
        aligning = self._history[-1]["exact"] ** 2 if self._history else 0
        while step < last and not self._late:
            # A variational model must meet the trees in their true proportions.
            if (step - first) % _REFOCUS == 0 and not self._variational:
                self._lessons.refocus()
            step, start = step + 1, time.monotonic()
            if not (nodes := self._step(step, swapping, aligning)):
                return {"loss": math.nan}
            self._late = self._too_late(deadline, time.monotonic() - start, nodes)
        self._meet(difficulty)
        start = time.monotonic()
        measures = {"steps": step, **self._measure()}
        self._measuring = time.monotonic() - start
        return measures

    def _too_late(self, deadline: float, seconds: float, nodes: int) -> bool:
        """Whether one more step like the last leaves no time to measure and to check the model."""
        watched = len(self._trees.labels) + len(self._validation.labels)
        measuring = self._measuring or seconds * watched / max(nodes, STEP_NODES) / _BACKWARD_COST
        return bool(self._team.agree(time.monotonic() + seconds + 2 * measuring > deadline))

    def _meet(self, old_difficulty: np.ndarray) -> None:
        """Give all processes one state, so that the leader's checkpoint serves each of them."""
        self._follow_leader()
        difficulty = self._lessons.difficulty
        met = difficulty != old_difficulty
        sums, counts = self._team.total(np.stack([difficulty * met, met]))
        np.divide(sums, counts, out=difficulty, where=counts > 0)

    def _step(self, number: int, swapping: float, aligning: float) -> int:
        """Take one step and return its number of nodes, or 0 if the gradient is not finite."""
        random = np.random.default_rng([self._seed, number, self._team.rank])
        drawn, batch = self._lessons.draw(random, swapping)
        with torch.enable_grad():
            whole = drawn < self._lessons.whole
            losses = self._losses(self._parallel, batch, random, whole, aligning)
            (losses.sum() / len(batch.labels)).backward()
        if not nn.utils.clip_grad_norm_(self._live.parameters(), 1.0, foreach=True).isfinite():
            return 0
        self._lessons.record(drawn, losses.detach().cpu().numpy())
        schedule = min(number / _WARM_UP, 1 / math.sqrt(1 + number / _SLOW_DOWN))
        self._optimizer.step(number, self._rate * schedule)
        self._move_average(16 / (15 + number))
        return len(batch.labels)

    def _losses(
        self,
        network: nn.Module,
        batch: Batch,
        random: np.random.Generator,
        whole: np.ndarray,
        aligning: float = 0,
    ) -> Tensor:
        like = self._live.encoder.labels
        noise = random.standard_normal((len(batch), like.shape[1]), np.float32)
        return network(batch, torch.from_numpy(noise).to(like), indices(whole, like), aligning)

    @torch.no_grad()
    def _measure(self) -> Measures:
        """Score the averaged weights on the validation set and on a sample of the training set.

        Only if all those are exact is the "rest" worth scoring: the other trees, the subtrees, and
        the same trees after one step down and up again.
        """
        parts = [batch for batch in (self._trees, self._validation) if len(batch)]
        losses, shares = zip(*map(self._score, parts), strict=True)
        if self._variational:
            random = np.random.default_rng(self._seed)
            losses = tuple(
                self._losses(self._average, batch, random, np.ones(len(batch), bool)).sum().item()
                for batch in parts
            )
        solved = self._team.agree(min(shares)) == 1
        tests = [(batch, 1) for batch in parts] + [(self._rest, 0)] * bool(len(self._rest))
        rest = min(self._score(*test)[1] for test in tests) if solved else 0
        counts = [len(batch) for batch in parts]
        measures: dict[str, Any] = {
            "loss": sum(losses) / sum(len(batch.labels) for batch in parts),
            "exact": np.average(shares, weights=counts),
            "validation": shares[1] if len(parts) > 1 else None,
            "rest": rest,
        }
        return {k: None if v is None else self._team.agree(float(v)) for k, v in measures.items()}

    def _score(self, batch: Batch, rejoined: float = 0) -> tuple[float, float]:
        """Return the total loss, and the share of trees that are sure to decode exactly."""
        losses, least = self._average.decoder.score(self._average.rejoin(batch, rejoined)[0], batch)
        return losses.sum().item(), int((least > math.log(0.5)).sum()) / len(batch)


def _nothing_to_gain(history: list[Measures], variational: bool) -> bool:
    """Whether the last third of the run was all exact, or its second half brought nothing."""
    steps = history[-1]["steps"]
    recent = history[sum(3 * past["steps"] <= 2 * steps for past in history) - 1 :]
    if not variational and len(recent) > 1 and all(past["rest"] == 1 for past in recent):
        return True
    early = [past for past in history if past["steps"] <= min(steps / 2, steps - _PATIENCE)]

    def peaks(rounds: list[Measures]) -> np.ndarray:
        return np.max([(past["exact"], past["rest"], -past["loss"]) for past in rounds], axis=0)

    return bool(early) and bool((peaks(history) <= peaks(early) * (1, 1, 0.98)).all())
