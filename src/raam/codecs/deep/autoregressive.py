"""A decoder that sees what it has decoded so far, for vectors that a network predicts.

It writes a tree in preorder. A *choice* is a symbol as in `neural/grammar.py`, twice a label's id
plus 1 for a node with children, or `_END`, which closes the node whose children are being written.
"""

import math
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import PackedSequence

from raam._util.arguments import check_count
from raam.codecs.deep.decoder import Scorer, cross_entropy
from raam.errors import InputError
from raam.graph import Graph
from raam.graph.flatten import unflatten
from raam.neural.forest import VALENCE, Batch, as_batch
from raam.neural.layers import check_sizes, indices
from raam.neural.vocabulary import GROUP, Vocabulary

_END = 2 * GROUP  # group nodes are never written, so their symbol is free
_INPUT_WIDTH = 32
_MOST_SCORES = 2**22


class _Open(NamedTuple):
    """A node whose children are being written, or with id `GROUP`, the place of the root."""

    label: int
    children: tuple["_Open", ...] = ()
    parent: "_Open | None" = None


class AutoregressiveDecoder(Scorer):
    """Decodes depth first, with a GRU that has seen the nodes so far and is told each one's parent.

    `TreeDecoder` reads every node from the vector alone, so where a network hesitates between two
    trees it gives a mixture of both. This decoder goes on with the one that it has begun. Train
    it together with your network.

    Args:
        vocabulary: the labels that it writes.
        dim: the vectors' width.
        hidden: the width of the GRU's state.
        seed: for the starting weights.
    """

    def __init__(self, vocabulary: Vocabulary, dim: int, hidden: int = 128, seed: int = 0) -> None:
        check_sizes(dim, hidden, seed)
        super().__init__(vocabulary, dim)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(seed) % 2**63)
            # The vector is the first state, and every step gets another glimpse of it.
            self.start, self.glimpse = nn.Linear(dim, hidden), nn.Linear(dim, _INPUT_WIDTH)
            nn.init.eye_(self.start.weight)
            # A row for each choice as the previous one, and then one for each label as the parent.
            self.inputs = nn.Embedding(3 * len(vocabulary), _INPUT_WIDTH)
            self.gru = nn.GRU(3 * _INPUT_WIDTH, hidden)
            self.output = nn.Linear(hidden + 3 * _INPUT_WIDTH, hidden)
            self.choices = nn.Parameter(torch.randn(2 * len(vocabulary), hidden) / hidden**0.5)
        self._degrees = [{1}, *(set(seen) - {0} for seen in vocabulary.degrees.values())]
        self._most = [max(seen, default=0) for seen in self._degrees]

    def forward(self, vectors: Tensor, trees: Any) -> Tensor:
        """Return each tree's negative log-probability given its vector, of shape (rows,)."""
        batch = as_batch(trees, self.vocabulary)
        given = self.check_vectors(vectors, len(batch)).to(self.choices)
        if not len(batch):
            return vectors.new_zeros(0)
        choices, parents, lengths = _preorder(batch)
        owners = np.arange(len(batch)).repeat(lengths)
        steps = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
        previous = np.where(steps > 0, np.roll(choices, 1), _END)
        # A packed sequence goes step by step, and within a step from the longest tree down.
        order = np.lexsort((-lengths[owners], steps))
        rows = indices(owners[order], given)
        inputs = self._inputs(self.glimpse(given)[rows], previous[order], parents[order])
        packed = PackedSequence(inputs, torch.from_numpy(np.bincount(steps)))
        states = self.gru(packed, self.start(given)[None, rows[: len(batch)]])[0].data
        wanted = indices(choices[order], given)
        losses = cross_entropy(self._outputs(states, inputs), self.choices, wanted)
        return losses.new_zeros(len(batch)).index_add(0, rows, losses).to(vectors)

    @torch.no_grad()
    def decode(self, vectors: Tensor, beam: int = 5) -> list[Graph]:
        """Return for each row the likeliest structure that a beam search of this width finds."""
        check_count("beam", beam)
        if not self.check_vectors(vectors).isfinite().all():
            raise InputError("the vectors hold NaN or infinity")
        parts = vectors.to(self.choices).split(max(1, _MOST_SCORES // (beam * len(self.choices))))
        return [self._graph(root) for part in parts for root in self._search(part, beam)]

    def _inputs(self, glimpses: Tensor, previous: np.ndarray, parents: np.ndarray) -> Tensor:
        numbers = np.stack([previous, len(self.choices) + parents], axis=1)
        return torch.cat([glimpses, self.inputs(indices(numbers, glimpses)).flatten(1)], 1)

    def _outputs(self, states: Tensor, inputs: Tensor) -> Tensor:
        return states + F.silu(self.output(torch.cat([states, inputs], 1)))

    def _search(self, vectors: Tensor, beam: int) -> list[_Open]:
        drafts, rows = [_Open(GROUP)] * len(vectors), np.arange(len(vectors))
        best, best_scores = list(drafts), np.full(len(rows), -math.inf)
        glimpses, states = self.glimpse(vectors), self.start(vectors)
        totals, sizes = np.zeros(len(rows)), np.zeros_like(rows)
        previous = np.full(len(rows), _END)
        while drafts:
            parents = np.array([draft.label for draft in drafts])
            inputs = self._inputs(glimpses[indices(rows, vectors)], previous, parents)
            states = self.gru(inputs[None], states[None])[1][0]
            logits = self._outputs(states, inputs) @ self.choices.T
            scores = F.log_softmax(logits, 1).double().cpu().numpy()
            scores = np.nan_to_num(scores, nan=-1e30, neginf=-1e30) + totals[:, None]
            self._forbid(scores, drafts, sizes >= self.vocabulary.max_nodes)
            # A score only falls, so nothing below a finished tree can overtake it.
            scores[scores <= best_scores[rows, None]] = -np.inf
            origins, choices = _top(scores, rows, beam)
            drafts = list(map(_written, map(drafts.__getitem__, origins), choices.tolist()))
            is_open = np.array([draft.parent is not None for draft in drafts], bool)
            rows, totals = rows[origins], scores[origins, choices]
            for done in np.flatnonzero(~is_open)[::-1]:  # a row's likeliest comes last
                best[rows[done]], best_scores[rows[done]] = drafts[done].children[0], totals[done]
            drafts = list(compress(drafts, is_open))
            origins, previous, rows, totals = (x[is_open] for x in (origins, choices, rows, totals))
            states, sizes = states[indices(origins, states)], sizes[origins] + (previous != _END)
        return best

    def _forbid(self, scores: np.ndarray, drafts: list[_Open], is_full: np.ndarray) -> None:
        """Leave only choices that give each label a number of children that it has had."""
        counts = [(draft.label, len(draft.children)) for draft in drafts]
        may_end = np.array([count in self._degrees[label] for label, count in counts])
        must_end = np.array([count == self._most[label] for label, count in counts])
        must_end |= is_full & np.array([count > 0 for _, count in counts])
        scores[~(may_end | must_end), _END] = -np.inf
        scores[must_end, _END + 1 :] = -np.inf
        scores[is_full, 1::2] = -np.inf
        scores[:, _END + 1 :][:, self.impossible[_END + 1 :]] = -np.inf

    def _graph(self, root: _Open) -> Graph:
        nodes = [root]
        for node in nodes:
            nodes += node.children
        labels = [self.vocabulary.labels[node.label - 1] for node in nodes]
        tree = Graph.from_degrees(labels, [len(node.children) for node in nodes])
        return unflatten(self.vocabulary.well_formed(tree))


def _written(draft: _Open, choice: int) -> _Open:
    """Return the node that is open after this choice."""
    if choice % 2:
        return _Open(choice // 2, (), draft)
    if choice == _END and draft.parent:
        child, draft = draft._replace(parent=None), draft.parent
    else:
        child = _Open(choice // 2)
    return draft._replace(children=(*draft.children, child))


def _preorder(batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return all trees' choices in a row, the label id that is open at each, and their numbers."""
    cuts = np.cumsum(batch.runs)[1:-1:2]
    is_node = batch.labels != GROUP
    spans = np.split(is_node * (1 + (batch.arities > 0)), cuts)  # choices under each node
    fields = [np.zeros(0, np.int64)]
    for level, places in zip(spans[::-1], batch.places[::-1], strict=True):
        level[: len(fields[-1]) // VALENCE] += fields[-1].reshape(-1, VALENCE).sum(1)
        fields.append(np.append(level, 0)[places])
    lengths = fields.pop()
    choices, parents = np.full((2, lengths.sum()), _END)
    starts, above = lengths.cumsum() - lengths, np.full(len(lengths), GROUP)
    for labels, level, sources in zip(
        np.split(batch.labels, cuts), spans, batch.sources, strict=True
    ):
        below = fields.pop().reshape(-1, VALENCE)
        starts, above, real = starts[sources], above[sources], labels != GROUP
        inner = np.arange(len(labels)) < len(below)
        choices[starts[real]], parents[starts[real]] = (2 * labels + inner)[real], above[real]
        parents[(starts + level - 1)[real & inner]] = labels[real & inner]
        starts = ((starts + real)[inner, None] + below.cumsum(1) - below).ravel()
        above = np.where(real, labels, above)[inner].repeat(VALENCE)
    return choices, parents, lengths


def _top(scores: np.ndarray, rows: np.ndarray, beam: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the drafts and choices with the `beam` highest finite scores of each row."""
    width = min(beam, scores.shape[1])
    choices = np.argpartition(-scores, width - 1, axis=1)[:, :width].ravel()
    drafts = np.arange(len(scores)).repeat(width)
    order = np.lexsort((-scores[drafts, choices], rows[drafts]))
    drafts, choices = drafts[order], choices[order]
    ranks = np.arange(len(drafts)) - rows[drafts].searchsorted(rows[drafts])
    kept = (ranks < beam) & np.isfinite(scores[drafts, choices])
    return drafts[kept], choices[kept]
