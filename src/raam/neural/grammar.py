"""What the training trees allow in each place, as a guide for best guesses.

A *symbol* is twice a label's id, plus 1 for a node with children. A place is seen from four sides,
and each side keeps its own set of symbols. That generalises further than one set for each
combination would, and where the sides disagree there is still a best choice. A node's number of
children is seen from three sides in the same way, since siblings' numbers often have to agree.
"""

from collections.abc import Sequence
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np
from scipy import sparse

from raam.errors import InputError

Rules = Sequence[Sequence[int]]
ANY_LEAF = 0
_FROM_FIRST, _FROM_LAST = 3, 2  # the positions further in count as one
_COUNTED_FROM_FIRST = 8
_LEAST_WITNESSES = 5  # with fewer, a rule for counts would mostly forbid what is merely new
_SIDES, _AFTER_SIBLING = 4, 2
_BASE = 2**20  # above every symbol, role and number of children


class Places(NamedTuple):
    """Where some nodes stand. Siblings are consecutive, and roots have 0 in every field.

    Attributes:
        parents: the parent's label id.
        before: the number of siblings to the left.
        after: the number of siblings to the right.
        above: the parent's `role`.
    """

    parents: np.ndarray
    before: np.ndarray
    after: np.ndarray
    above: np.ndarray

    @staticmethod
    def below(labels: np.ndarray, degrees: np.ndarray, roles: np.ndarray) -> "Places":
        """Return the places of some nodes' children."""
        before = np.arange(degrees.sum()) - (degrees.cumsum() - degrees).repeat(degrees)
        after = degrees.repeat(degrees) - 1 - before
        return Places(labels.repeat(degrees), before, after, roles.repeat(degrees))

    @property
    def roles(self) -> np.ndarray:
        """A number for each node's parent and for whether the node comes first, last or between."""
        return 4 * self.parents + 2 * (self.before > 0) + (self.after > 0)

    def contexts(self, symbols: np.ndarray) -> np.ndarray:
        """Return the key of each place from each side, in shape (nodes, sides)."""
        first, last = self.before.clip(max=_FROM_FIRST), self.after.clip(max=_FROM_LAST)
        details = np.stack([first, last, self._previous(symbols), self.above], axis=1)
        return (self.parents[:, None] * _BASE + details) * _SIDES + np.arange(_SIDES)

    def count_contexts(self, symbols: np.ndarray) -> np.ndarray:
        """Return the keys for each node's number of children, in shape (nodes, 3).

        The last still lacks the left sibling's number of children, which is to be added.
        """
        first = self.before.clip(max=_COUNTED_FROM_FIRST)
        details = np.stack([self.roles, first, self._previous(symbols)], axis=1)
        return ((symbols[:, None] * _SIDES + np.arange(3)) * _BASE + details) * _BASE

    def _previous(self, symbols: np.ndarray) -> np.ndarray:
        return np.where(self.before > 0, 1 + _kinds(np.roll(symbols, 1)), 0)


class Grammar:
    """The symbols and the numbers of children that were seen in each context.

    Args:
        rules: for each context, in rising order, a list of its key and then its symbols.
        counts: the same for the numbers of children.
        labels: the number of label ids.
    """

    def __init__(self, rules: Rules, counts: Rules, labels: int) -> None:
        self.rules, self.counts = rules, counts
        self._counts = {key: set(seen) for key, *seen in counts}
        self._keys = np.array([rule[0] for rule in rules], np.int64)
        symbols = np.array([symbol for rule in rules for symbol in rule[1:]], np.int64)
        if not len(symbols) or symbols.min() < 0 or symbols.max() >= 2 * labels:
            raise InputError("the grammar does not match the vocabulary")
        # A last, empty row stands for every context that was never seen.
        starts = np.cumsum([0, *(len(rule) - 1 for rule in rules), 0])
        ones, shape = np.ones(len(symbols), np.int8), (len(rules) + 1, 2 * labels)
        self._seen = sparse.csr_array((ones, symbols, starts), shape)

    def votes(self, contexts: np.ndarray) -> np.ndarray:
        """Return how many sides allow each symbol in each place, in shape (nodes, symbols)."""
        rows = self._keys.searchsorted(contexts)
        rows[self._keys.take(rows, mode="clip") != contexts] = len(self._keys)
        starts, ones = np.arange(0, rows.size + 1, _SIDES), np.ones(rows.size, np.int8)
        chosen = sparse.csr_array((ones, rows.ravel(), starts), (len(rows), len(self._keys) + 1))
        votes = (chosen @ self._seen).toarray()
        votes[:, 2::2] += votes[:, ANY_LEAF, None]
        return votes

    def likeliest_counts(self, counts: list[int], keys: list[int], left: int) -> list[int]:
        """Return those of `counts` that most sides allow, after a sibling with `left` children."""
        sides = [self._counts.get(key, ()) for key in (*keys[:-1], keys[-1] + left)]
        votes = [sum(count in side for side in sides) for count in counts]
        return list(compress(counts, map(max(votes).__eq__, votes)))


def find_rules(labels: np.ndarray, degrees: np.ndarray, roots: np.ndarray) -> tuple[Rules, Rules]:
    """Return a `Grammar`'s rules and counts for trees that lie in a row, each breadth first."""
    children = np.delete(np.arange(len(labels)), roots)
    fields = np.zeros((len(Places._fields), len(labels)), np.int64)
    fields[:, children] = Places.below(labels, degrees, labels)
    fields[-1, children] = Places(*fields).roles.repeat(degrees)
    places, symbols = Places(*fields), 2 * labels + (degrees > 0)
    seen = symbols[:, None].repeat(_SIDES, 1)
    seen[:, _AFTER_SIBLING] = _kinds(symbols)
    keys, inner = places.count_contexts(symbols), degrees > 0
    keys[:, -1] += np.roll(degrees, 1) * (places.before > 0)
    counts = _grouped(keys[inner], degrees[inner, None], _LEAST_WITNESSES)
    return _grouped(places.contexts(symbols), seen), counts


def _grouped(keys: np.ndarray, values: np.ndarray, least: int = 1) -> Rules:
    """Return a list of each key that occurs `least` times and of its values, in rising order."""
    distinct, numbers, times = np.unique(keys, return_inverse=True, return_counts=True)
    numbers = numbers.reshape(keys.shape)
    facts = (numbers * _BASE + values)[times[numbers] >= least]
    numbers, values = np.divmod(np.unique(facts), _BASE)
    pairs = zip(distinct[numbers].tolist(), values.tolist(), strict=True)
    return [[key, *(pair[1] for pair in seen)] for key, seen in groupby(pairs, lambda p: p[0])]


def _kinds(symbols: np.ndarray) -> np.ndarray:
    """Among siblings all leaves count as one, or a name could only follow the names it has."""
    return np.where(symbols % 2, symbols, ANY_LEAF)
