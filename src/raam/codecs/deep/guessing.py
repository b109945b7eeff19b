"""Best guesses that have in each place only what the training trees had in such a place."""

from bisect import bisect_right
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from raam.graph import Graph
from raam.neural.forest import assemble_levels
from raam.neural.grammar import Grammar, Places
from raam.neural.layers import indices, normalise

if TYPE_CHECKING:
    from raam.codecs.deep.decoder import TreeDecoder

_VOTE, _ENDING = 1e8, 1e5  # the grammar outweighs the wish to end, and both outweigh any logit
_OVERRUN = 3  # times the size from which a tree is steered to its end
_MOST_SCORES = 2**20
_MOST_ROUNDS = 40  # each settles at least one more sibling; the limit is for very wide nodes


@torch.no_grad()
def guess(decoder: "TreeDecoder", grammar: Grammar, vectors: Tensor) -> list[Graph]:
    """Return a flattened tree for each of at least one row, read a level at a time."""
    vocabulary, count = decoder.vocabulary, len(vectors)
    seen = [[], *(list(filter(None, degrees)) for degrees in vocabulary.degrees.values())]
    pointers, owners, sizes = normalise(vectors), np.arange(count), np.ones(count, np.int64)
    places, levels = Places(*np.zeros((len(Places._fields), count), np.int64)), []
    while len(owners):
        ending = sizes[owners] > vocabulary.max_nodes
        symbols = _choose(decoder, grammar, pointers, places, ending)
        labels, inner = np.divmod(symbols, 2)
        arities = inner * decoder.read_arities(pointers, labels, least=1)
        children, found = decoder.children_of(pointers, arities, owners)
        degrees, wanted = np.zeros_like(found), np.where(ending, 0, found)
        keys = places.count_contexts(symbols).tolist()
        for node in inner.nonzero()[0].tolist():
            if len(counts := seen[labels[node]]) > 1:
                left = int(degrees[node - 1]) if places.before[node] else 0
                counts = grammar.likeliest_counts(counts, keys[node], left)
            degrees[node] = counts[max(0, bisect_right(counts, wanted[node]) - 1)]
        sizes += np.bincount(owners, degrees, count).astype(np.int64)
        cut = (sizes[owners] > _OVERRUN * vocabulary.max_nodes) & (degrees > 0)
        labels[cut], degrees[cut] = vocabulary.ids[vocabulary.filler], 0
        levels.append(np.stack([owners, labels, degrees]))
        places, owners = Places.below(labels, degrees, places.roles), owners.repeat(degrees)
        # Where children are missing, the last one's pointer is read again in their places.
        taken = np.minimum(places.before, found.repeat(degrees) - 1)
        pointers = children[indices((found.cumsum() - found).repeat(degrees) + taken, children)]
    return assemble_levels(vocabulary, levels)


def _choose(
    decoder: "TreeDecoder", grammar: Grammar, pointers: Tensor, places: Places, ending: np.ndarray
) -> np.ndarray:
    """Return each node's symbol. A node is read again whenever its left sibling has changed."""
    labels, arities = decoder.labels.to(pointers).T, decoder.arities.to(pointers).T
    symbols = np.zeros(len(pointers), np.int64)
    contexts, stale = places.contexts(symbols), np.arange(len(pointers))
    size = max(1, _MOST_SCORES // len(decoder.labels))
    for _ in range(_MOST_ROUNDS):
        for start in range(0, len(stale), size):
            nodes = stale[start : start + size]
            rows = pointers[indices(nodes, pointers)]
            shapes = (rows @ arities).double().cpu().numpy()
            scores = (rows @ labels).double().cpu().numpy().repeat(2, axis=1)
            scores[:, 1::2] += (shapes[:, 1:].max(1) - shapes[:, 0] - _ENDING * ending[nodes])[
                :, None
            ]
            scores += _VOTE * grammar.votes(contexts[nodes])
            scores[:, decoder.impossible] = -np.inf
            symbols[nodes] = scores.argmax(1)
        old, contexts = contexts, places.contexts(symbols)
        stale = np.flatnonzero((old != contexts).any(axis=1))
        if not len(stale):
            break
    return symbols
