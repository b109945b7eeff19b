"""Modes as JSON values and one array of weights, and back. Gates nest only a few deep."""

from typing import Any

import numpy as np

from raam.transducers.subtree.maps import Gate, Input, Map, Mode, Probe


def export_modes(modes: list[Mode]) -> tuple[list[Any], np.ndarray]:
    """Return the modes' description, and their maps' weights end to end."""
    weights: list[float] = []

    def describe(step: Mode) -> Any:
        if isinstance(step, Gate):
            return {
                "probe": step.probe,
                "branches": [[answer, describe(part)] for answer, part in step.branches.items()],
                "usual": sorted(step.usual, key=repr),
                "default": describe(step.default),
            }
        if step is None:
            return None
        weights.extend(step.weights.ravel().tolist())
        return vars(step) | {"weights": len(weights) - step.weights.size}

    return [describe(mode) for mode in modes], np.array(weights, np.float32)


def import_modes(entries: list[Any], weights: np.ndarray) -> list[Mode]:
    """Invert `export_modes`."""

    def restore(entry: Any) -> Any:
        if entry is None:
            return None
        if "probe" in entry:
            branches = {answer: restore(part) for answer, part in entry["branches"]}
            usual, default = set(entry["usual"]), restore(entry["default"])
            return Gate(_probe(*entry["probe"]), branches, usual, default)
        inputs, arities = [_input(*parts) for parts in entry["inputs"]], entry["arities"]
        matrix = weights[entry["weights"] :][: len(arities) * len(inputs)]
        expects = [(_probe(*probe), answer) for probe, answer in entry["expects"]]
        matrix = matrix.reshape(len(arities), len(inputs))
        return Map(inputs, arities, matrix, entry["reliability"], expects)

    return [restore(entry) for entry in entries]


def _input(path: list[int], bare: bool, mode: int, constant: str | None) -> Input:
    return Input(tuple(path), bare, mode, constant)


def _probe(kind: str, input: list[Any], other: list[int]) -> Probe:
    return Probe(kind, _input(*input), tuple(other))
