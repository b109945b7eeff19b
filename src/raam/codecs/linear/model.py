"""`LinearRAAM`: the codec contract over a linear code."""

import logging
import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numba
import numpy as np

from raam.codecs.base import Codec, Failure, Guess, name_item, unfit_error
from raam.codecs.flatten import flatten, unflatten
from raam.codecs.linear.code import MAX_NODES, Code
from raam.codecs.linear.decay import LEVEL_COST
from raam.codecs.linear.fitting import Fitter
from raam.codecs.linear.layout import MAX_DIM, MIN_DIM
from raam.codecs.linear.sizing import MAX_UNASKED_DIM, Demand, round_width
from raam.codecs.linear.spelling import to_bytes
from raam.errors import CapacityError, InputError
from raam.graph import Graph
from raam.storage import Tensors

_MAX_NOISE = 0.5
_MAX_UNSEEN_BYTES = 200_000
_HARDEST, _NAMED = 8, 5
_log = logging.getLogger("raam")


class LinearRAAM(Codec):
    """A RAAM with a linear compressor: it needs no training, and takes any `Graph`.

    Args:
        dim: the whole vector's width, from 64. By default `fit` picks it, up to 65,536.
        decay: a first child's amplitude relative to its parent's. By default `fit` picks it.
        noise: the error that vectors must survive, relative to their length. 0.001 covers float16.
        seed: of the random tables.
    """

    name = "linear"
    _code: Code

    def __init__(
        self,
        dim: int | None = None,
        *,
        decay: float | None = None,
        noise: float = 0.0,
        seed: int = 0,
    ) -> None:
        if dim is not None and not (isinstance(dim, Integral) and MIN_DIM <= dim <= MAX_DIM):
            raise InputError(f"dim must be a whole number from {MIN_DIM} to {MAX_DIM:,}, not {dim}")
        if decay is not None and not (isinstance(decay, Real) and 0.01 <= decay < 1):
            raise InputError(f"decay must be at least 0.01 and under 1, not {decay}")
        if not (isinstance(noise, Real) and 0 <= noise <= _MAX_NOISE):
            raise InputError(f"noise must be from 0 to {_MAX_NOISE}, not {noise}")
        if not (isinstance(seed, Integral) and seed >= 0):
            raise InputError(f"seed must be a whole number from 0, not {seed}")
        self.dim = dim and int(dim)  # type: ignore[assignment]
        self.decay, self.noise, self.seed = decay, float(noise), int(seed)

    def compress(self, label: str, child_vectors: Any) -> np.ndarray:
        """Return the vector, of shape (dim,), of a tree with this label and these children.

        The similarity part and the seal are not linear in the children's, so the children are
        decoded on the way, and one that is no code raises `DecodeError`.
        """
        return self.encode(Graph.tree(label, *self.decode(child_vectors)))[0]

    def reconstruct(self, vector: Any) -> tuple[str, np.ndarray]:
        """Return a tree's root label and its children's vectors, of shape (children, dim)."""
        tree = self._decode_one(vector)
        if not tree.is_tree:
            raise InputError("reconstruct is for trees; this vector holds a graph, so decode it")
        if tree.attributes[0] or any(edge.label or edge.attributes for edge in tree.edges(0)):
            raise InputError(
                "this tree's root has attributes or labelled edges, which reconstruct would lose; "
                "use label_at and subtree_at, or decode it"
            )
        return tree.labels[0], self.encode([tree.subgraph(child) for child in tree.children(0)])

    def describe(self) -> dict[str, Any]:
        """Return the width and its parts, the decay, the noise and the vocabulary's size."""
        self._require_fit()
        layout, vocabulary = self._code.layout, self._code.vocabulary
        return {
            "dim": self.dim,
            "structure_units": layout.width,
            "similarity_units": layout.similarity,
            "decay": round(math.exp(-LEVEL_COST * self._code.decay.rate), 4),
            "noise": self.noise,
            "labels": len(vocabulary.labels),
            "spelling_pieces": len(vocabulary.pieces),
        }

    def _fit(self, graphs: list[Graph], strict: bool) -> None:
        trees = [self._prepare(graph) for graph in graphs]
        too_large = [Failure(i, why) for i, tree in enumerate(trees) if (why := _too_large(tree))]
        if too_large and (strict or len(too_large) == len(trees)):
            raise unfit_error(graphs, too_large)
        items = sorted(set(range(len(trees))) - {failure.item for failure in too_large})
        asked = self.dim
        fitter = Fitter([trees[item] for item in items], asked, self.decay, self.noise)
        for code, hardest_first in fitter.codes(self.seed):
            self._adopt(code)
            order = [items[place] for place in hardest_first]
            if not (self._failures(graphs, order[:_HARDEST]) or self._failures(graphs, order)):
                break
        else:
            if strict:
                raise self._too_narrow(graphs, self._failures(graphs, order), asked is None)
        if asked is None:
            outliers, narrow = fitter.outliers(self.dim)
            if outliers:
                names = ", ".join(name_item(graphs, items[place]) for place in outliers[:_NAMED])
                more = f" and {len(outliers) - _NAMED:,} more" if len(outliers) > _NAMED else ""
                _log.warning(
                    f"the width of {self.dim:,} is set by {names}{more}; "
                    f"{narrow:,} would hold the rest"
                )

    def _failures(self, graphs: list[Graph], items: Sequence[int]) -> list[Failure]:
        failures = self.evaluate([graphs[item] for item in items]).failures
        return [failure._replace(item=items[failure.item]) for failure in failures]

    def _too_narrow(
        self, graphs: list[Graph], failures: list[Failure], unasked: bool
    ) -> CapacityError:
        error = unfit_error(graphs, failures)  # the hardest comes first, so its width holds all
        message = str(error)
        if unasked:
            message += f"; unasked, fit stops at {MAX_UNASKED_DIM:,}"
            rest = [graph for item, graph in enumerate(graphs) if item not in set(error.items)]
            if rest:
                trees = [flatten(graph) for graph in rest]
                code, _ = next(Fitter(trees, None, self.decay, self.noise).codes(self.seed))
                message += f", and {code.layout.dim:,} would hold the rest"
        return CapacityError(message, sorted(error.items))

    def _adopt(self, code: Code) -> None:
        self._code, self.dim = code, code.layout.dim
        self._batch_size = max(1, min(256, 2**19 // self.dim))
        self._threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

    def _prepare(self, graph: Graph) -> Graph:
        return graph if _too_large(graph) else flatten(graph)

    def _obstacle(self, graph: Graph) -> str | None:
        if 4 * sum(map(len, graph.labels)) > _MAX_UNSEEN_BYTES:
            unseen = (label for label in graph.labels if label not in self._code.vocabulary)
            if (size := sum(len(to_bytes(label)) for label in unseen)) > _MAX_UNSEEN_BYTES:
                return (
                    f"its unseen labels take {size:,} bytes and the limit is "
                    f"{_MAX_UNSEEN_BYTES:,}; include it in fit"
                )
        return _too_large(graph)

    def _remedy(self, graph: Graph) -> str:
        code = self._code
        needed = Demand([graph], code.vocabulary, code.layout, self.noise).width(code.decay)
        if needed is None or 1.25 * self.dim > MAX_DIM:
            return f"no width up to {MAX_DIM:,} would hold it; split it, or use a graph memory"
        dim = max(needed, round_width(1.25 * self.dim + 512))
        return f"it is too much for a width of {self.dim:,}; fit with dim={dim} should hold it"

    def _encode(self, graphs: list[Graph]) -> np.ndarray:
        return self._code.encode(graphs)

    def _decode(self, vectors: np.ndarray) -> list[Guess]:
        unscaled = self._code.unscaled(vectors)
        graphs = [unflatten(tree) for tree in self._code.guess(unscaled)]
        verified = self._code.matches(unscaled, [flatten(graph) for graph in graphs])
        return list(map(Guess, graphs, verified.tolist()))

    def _comparable(self, vectors: np.ndarray) -> np.ndarray:
        return self._code.similarity_part(vectors)

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        return self._code.state()

    def _restore(self, state: dict[str, Any], tensors: Tensors) -> None:
        self._adopt(Code.from_state(state, tensors))


def _too_large(graph: Graph) -> str | None:
    if max(len(graph), len(graph.targets)) <= MAX_NODES:
        return None
    return (
        f"it has over {MAX_NODES:,} nodes, edge labels and attributes, the limit for one vector; "
        "split it, or use a graph memory"
    )
