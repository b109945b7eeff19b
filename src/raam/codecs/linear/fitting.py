"""Making codes for a set of trees: the vocabulary, the priors and the random tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from raam.codecs.linear.code import Code
from raam.codecs.linear.decay import LEVEL_COST, Decay
from raam.codecs.linear.layout import Layout
from raam.codecs.linear.sizing import (
    MAX_UNASKED_DIM,
    SAFE_MARGIN,
    WIDTHS,
    Demand,
    choose_width,
    common_decay,
    round_width,
)
from raam.codecs.linear.spelling import BYTES, learn_pieces
from raam.codecs.linear.vocabulary import FIRST_PIECE, Vocabulary
from raam.graph import Graph

_STEEPEST_DECAY = 0.4
_MAX_PIECES = 8000
_DRAWS = 4  # of the random tables at the last width
_HOPELESS_MARGIN = 0.5  # under this, another draw will not help
_LONGEST_HIDDEN = 20_000  # characters; a longer label says little about labels to come


class Fitter:
    """Proposes codes for some trees, the narrowest first."""

    def __init__(
        self, trees: Sequence[Graph], dim: int | None, decay: float | None, noise: float
    ) -> None:
        self._dim, self._free_decay = dim, decay is None
        self._steepest = Decay(float(-np.log(decay or _STEEPEST_DECAY) / LEVEL_COST), noise)
        counts = Counter(chain.from_iterable(tree.labels for tree in trees))
        room = Layout.of(dim or WIDTHS[0], 2**62).tokens - FIRST_PIECE - len(BYTES)
        labels = [label for label, _ in counts.most_common(room - min(_MAX_PIECES, room // 3))]
        pieces = learn_pieces(counts, min(_MAX_PIECES, room - len(labels)))
        self._vocabulary = Vocabulary(labels, pieces)
        users = Counter(chain.from_iterable(set(tree.labels) for tree in trees))
        rare = {label for label in labels if users[label] == 1 and len(label) < _LONGEST_HIDDEN}
        layout = Layout.of(dim or WIDTHS[0], len(self._vocabulary))
        self._seen = Demand(trees, self._vocabulary, layout, noise)
        self._unseen = Demand(trees, self._vocabulary, layout, noise, rare)
        self._all = np.ones(len(trees), bool)

    def codes(self, seed: int) -> Iterator[tuple[Code, np.ndarray]]:
        """Yield each code to try, with the trees' positions from the hardest to the easiest."""
        random = np.random.default_rng(seed)
        dim = self._dim or choose_width(self._seen, self._unseen, self._steepest, self._all)
        widest = self._dim or round_width(MAX_UNASKED_DIM)
        while True:
            for draw in range(_DRAWS if dim == widest else 2):
                decay = self._steepest
                if self._free_decay and draw == 0:
                    decay = common_decay(self._seen, dim, decay)
                margins = self._seen.margins(dim, decay)
                yield self._code(dim, decay, random), np.argsort(margins, kind="stable")
                if margins.min() < _HOPELESS_MARGIN:
                    break
            if dim == widest:
                return
            dim = min(round_width(1.25 * dim + 512), widest)

    def outliers(self, dim: int) -> tuple[list[int], int]:
        """Return the few trees without which half of `dim` would do, and the width for the rest."""
        order = np.argsort(self._seen.margins(dim, self._steepest), kind="stable")
        among = self._all.copy()
        among[order[: min(max(3, len(order) // 100), len(order) // 2)]] = False
        narrow = choose_width(self._seen, self._unseen, self._steepest, among)
        if 2 * narrow > dim:
            return [], dim
        unsafe = self._seen.margins(narrow, self._steepest) < SAFE_MARGIN
        return order[unsafe[order]].tolist(), narrow

    def _code(self, dim: int, decay: Decay, random: np.random.Generator) -> Code:
        layout = Layout.of(dim, len(self._vocabulary))
        # Counting both ways gives spelled labels a prior too.
        trees = [part for demand in (self._seen, self._unseen) for part, _ in demand.parts]
        uses = sum(np.bincount(part.tokens, minlength=len(self._vocabulary)) for part in trees)
        ranks = np.argsort(np.argsort(-np.asarray(uses), kind="stable"))
        rows = np.ones(layout.order)
        for part in trees:
            rows += np.bincount(part.arities, minlength=layout.order)
        for digit in range(layout.digits):
            first = layout.arities + digit * layout.base
            rows += np.bincount(first + ranks // layout.base**digit % layout.base, uses, len(rows))
        fields = layout.arities - 1
        masks = random.integers(256, size=(fields, layout.width // 8), dtype=np.uint8)
        log_prior = np.log(rows).astype(np.float32)
        return Code(layout, decay, self._vocabulary, masks, ranks, log_prior)
