"""A resumable training run whose result is the best running average of a network's weights.

The average does what annealing the learning rate would, so nothing but the end depends on the
clock: a run can stop at any time, and a resumed one goes on exactly as an unbroken one.
"""

import copy
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from torch import Tensor, nn

from raam.model.storage import checksum
from raam.neural.checkpoints import Checkpoint
from raam.neural.distributed import Team
from raam.neural.training import Measures, Trainer

N = TypeVar("N", bound=nn.Module)
_FREE_ON_RESUMING = ("max_seconds", "max_steps", "device", "checkpoint", "distributed")


def agree_on_run(team: Team, data: str, params: dict[str, Any]) -> Checkpoint | None:
    """Require one digest of the data and one set of a model's arguments of the whole team.

    Return the checkpoint that the arguments name, if any.
    """
    settings = {name: value for name, value in params.items() if name not in _FREE_ON_RESUMING}
    limits = {"data": data, "seconds": params["max_seconds"], "steps": params["max_steps"]}
    team.require_same(int(checksum(settings | limits, {})[:12], 16), "their data or settings")
    return Checkpoint(params["checkpoint"], data, settings) if params["checkpoint"] else None


class AveragedRun(ABC, Generic[N]):
    """Trains a copy of `network` in rounds of steps, and keeps in `network` the best state so far.

    The copies share the objects in `constants` with it.
    """

    def __init__(self, network: N, team: Team, constants: Iterable[object] = ()) -> None:
        shared = {id(constant): constant for constant in constants}
        self._best, self._team = network, team
        self._live, self._average = (copy.deepcopy(network, dict(shared)) for _ in range(2))
        self._history: list[Measures] = []

    @abstractmethod
    def _round(self, deadline: float, last_step: float) -> Measures:
        """Take some steps, and return the average's measures, among them `steps` and `loss`."""

    @abstractmethod
    def _is_over(self) -> bool:
        """Whether another round is of no use."""

    @abstractmethod
    def _rank(self, measures: Measures) -> tuple[float, ...]:
        """Return a key by which a better state sorts later."""

    @abstractmethod
    def _tensors(self) -> dict[str, Tensor]:
        """Return what a checkpoint needs beside the networks."""

    def train(
        self, max_seconds: float | None, max_steps: int | None, checkpoint: Checkpoint | None
    ) -> list[Measures]:
        """Train until a limit or until nothing is left to gain, and return the history."""
        last_step = math.inf if max_steps is None else max_steps
        budget = math.inf if max_seconds is None else max_seconds

        def one_round() -> Measures:
            measures = self._round(time.monotonic() + budget - trainer.seconds, last_step)
            if math.isfinite(measures["loss"]) and all(
                self._rank(measures) > self._rank(old) for old in self._history
            ):
                self._best.load_state_dict(self._average.state_dict())
            return measures

        trainer = Trainer(
            one_round,
            done=lambda _: self._steps >= last_step or self._is_over(),
            max_seconds=max_seconds,
            team=self._team,
        )
        self._history = trainer.history
        networks = nn.ModuleDict({"best": self._best, "live": self._live, "mean": self._average})
        trainer.resume(checkpoint, {**dict(networks.named_parameters()), **self._tensors()})
        return self._history

    @property
    def _steps(self) -> int:
        return self._history[-1]["steps"] if self._history else 0

    def _move_average(self, share: float) -> None:
        pairs = zip(self._average.parameters(), self._live.parameters(), strict=True)
        for average, weight in pairs:
            average.detach().lerp_(weight.detach(), share)

    def _follow_leader(self) -> None:
        """Unlike machines round differently, so their weights could drift apart."""
        self._team.follow(*self._live.parameters(), *self._average.parameters())
