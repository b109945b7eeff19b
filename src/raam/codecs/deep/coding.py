"""Encoding and checked decoding with a trained network.

Both compute in float64. In float32 the rounding, and so a close decision, depends on the size of
the batch, and a vector that passed its check once could be refused later.
"""

from itertools import compress

import numpy as np
import torch

from raam.codecs.deep.objective import Autoencoder
from raam.codecs.outcomes import Guess
from raam.graph import Graph
from raam.graph.flatten import flatten, unflatten
from raam.neural import checksum
from raam.neural.forest import Forest
from raam.neural.layers import normalise

_TOLERANCE = 1e-4  # for each unit, whose typical size is 1
_CLEARLY_NEARER = 0.5  # a ratio of squared distances


@torch.no_grad()
def encode(
    network: Autoencoder, trees: list[Graph], dtype: torch.dtype = torch.float64
) -> np.ndarray:
    """Return float32 vectors for flattened trees."""
    batch = Forest(trees, network.encoder.vocabulary, flat=True).batch()
    return network.encoder(batch, dtype).float().cpu().numpy()


def widened(vectors: np.ndarray) -> np.ndarray:
    """Return rows in float64, the huge ones scaled down so that their squares do not overflow."""
    wide = vectors.astype(np.float64)
    return wide / np.maximum(1, np.abs(wide).max(axis=1, keepdims=True) / 1e6)


def decode(
    network: Autoencoder, vectors: np.ndarray, checking: bool = False, ruled: bool = True
) -> list[Guess]:
    """Return a guess for each row. Only if `ruled` does the grammar guide the unverified ones.

    When `checking` the model's own vectors, an answer must hold in float64, and no work goes into
    the guesses that are not verified.
    """
    given = widened(vectors)
    like_codes = np.abs(given.var(axis=1) - 1) < 0.01
    verified = np.zeros(len(given), bool)
    trees: dict[int, Graph] = {}
    for wanted, dtype, free in (
        (like_codes & (not checking), torch.float32, False),
        (True, torch.float64, False),
        (like_codes, torch.float64, True),  # perhaps a label has a new number of children
    ):
        if len(rows := np.flatnonzero(wanted & ~verified)):
            found, verified[rows] = _read(network, given[rows], dtype, free)
            pairs = zip(rows.tolist(), found, strict=True)
            trees |= {row: tree for row, tree in pairs if verified[row] or not free}
    if not checking and len(rows := np.flatnonzero(~verified)):
        vocabulary = network.decoder.vocabulary
        guesses = [vocabulary.well_formed(trees[row]) for row in rows.tolist()]
        if ruled and vocabulary.grammar:
            guesses = _best_guesses(network, given[rows], guesses)
        trees.update(zip(rows.tolist(), guesses, strict=True))
    return [Guess(unflatten(trees[row]), good) for row, good in enumerate(verified.tolist())]


def conform(network: Autoencoder, vectors: np.ndarray) -> list[Graph]:
    """Return the flattened trees that follow the grammar, for float64 vectors."""
    return network.decoder.conform(torch.from_numpy(vectors).to(network.decoder.labels.device))


@torch.no_grad()
def may_return(network: Autoencoder, graphs: list[Graph]) -> np.ndarray:
    """Mark the graphs that are worth decoding; the others are sure not to come back."""
    batch = Forest(graphs, network.encoder.vocabulary).batch()
    return ~network.decoder.misreads(network.encoder(batch, torch.float64).float().double(), batch)


def _read(
    network: Autoencoder, given: np.ndarray, dtype: torch.dtype, free: bool
) -> tuple[list[Graph], list[bool]]:
    """Return the flattened trees as read, and whether each one's code is its row."""
    decoder = network.decoder
    trees = decoder.read(torch.from_numpy(given).to(decoder.labels.device, dtype), free)
    again = encode(network, trees, dtype)
    matches = np.abs(again - given).max(axis=1) < _TOLERANCE
    matches &= checksum.read(again) == checksum.read(given)
    pairs = zip(trees, matches.tolist(), strict=True)
    return trees, [match and _is_flattened(tree) for tree, match in pairs]


def _is_flattened(tree: Graph) -> bool:
    return (graph := unflatten(tree)) is tree or flatten(graph) == tree


def _best_guesses(network: Autoencoder, given: np.ndarray, read: list[Graph]) -> list[Graph]:
    """Follow the grammar, except where the tree as read has a code that is clearly nearer.

    So a slightly disturbed code still gives its tree, be that a subtree or a new combination.
    """
    guesses = conform(network, given)
    if rows := [row for row, tree in enumerate(read) if tree != guesses[row]]:
        pointers = normalise(torch.from_numpy(given[rows])).numpy()
        free, bound = (
            (encode(network, [trees[row] for row in rows]) - pointers).var(axis=1)
            for trees in (read, guesses)
        )
        for row in compress(rows, free < _CLEARLY_NEARER * bound):
            guesses[row] = read[row]
    return guesses
