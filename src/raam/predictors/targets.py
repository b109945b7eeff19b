"""Classes and numbers: how each is checked, learned, read from a network's outputs and scored.

Inside, the targets are `values` of shape (rows, targets): a class's number or the number itself,
and NaN where one is missing. `outputs`, of shape (rows, width), are all zero for a model that knows
only how frequent the classes are, or the mean.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor
from torch.nn import functional as F

from raam.errors import InputError
from raam.predictors.columns import NO_NUMBER, Columns

_MOST_CLASSES = 10_000
_UNKNOWN_CLASS = -1


@dataclass
class Targets(ABC):
    """What a model knows of its targets."""

    names: list[str]
    measure: ClassVar[str]

    @classmethod
    @abstractmethod
    def learn(cls, columns: Columns) -> Self:
        """Check the targets of a training set, and return their summary."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of outputs."""

    @abstractmethod
    def _values(self, target: int, column: list[Any], columns: Columns) -> list[float]: ...

    @abstractmethod
    def losses(self, outputs: Tensor, values: np.ndarray) -> Tensor:
        """Return each row's loss, summed over the targets that it has."""

    @abstractmethod
    def wanted(self, values: np.ndarray) -> np.ndarray:
        """Return the outputs for least squares to aim at, with NaN where a target is missing."""

    @abstractmethod
    def centred(self, outputs: np.ndarray) -> np.ndarray:
        """Return the outputs without the part that changes no prediction."""

    @abstractmethod
    def predictions(self, outputs: np.ndarray) -> list[np.ndarray]:
        """Return an array for each target."""

    @abstractmethod
    def _measures(
        self, target: int, outputs: np.ndarray, truth: np.ndarray
    ) -> dict[str, float]: ...

    @abstractmethod
    def _spelled(self, target: int, value: float, given: Any) -> Any: ...

    def encode(self, columns: Columns) -> np.ndarray:
        """Return `values`. Targets with names are found by name, and others by position."""
        values = [self._values(n, column, columns) for n, column in enumerate(self._own(columns))]
        return np.array(values, np.float64).T

    def understood(self, columns: Columns) -> Columns:
        """Return the targets named and spelled as predictions are. An unknown class stays as is."""
        cells = {}
        for target, column in enumerate(self._own(columns)):
            pairs = zip(self._values(target, column, columns), column, strict=True)
            cells[self.names[target]] = [
                None if math.isnan(value) else self._spelled(target, value, given)
                for value, given in pairs
            ]
        return columns._replace(cells=cells)

    def _own(self, columns: Columns) -> list[list[Any]]:
        cells = columns.cells
        if len(self.names) == len(cells) and (not columns.named or len(cells) == 1):
            cells = dict(zip(self.names, cells.values(), strict=True))
        if absent := [name for name in self.names if name not in cells]:
            raise InputError(
                f"y lacks the target {absent[0]!r}; it has {', '.join(map(repr, cells))}"
            )
        return [cells[name] for name in self.names]

    def evaluate(self, outputs: np.ndarray, values: np.ndarray) -> dict[str, Any]:
        """Return the scores of these outputs and of zeros, which are the trivial baseline."""
        targets = {}
        for target, name in enumerate(self.names):
            if (known := ~np.isnan(values[:, target])).any():
                own, truth = outputs[known], values[known, target]
                baseline = self._measures(target, np.zeros_like(own), truth)
                measures = self._measures(target, own, truth)
                targets[name] = {"count": len(truth), **measures, "baseline": baseline}
        if not targets:
            raise InputError("there is nothing to score: every target is missing")
        found: list[Any] = list(targets.values())
        return {
            "measure": self.measure,
            "score": float(np.mean([each[self.measure] for each in found])),
            "baseline": float(np.mean([each["baseline"][self.measure] for each in found])),
            "count": int((~np.isnan(values)).any(1).sum()),
            "targets": targets,
        }


