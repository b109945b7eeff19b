"""Positions for a tree's nodes along one axis, packed by contours as Reingold and Tilford do."""

from collections.abc import Sequence

import numpy as np


def tidy_positions(
    children: Sequence[Sequence[int]], breadths: Sequence[float], gap: float
) -> list[float]:
    """Return each node's centre, with node 0, the root, at zero.

    Nodes of one level keep their order and stay `gap` apart, and a parent is midway between its
    first and last child.
    """
    order = [0]
    for node in order:
        order += children[node]
    positions = [0.0] * len(children)
    contours: dict[int, np.ndarray] = {}  # (levels, 2): each level's two ends, from the node
    for node in reversed(order):
        parts = [contours.pop(child) for child in children[node]]
        contour = np.full((1 + max(map(len, parts), default=0), 2), [np.inf, -np.inf])
        contour[0] = -breadths[node] / 2, breadths[node] / 2
        for child, part, shift in zip(children[node], parts, _spread(parts, gap), strict=True):
            positions[child] = shift
            below = contour[1 : 1 + len(part)]
            below[:, 0] = np.minimum(below[:, 0], part[:, 0] + shift)
            below[:, 1] = np.maximum(below[:, 1], part[:, 1] + shift)
        contours[node] = contour
    for node in order:
        for child in children[node]:
            positions[child] += positions[node]
    return positions


def _spread(contours: list[np.ndarray], gap: float) -> list[float]:
    if len(contours) < 2:
        return [0.0] * len(contours)
    # Averaging a packing from each side centres small subtrees between large ones.
    mirrored = [-contour[:, ::-1] for contour in reversed(contours)]
    shifts = (_pack(contours, gap) - _pack(mirrored, gap)[::-1]) / 2
    return (shifts - (shifts[0] + shifts[-1]) / 2).tolist()


def _pack(contours: list[np.ndarray], gap: float) -> np.ndarray:
    taken = np.full(max(map(len, contours)), -np.inf)
    shifts = np.zeros(len(contours))
    for i, contour in enumerate(contours):
        if i:
            shifts[i] = (taken[: len(contour)] - contour[:, 0]).max() + gap
        taken[: len(contour)] = contour[:, 1] + shifts[i]
    return shifts
