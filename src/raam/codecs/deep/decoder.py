"""The reconstructor, applied from the root down."""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from raam.codecs.deep.guessing import guess
from raam.errors import InputError
from raam.graph import Graph
from raam.graph.flatten import unflatten
from raam.neural.forest import VALENCE, Batch, Forest, as_batch, assemble_levels
from raam.neural.layers import Block, Start, indices, normalise
from raam.neural.vocabulary import GROUP, Vocabulary

_MOST_VALUES = 2**24  # in one level's pointers
_FEW_CLASSES = 32
_SURE = math.log(0.9)


class Scorer(nn.Module):
    """What the decoders share. `forward(vectors, trees)` gives each tree's cross-entropy."""

    def __init__(self, vocabulary: Vocabulary, dim: int) -> None:
        super().__init__()
        self.vocabulary, self.dim = vocabulary, int(dim)
        self._unseen = np.ones((len(vocabulary), VALENCE + 1), bool)  # by label id and arity
        for number, degrees in enumerate([[VALENCE], *vocabulary.degrees.values()]):
            self._unseen[number, [min(degree, VALENCE) for degree in degrees]] = False
        # The grammar's symbols that no node had: for each label id, as a leaf and with children.
        self.impossible = np.stack([self._unseen[:, 0], self._unseen[:, 1:].all(1)], 1).ravel()
        self.impossible[2 * GROUP + 1] = True

    def loss(self, vectors: Tensor, trees: Any) -> Tensor:
        """Return the mean cross-entropy of a node, as a scalar."""
        batch = as_batch(trees, self.vocabulary)
        if not len(batch):
            raise InputError("a loss needs at least one structure")
        return self(vectors, batch).sum() / len(batch.labels)

    def check_vectors(self, vectors: Tensor, rows: int | None = None) -> Tensor:
        """Return `vectors` if they are a float tensor of shape (rows, dim)."""
        if not isinstance(vectors, Tensor) or not vectors.is_floating_point():
            raise InputError(f"expected a float torch.Tensor of shape (rows, {self.dim})")
        if vectors.ndim != 2 or vectors.shape[1] != self.dim:
            raise InputError(
                f"expected vectors of shape (rows, {self.dim}), found shape {tuple(vectors.shape)}"
            )
        if rows not in (None, len(vectors)):
            raise InputError(f"found {len(vectors):,} vectors for {rows:,} structures")
        return vectors