@dataclass
class Classes(Targets):
    """Each target's classes in order, and how often each was seen.

    With `balanced`, predictions are made as if all classes were equally frequent.
    """

    classes: list[list[Any]]
    counts: list[list[int]]
    balanced: bool = False
    measure = "accuracy"

    @classmethod
    def learn(cls, columns: Columns) -> Self:
        classes, counts = [], []
        for name, column in columns.cells.items():
            for row, value in enumerate(column):
                if not isinstance(value, str | int | None) and not (
                    isinstance(value, float) and value.is_integer()
                ):
                    hint = "; for numbers use RecursiveRegressor" * isinstance(value, float)
                    raise InputError(
                        f"{columns.place(row)}: a class is text or a whole number, "
                        f"not {value!r:.60}{hint}"
                    )
            seen = Counter(value for value in column if value is not None)
            if len({isinstance(value, str) for value in seen}) > 1:
                raise InputError(f"the classes of {name!r} mix text and numbers; use one kind")
            if len(seen) == 1:
                raise InputError(
                    f"{name!r} has only one class, {next(iter(seen))!r:.60}, so there is nothing "
                    "to learn"
                )
            if len(seen) > _MOST_CLASSES:
                raise InputError(
                    f"{name!r} has {len(seen):,} classes, and the limit is {_MOST_CLASSES:,}"
                )
            classes.append(sorted(seen))
            counts.append([seen[value] for value in classes[-1]])
        return cls(list(columns.cells), classes, counts)

    def __post_init__(self) -> None:
        self._priors = [np.divide(counts, sum(counts)) for counts in self.counts]
        ends = np.cumsum([len(classes) for classes in self.classes]).tolist()
        self._parts = [slice(*span) for span in zip([0, *ends], ends, strict=False)]

    @property
    def width(self) -> int:
        return self._parts[-1].stop

    def _values(self, target: int, column: list[Any], columns: Columns) -> list[float]:
        classes = self.classes[target]
        numbers: dict[Any, float] = {value: number for number, value in enumerate(classes)}
        spelled = {_text(value): number for value, number in numbers.items()}  # "1" is 1 in a file
        numbers[None] = math.nan
        return [
            numbers[v] if v in numbers else spelled.get(_text(v), _UNKNOWN_CLASS) for v in column
        ]

    def _spelled(self, target: int, value: float, given: Any) -> Any:
        return given if value == _UNKNOWN_CLASS else self.classes[target][int(value)]

    def losses(self, outputs: Tensor, values: np.ndarray) -> Tensor:
        truth = (
            torch.from_numpy(np.nan_to_num(values, nan=_UNKNOWN_CLASS)).to(outputs.device).long()
        )
        logits = outputs + torch.from_numpy(np.log(np.concatenate(self._priors))).to(outputs)
        each = [
            F.cross_entropy(logits[:, part], column, ignore_index=_UNKNOWN_CLASS, reduction="none")
            for part, column in zip(self._parts, truth.T, strict=True)
        ]
        return torch.stack(each).sum(0)

    def wanted(self, values: np.ndarray) -> np.ndarray:
        each = [
            (column[:, None] == np.arange(len(prior))) - prior + 0 * column[:, None]
            for column, prior in zip(values.T, self._priors, strict=True)
        ]
        return 2 * np.concatenate(each, 1)  # near even odds, these are the logits

    def centred(self, outputs: np.ndarray) -> np.ndarray:
        each = [outputs[:, part] - outputs[:, part].mean(1, keepdims=True) for part in self._parts]
        return np.concatenate(each, 1)

    def probabilities(self, outputs: np.ndarray) -> list[np.ndarray]:
        """Return for each target an array of shape (rows, classes)."""
        return [self._probabilities(target, outputs) for target in range(len(self.names))]

    def _probabilities(self, target: int, outputs: np.ndarray) -> np.ndarray:
        prior = 0 if self.balanced else np.log(self._priors[target])
        return softmax(outputs[:, self._parts[target]].astype(np.float64) + prior, axis=1)

    def predictions(self, outputs: np.ndarray) -> list[np.ndarray]:
        pairs = zip(self.classes, self.probabilities(outputs), strict=True)
        return [np.array(classes)[chances.argmax(1)] for classes, chances in pairs]

    def _measures(self, target: int, outputs: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        chances = self._probabilities(target, outputs)
        guesses = chances.argmax(1) if outputs.any() else self._priors[target].argmax()
        _, kinds, sizes = np.unique(truth, return_inverse=True, return_counts=True)
        recalls = np.bincount(kinds, guesses == truth) / sizes
        measures = {"accuracy": np.mean(guesses == truth), "balanced_accuracy": recalls.mean()}
        others, positives = (np.sort(chances[truth == kind, 1]) for kind in (0, 1))
        if chances.shape[1] == 2 and len(others) and len(positives):
            below = others.searchsorted(positives) + others.searchsorted(positives, "right")
            measures["roc_auc"] = below.mean() / (2 * len(others))
        return {name: float(value) for name, value in measures.items()}


def _text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@dataclass
class Numbers(Targets):
    """Each target's mean and standard deviation."""

    means: list[float]
    spreads: list[float]
    measure = "r2"

    @classmethod
    def learn(cls, columns: Columns) -> Self:
        values = cls(list(columns.cells), [], []).encode(columns)
        for name, column in zip(columns.cells, values.T, strict=True):
            if len(distinct := np.unique(column[~np.isnan(column)])) < 2:
                found = f"only one value, {distinct[0]:g}" if len(distinct) else "no numbers"
                raise InputError(f"{name!r} has {found}, so there is nothing to learn")
        means, spreads = np.nanmean(values, 0), np.nanstd(values, 0)
        return cls(list(columns.cells), means.tolist(), spreads.tolist())

    @property
    def width(self) -> int:
        return len(self.names)

    def _values(self, target: int, column: list[Any], columns: Columns) -> list[float]:
        numbers = []
        for row, value in enumerate(column):
            try:
                missing = value is None or (isinstance(value, str) and value.lower() in NO_NUMBER)
                numbers.append(math.nan if missing else float(value))
                if abs(numbers[-1]) > 1e100:
                    raise ValueError
            except (ValueError, TypeError, OverflowError):
                raise InputError(
                    f"{columns.place(row)}: {self.names[target]!r} must be a finite number, "
                    f"not {value!r:.60}"
                ) from None
        return numbers

    def _spelled(self, target: int, value: float, given: Any) -> Any:
        return value

    def losses(self, outputs: Tensor, values: np.ndarray) -> Tensor:
        wanted = torch.from_numpy(self.wanted(values)).to(outputs)
        return ((outputs - wanted.nan_to_num()) * ~wanted.isnan()).square().sum(1)

    def wanted(self, values: np.ndarray) -> np.ndarray:
        return (values - self.means) / self.spreads

    def centred(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def predictions(self, outputs: np.ndarray) -> list[np.ndarray]:
        return list((outputs * np.array(self.spreads) + self.means).T)

    def _measures(self, target: int, outputs: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        errors = self.predictions(outputs)[target] - truth
        square = float(np.mean(errors**2))
        explained = 1 - square / float(truth.var()) if np.ptp(truth) else float(square == 0)
        return {"r2": explained, "rmse": math.sqrt(square), "mae": float(np.abs(errors).mean())}
