"""Making codes for a set of trees: the random tables, the counts and the decay.

A gentle decay keeps more nodes above the noise; a steep one makes each easier to hear above the
later ones. Fitting tries decays on trees that the counts have not seen.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from raam.codecs.narrow.code import MAX_NODES, Code
from raam.codecs.narrow.symbols import events
from raam.errors import CapacityError
from raam.graph import Graph

_ROUNDING = 2e-6  # the least noise to allow for, as the search runs in float32
_CLEARANCE = 8.0  # how many standard deviations of noise the last node needs
_LEAST_NATS = 4.0  # the width can carry -dim * log(decay) nats a node; the search fails on less
_DECAYS = 1 - np.geomspace(0.5, 1e-3, 4000)
_MAX_TABLE = 1 << 24  # labels times width
_SAMPLE = 20, 200  # fewer trees if a large table makes each slow to decode
_DRAWS = 2  # of the random tables


def codes(trees: Sequence[Graph], dim: int, noise: float, seed: int, whole: bool) -> Iterator[Code]:
    """Yield codes for plain trees, the most promising first.

    If `whole`, no code leaves out the largest tree, unless all must.
    """
    labels = sorted(set(chain.from_iterable(tree.labels for tree in trees)))
    if len(labels) * dim > _MAX_TABLE:
        raise CapacityError(
            f"there are {len(labels):,} distinct labels and the limit at this width is "
            f"{_MAX_TABLE // dim:,}; use LinearRAAM, which spells labels out"
        )
    noise, random = max(noise, _ROUNDING), np.random.default_rng(seed)
    numbers = {label: number for number, label in enumerate(labels)}
    sizes = np.array([len(tree) for tree in trees])
    ladder = _ladder(int(sizes.max()), dim, noise)
    if whole:
        ladder = [rung for rung in ladder if rung[0] >= sizes.max()] or ladder[:1]
    sample = trees[:: max(2, len(trees) // np.clip(_MAX_TABLE // (len(labels) * dim), *_SAMPLE))]
    counts, unseen = _count(trees, numbers), _count(sample, numbers)
    for _ in range(_DRAWS):
        tables = _random_tables(len(labels), dim - 1, random)
        trial = Code(labels, 0.0, 0, noise, *tables, *_as_arrays(counts - unseen))
        trials = [replace(trial, max_nodes=nodes, decay=decay) for nodes, decay in ladder]
        for max_nodes, decay in ladder[_least_loss(trials, sample, sizes) :]:
            yield Code(labels, decay, max_nodes, noise, *tables, *_as_arrays(counts))


def _ladder(largest: int, dim: int, noise: float) -> list[tuple[int, float]]:
    """Return falling limits on the nodes, each with the steepest decay that keeps them audible."""
    decays = _DECAYS[: np.searchsorted(_DECAYS, np.exp(-_LEAST_NATS / dim))]

    def steepest(nodes: int) -> int:
        fading = decays ** (2 * nodes)
        variance = noise**2 * ((1 - fading) / (1 - decays**2) + fading) / dim
        return int(np.sum(fading / decays**2 < _CLEARANCE**2 * variance))

    most = bisect_left(range(1, MAX_NODES + 1), len(decays), key=steepest)
    most = min(most, max(2 * largest, dim // 4))
    limits = np.ceil(min(largest, most) * 2 ** (np.arange(-24, 5) / 4)).astype(int)
    rungs = sorted({most, *limits[limits < most].tolist()}, reverse=True)
    return [(nodes, float(decays[steepest(nodes)])) for nodes in rungs]


def _least_loss(trials: list[Code], sample: Sequence[Graph], sizes: np.ndarray) -> int:
    """Return which trial loses the least share of trees, as too large or as not found."""
    best, least = 0, np.inf
    for place, code in enumerate(trials):
        loss = float(np.mean(sizes > code.max_nodes))
        if loss >= least:
            break
        for tree in sample:
            if len(tree) <= code.max_nodes and loss <= least:
                # The widest beam is kept in reserve for the trees that the sample lacks.
                guess = code.decode(code.encode(tree), code.beams[:-1])
                loss += (guess != (tree, True)) / len(sample)
        if loss <= least:
            best, least = place, loss
    return best


def _random_tables(
    labels: int, width: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    signs = 2 * random.integers(2, size=(2 * labels + 2, width), dtype=np.int8) - 1
    orders = np.empty((2, width), np.int64)
    for order in orders:  # one long cycle, as on a short one a repeated label would pile up
        cycle = random.permutation(width)
        order[cycle] = np.roll(cycle, 1)
    return signs[2:], orders, signs[:2]


def _count(trees: Sequence[Graph], numbers: dict[str, int]) -> Counter[tuple[int, int, int]]:
    return Counter(chain.from_iterable(events(tree, numbers) for tree in trees))


def _as_arrays(counts: Counter[tuple[int, int, int]]) -> tuple[np.ndarray, np.ndarray]:
    table = np.array([(*event, n) for event, n in sorted(counts.items())], np.int64).reshape(-1, 4)
    return table[:, :3].copy(), table[:, 3].copy()