class TreeDecoder(Scorer):
    """Scores structures against vectors, differentiably, and decodes vectors.

    The arguments are those of `TreeEncoder`.
    """

    def __init__(self, vocabulary: Vocabulary, dim: int, hidden: int = 128, seed: int = 0) -> None:
        start = Start(vocabulary, dim, hidden, seed)
        super().__init__(vocabulary, dim)
        self.labels = nn.Parameter(start.labels / dim)
        self.arities = nn.Parameter(start.arities / dim)
        self.reconstructor = Block(start.fields.T / math.sqrt(VALENCE + 1), hidden, start.generator)

    def forward(self, vectors: Tensor, trees: Any) -> Tensor:
        """Return each tree's cross-entropy given its vector, summed over its nodes.

        Args:
            vectors: of shape (rows, dim).
            trees: as many structures, or a `Batch`.

        Returns:
            A tensor of shape (rows,); `exp(-result)` is the probability of the tree.
        """
        return self.score(vectors, trees)[0]

    def score(self, vectors: Tensor, trees: Any) -> tuple[Tensor, Tensor]:
        """Return what `forward` does, and each tree's least log-probability of a node.

        A tree whose least probability is over one half decodes exactly.
        """
        batch = as_batch(trees, self.vocabulary)
        pointers = self._follow(self.check_vectors(vectors, len(batch)), batch)
        labels, arities = indices(batch.labels, pointers), indices(batch.arities, pointers)
        losses = cross_entropy(pointers, self.labels, labels)
        losses = losses + cross_entropy(pointers, self.arities, arities)
        owners, zeros = indices(batch.owners, pointers), losses.new_zeros(len(batch))
        worst = zeros.scatter_reduce(0, owners, losses.detach(), "amax")
        return zeros.index_add(0, owners, losses), -worst

    @torch.no_grad()
    def misreads(self, vectors: Tensor, trees: Any) -> np.ndarray:
        """Mark the trees in which some label is misread even along the true shape.

        They cannot decode. Finding that out by `decode` costs far more, as wrong trees run on.
        """
        batch = as_batch(trees, self.vocabulary)
        pointers = self._follow(self.check_vectors(vectors, len(batch)), batch)
        wrong = self.read_labels(pointers) != batch.labels
        wrong[: len(batch)] = False  # a root has fewer labels to choose from
        return np.bincount(batch.owners, wrong, len(batch)) > 0

    @torch.no_grad()
    def decode(self, vectors: Tensor) -> list[Graph]:
        """Return a best guess for each row of a tensor of shape (rows, dim).

        It follows the grammar, unless the decoder is sure of another tree.
        """
        trees = self.free_guesses(vectors)
        if trees and self.vocabulary.grammar:
            least = self.score(vectors, Forest(trees, self.vocabulary, flat=True).batch())[1]
            unsure = (least < _SURE).nonzero()[:, 0]
            for row, tree in zip(unsure.tolist(), self.conform(vectors[unsure]), strict=True):
                trees[row] = tree
        return list(map(unflatten, trees))

    def free_guesses(self, vectors: Tensor) -> list[Graph]:
        """Return flattened trees that keep only to each label's numbers of children."""
        return [self.vocabulary.well_formed(tree) for tree in self.read(vectors)]

    def conform(self, vectors: Tensor) -> list[Graph]:
        """Return flattened trees that follow the vocabulary's grammar, as far as it has one."""
        if (grammar := self.vocabulary.grammar) is None:
            return self.free_guesses(vectors)
        return [tree for part in self._parts(vectors) for tree in guess(self, grammar, part)]

    @torch.no_grad()
    def read(self, vectors: Tensor, free: bool = False) -> list[Graph]:
        """Return the flattened trees as read; one that grows too large is cut off.

        A label gets an arity that it was seen with, unless `free`.
        """
        return [tree for part in self._parts(vectors) for tree in self._read(part, free)]

    @torch.no_grad()
    def read_labels(self, pointers: Tensor, roots: bool = False) -> np.ndarray:
        """Return each pointer's label id. A root is no group node."""
        first = GROUP + 1 if roots else 0
        return first + _best(pointers, self.labels[first:].to(pointers))

    @torch.no_grad()
    def read_arities(
        self, pointers: Tensor, labels: np.ndarray | None, least: int = 0
    ) -> np.ndarray:
        """Return each pointer's arity: if label ids are given, one that its label was seen with."""
        scores = (pointers @ self.arities.to(pointers).T).double().cpu().numpy()
        if labels is not None:
            scores[self._unseen[labels]] = -np.inf
        return least + scores[:, least:].argmax(1)

    def children_of(
        self, pointers: Tensor, arities: np.ndarray, owners: np.ndarray
    ) -> tuple[Tensor, np.ndarray]:
        """Return the pointers of some nodes' children, in order, and how many each node has.

        Group nodes are opened. `owners` numbers the nodes' trees, each of which has a limit.
        """
        children, parents = self._split(pointers, arities), np.arange(len(owners)).repeat(arities)
        new = np.arange(len(parents))
        for _ in range(self.vocabulary.max_nodes.bit_length()):
            trees = owners[parents]
            new = new[np.bincount(trees)[trees[new]] < self.vocabulary.max_nodes]
            groups = new[self.read_labels(children[indices(new, children)]) == GROUP]
            if not len(groups):
                break
            opened = self._split(children[indices(groups, children)], np.full(len(groups), VALENCE))
            origins = np.concatenate([np.arange(len(parents)), groups.repeat(VALENCE)])
            order = np.delete(np.arange(len(origins)), groups)
            order = order[origins[order].argsort(kind="stable")]
            children = torch.cat([children, opened])[indices(order, children)]
            new, parents = np.flatnonzero(order >= len(parents)), parents[origins[order]]
        return children, np.bincount(parents, minlength=len(owners))

    def _follow(self, fields: Tensor, batch: Batch) -> Tensor:
        """Return every node's pointer, reconstructed along the trees' true shapes."""
        levels = []
        for sources, inner in zip(batch.sources, batch.runs[::2], strict=True):
            levels.append(normalise(fields.index_select(0, indices(sources, fields))))
            if inner:
                fields = self.reconstructor(levels[-1][:inner]).view(-1, self.dim)
        return torch.cat(levels)

    def _parts(self, vectors: Tensor) -> list[Tensor]:
        rows = max(1, _MOST_VALUES // (self.vocabulary.max_nodes * self.dim))
        return [part for part in self.check_vectors(vectors).split(rows) if len(part)]

    def _split(self, pointers: Tensor, arities: np.ndarray) -> Tensor:
        """Return the pointers in the nodes' filled fields."""
        inner = arities.nonzero()[0]
        filled = np.flatnonzero(np.arange(VALENCE) < arities[inner, None])
        fields = self.reconstructor(pointers[indices(inner, pointers)]).view(-1, self.dim)
        return normalise(fields[indices(filled, fields)])

    def _read(self, vectors: Tensor, free: bool) -> list[Graph]:
        count = len(vectors)
        pointers, owners, sizes = normalise(vectors), np.arange(count), np.ones(count, np.int64)
        levels: list[np.ndarray] = []
        while len(owners):
            labels = self.read_labels(pointers, roots=not levels)
            arities = self.read_arities(pointers, None if free else labels)
            sizes += np.bincount(owners, arities, count).astype(np.int64)
            # A wrong pointer can branch for ever. Group nodes can double a tree's size.
            arities[sizes[owners] > 2 * self.vocabulary.max_nodes] = 0
            levels.append(np.stack([owners, labels, arities]))
            pointers, owners = self._split(pointers, arities), owners.repeat(arities)
        return assemble_levels(self.vocabulary, levels)


def cross_entropy(pointers: Tensor, table: Tensor, classes: Tensor) -> Tensor:
    """Return each pointer's loss, in a softmax over the rows of the table."""
    table = table.to(pointers)
    if len(table) <= _FEW_CLASSES:  # PyTorch's softmax is slow over a short last axis
        return -F.log_softmax(table @ pointers.T, 0).gather(0, classes[None])[0]

    def part(rows: Tensor, wanted: Tensor) -> Tensor:
        return F.cross_entropy(rows @ table.T, wanted, reduction="none")

    # Past this size no logits are kept for the backward pass, which computes them again.
    huge = torch.is_grad_enabled() and len(pointers) * len(table) > 8 * _MOST_VALUES
    compute = partial(checkpoint, part, use_reentrant=False) if huge else part
    size = _rows_at_once(table)
    return torch.cat(list(map(compute, pointers.split(size), classes.split(size))))


def _best(pointers: Tensor, table: Tensor) -> np.ndarray:
    parts = pointers.split(_rows_at_once(table))
    return torch.cat([(part @ table.T).argmax(1) for part in parts]).cpu().numpy()


def _rows_at_once(table: Tensor) -> int:
    """Logits that stay in the cache are several times faster."""
    return max(128, _MOST_VALUES // 8 // len(table))
