"""Maps, the gates that choose among them, and running them from the leaves up.

A map rewrites the top of a subtree. With X the vectors of its inputs, its outputs are Y = W X,
and each output is cleaned up to the input that it is nearest to. A mode is a gate with its maps;
an input can be what a mode made of a lower subtree, which is how the maps recurse.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from raam.transducers.subtree.forest import ABSENT, Forest, groups

AS_IS = -1  # in place of a mode: the source's own subtree
WHOLE = -1  # in place of an output's arity: the output is a whole subtree, not one node's label
_UNEXPECTED = 0.4  # confidence left when a part that the map discards is unlike all in training
_CHUNK = 2**16  # input vectors gathered at once


class Input(NamedTuple):
    """The subtree at a path, or only its label, as it is or as a mode maps it; or a constant."""

    path: tuple[int, ...] = ()
    bare: bool = False
    mode: int = AS_IS
    constant: str | None = None


class Probe(NamedTuple):
    """A question about an input: its "label", its "arity", or whether it is the "same" subtree
    as that at another path."""

    kind: str
    input: Input = Input()
    other: tuple[int, ...] = ()


Answer = str | int


@dataclass
class Map:
    """One linear map.

    Attributes:
        inputs: what it reads.
        arities: for each output, in preorder, its number of children, or WHOLE.
        weights: of shape (outputs, inputs).
        reliability: the share of its training cases that it fitted, less a price for being rare.
        expects: what all those cases had in common, in the parts that the map does not move.
    """

    inputs: list[Input]
    arities: list[int]
    weights: np.ndarray
    reliability: float
    expects: list[tuple[Probe, Answer]]


@dataclass
class Gate:
    """Chooses by a probe. Answers in `usual`, and unseen ones, go to `default`."""

    probe: Probe
    branches: "dict[Answer, Gate | Map]"
    usual: set[Answer]
    default: "Gate | Map | None"

    @property
    def trust(self) -> float:
        """The chance that an unseen answer is like the usual ones."""
        return len(self.usual) / (len(self.usual) + len(self.branches) + 2)


Mode = Gate | Map | None


class Outputs:
    """What each mode makes of each subtree in a forest, and how confident it is.

    Attributes:
        numbers: of shape (modes, subtrees). A subtree that no map can take stays as it is.
        confidence: of the same shape: that of the weakest step on the way.
    """

    def __init__(self, forest: Forest, modes: int) -> None:
        self.forest = forest
        self.numbers = np.tile(np.arange(len(forest)), (modes, 1))
        self.confidence = np.zeros(self.numbers.shape, np.float32)

    def run(self, modes: Sequence[Mode], subtrees: np.ndarray) -> "Outputs":
        """Fill in these subtrees, which must include their own subtrees and labels."""
        for _, level in groups(self.forest.height[subtrees]):
            for number, mode in enumerate(modes):
                for found, places, trust in self.route(mode, subtrees[level]):
                    pieces = 1 + len(places) * len(found.inputs) // _CHUNK
                    for piece in np.array_split(np.arange(len(places)), pieces):
                        sources = subtrees[level[places[piece]]]
                        made, confidence = self._apply(found, sources)
                        self.numbers[number, sources] = made
                        self.confidence[number, sources] = confidence * trust[piece]
            self.forest.update()
        return self

    def source_of(self, input: Input, sources: np.ndarray) -> np.ndarray:
        """Return an input's subtrees before any mode maps them."""
        if input.constant is not None:
            number = self.forest.node(input.constant)
            self.forest.update()
            return np.full(len(sources), number)
        found = self.forest.at(sources, input.path)
        return self.forest.bare[found] if input.bare else found

    def read(self, input: Input, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return an input's subtree for each source, and the confidence in it."""
        found = self.source_of(input, sources)
        if input.mode == AS_IS:
            return found, (found != ABSENT).astype(np.float32)
        made = self.numbers[input.mode, found]
        return self.forest.bare[made] if input.bare else made, self.confidence[input.mode, found]

    def ask(self, probe: Probe, sources: np.ndarray) -> np.ndarray:
        """Return a number for each source, which `answer` turns into the probe's answer."""
        found, _ = self.read(probe.input, sources)
        if probe.kind == "same":
            return (found == self.forest.at(sources, probe.other)).astype(np.int64)
        return (self.forest.bare if probe.kind == "label" else self.forest.arity)[found]

    def answer(self, probe: Probe, number: int) -> Answer:
        return self.forest.label(number) if probe.kind == "label" and number != ABSENT else number

    def route(
        self, mode: Mode, sources: np.ndarray
    ) -> Iterator[tuple[Map, np.ndarray, np.ndarray]]:
        """Yield each map with the places of the sources that reach it, and the trust in each."""
        pending = [(mode, np.arange(len(sources)), np.ones(len(sources), np.float32))]
        for step, places, trust in pending:
            if isinstance(step, Map):
                yield step, places, trust
            elif step is not None:
                if step.probe.input.mode != AS_IS:
                    trust = np.minimum(trust, self.read(step.probe.input, sources[places])[1])
                rest = np.ones(len(places), bool)
                for number, part in groups(self.ask(step.probe, sources[places])):
                    answer = self.answer(step.probe, number)
                    if answer in step.branches:
                        pending.append((step.branches[answer], places[part], trust[part]))
                        rest[part] = False
                    elif answer not in step.usual:
                        trust[part] *= step.trust
                if rest.any():
                    pending.append((step.default, places[rest], trust[rest]))

    def _apply(self, found: Map, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        read = [self.read(input, sources) for input in found.inputs]
        numbers, trusted = (np.stack(parts, axis=1) for parts in zip(*read, strict=True))
        vectors = self.forest.vectors[numbers]  # (sources, inputs, DIM)
        likeness = (found.weights @ vectors) @ vectors.transpose(0, 2, 1)
        # Subtrees that differ only far down can tie in float32; the weights then decide.
        ranking = np.where(found.weights != 0, likeness + 1e-3 * found.weights, -np.inf)
        nearest = ranking.argmax(axis=2)  # (sources, outputs)
        clarity = np.take_along_axis(likeness, nearest[..., None], 2)[..., 0].clip(0, 1)
        steps = clarity * np.take_along_axis(trusted, nearest, 1)
        confidence = np.minimum(steps.min(axis=1), found.reliability)
        for probe, answer in found.expects:
            wanted = self.forest.node(answer) if isinstance(answer, str) else answer
            confidence[self.ask(probe, sources) != wanted] *= _UNEXPECTED
        chosen = np.take_along_axis(numbers, nearest, 1)
        whole = (chosen != ABSENT).all(axis=1)
        made = sources.copy()
        made[whole] = [self._assemble(found.arities, row) for row in chosen[whole].tolist()]
        return made, confidence * whole

    def _assemble(self, arities: list[int], parts: list[int]) -> int:
        stack: list[int] = []
        for arity, part in zip(reversed(arities), reversed(parts), strict=True):
            if arity > 0:
                children = tuple(stack[: -arity - 1 : -1])
                stack[-arity:] = [self.forest.node(self.forest.label(part), children)]
            else:
                stack.append(part)
        return stack[0]


def steps_in(mode: Mode) -> list[Gate | Map]:
    """Return all of a mode's gates and maps."""
    steps = [mode]
    for step in steps:
        if isinstance(step, Gate):
            steps += [*step.branches.values(), step.default]
    return [step for step in steps if step is not None]
