"""The codec contract, "never silently wrong", written once for all codecs."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from raam.arrays import as_vectors
from raam.errors import CapacityError, DecodeError, InputError
from raam.graph import Graph
from raam.integrations import as_graphs
from raam.model import Model
from raam.progress import progress_bar

T = TypeVar("T")


class Guess(NamedTuple):
    """A decoder's complete best guess, and whether its encoding matches the vector."""

    graph: Graph
    verified: bool


class Failure(NamedTuple):
    """A structure that did not come back. It is `wrong` if another one passed the check."""

    item: int
    reason: str
    wrong: bool = False


@dataclass(frozen=True)
class Evaluation:
    """The outcome of encoding unchecked, decoding strictly and comparing with the input."""

    count: int
    exact: int
    refused: int
    wrong: int
    dim: int
    failures: tuple[Failure, ...]


def name_item(graphs: Sequence[Graph], item: int) -> str:
    """Return a phrase by which a user can find an item."""
    place = graphs[item].place
    return f"item {item} ({place + ', ' if place else ''}{len(graphs[item]):,} nodes)"


def unfit_error(graphs: Sequence[Graph], failures: Sequence[Failure]) -> CapacityError:
    """Return the error that names the first failure and counts the rest."""
    first, others = failures[0], len(failures) - 1
    rest = f" ({others:,} more failed too)" if others else ""
    message = f"{name_item(graphs, first.item)} does not fit: {first.reason}{rest}"
    return CapacityError(message, [failure.item for failure in failures])


class Codec(Model):
    """Turns structures into vectors of one width, and back.

    Calls take a batch or a single item and always return a batch.
    """

    dim: int
    """The whole vector's width, once fitted."""
    _batch_size: ClassVar[int] = 256

    @abstractmethod
    def _fit(self, graphs: list[Graph], strict: bool) -> None:
        """Set the fitted state and `dim`; if `strict`, raise unless every graph comes back."""

    @abstractmethod
    def _encode(self, graphs: list[Graph]) -> np.ndarray:
        """Return unchecked float32 vectors for graphs that have no `_obstacle`."""

    @abstractmethod
    def _decode(self, vectors: np.ndarray) -> list[Guess]:
        """Return a guess for each finite row, whatever it holds. Always ends."""

    @abstractmethod
    def _obstacle(self, graph: Graph) -> str | None:
        """Say why the graph has no vector at all, and what to change; None if it has one."""

    @abstractmethod
    def _remedy(self, graph: Graph) -> str:
        """Say why the graph's vector does not decode, and what would hold it."""

    @abstractmethod
    def compress(self, label: Any, child_vectors: Any) -> np.ndarray:
        """Return the vector, of shape (dim,), of a tree with this label and these children."""

    @abstractmethod
    def reconstruct(self, vector: Any) -> tuple[Any, np.ndarray]:
        """Return a tree's root label and its children's vectors, of shape (children, dim)."""

    def fit(self, graphs: Any, y: Any = None, *, strict: bool = True) -> Self:
        """Fit the model so that every structure given comes back from its vector.

        Raises `CapacityError` otherwise, and then leaves the model as it was. With
        `strict=False` it keeps its best attempt, so that failures can be studied. `y` is ignored.
        """
        batch = as_graphs(graphs)
        if not batch:
            raise InputError("fit needs at least one structure")
        fresh = type(self)(**self._params)
        fresh._fitted = True  # so that fitting can use the public methods to check itself
        fresh._fit(batch, strict)
        self.__dict__ = fresh.__dict__
        return self

    def encode(self, graphs: Any, *, strict: bool = True) -> np.ndarray:
        """Return float32 vectors of shape (len(graphs), dim).

        Each is decoded again, and a structure that does not come back raises `CapacityError`.
        `strict=False` returns the vectors unchecked.
        """
        batch = as_graphs(graphs)
        vectors, failures = self._round_trip(batch, check=strict, keep_vectors=True)
        if failures:
            raise unfit_error(batch, failures)
        return vectors

    def try_encode(self, graphs: Any) -> tuple[np.ndarray, list[Failure]]:
        """Return the checked vectors of the structures that fit, in order, and the failures."""
        vectors, failures = self._round_trip(as_graphs(graphs), check=True, keep_vectors=True)
        return np.delete(vectors, [failure.item for failure in failures], axis=0), failures

    def encode_subtrees(self, tree: Graph, *, strict: bool = True) -> np.ndarray:
        """Return vectors of shape (len(tree), dim): row `n` encodes `tree.subgraph(n)`."""
        self._require_fit()
        if not isinstance(tree, Graph):
            raise InputError(f"encode_subtrees takes one Graph, not {type(tree).__name__}")
        vectors = np.empty((len(tree), self.dim), np.float32)
        for start in range(0, len(tree), self._batch_size):
            nodes = range(start, min(start + self._batch_size, len(tree)))
            vectors[nodes] = self.encode([tree.subgraph(node) for node in nodes], strict=strict)
        return vectors

    def decode(self, vectors: Any, *, strict: bool = True) -> list[Graph]:
        """Return one structure for each vector.

        Each answer is encoded again, and one that differs from its vector by more than the
        model's tolerance raises `DecodeError`. `strict=False` returns complete best guesses.
        """
        guesses = list(self._guesses(vectors))
        failed = [row for row, guess in enumerate(guesses) if not guess.verified]
        if strict and failed:
            rest = f" and {len(failed) - 1:,} more" if len(failed) > 1 else ""
            raise DecodeError(
                f"no structure encodes to vector {failed[0]}{rest}: it is altered, from another "
                "model, or of a structure that did not fit; decoding with strict off gives a guess",
                failed,
            )
        return [guess.graph for guess in guesses]

    def verify(self, vectors: Any) -> np.ndarray:
        """Return one Boolean a row: whether strict `decode` accepts it."""
        return np.array([guess.verified for guess in self._guesses(vectors)], bool)

    def evaluate(self, graphs: Any) -> Evaluation:
        """Count the structures that come back exactly, are refused, or come back wrong."""
        batch = as_graphs(graphs)
        _, failures = self._round_trip(batch, check=True, keep_vectors=False)
        wrong = sum(failure.wrong for failure in failures)
        exact, refused = len(batch) - len(failures), len(failures) - wrong
        return Evaluation(len(batch), exact, refused, wrong, self.dim, tuple(failures))

    def embed(self, graphs: Any) -> np.ndarray:
        """Return vectors for comparing structures; they need not decode."""
        return self.encode(graphs, strict=False)

    def transform(self, graphs: Any) -> np.ndarray:
        """`encode(strict=False)`, so that one held-out structure does not abort a pipeline."""
        return self.encode(graphs, strict=False)

    def fit_transform(self, graphs: Any, y: Any = None) -> np.ndarray:
        """`fit`, then `transform`."""
        batch = as_graphs(graphs)
        return self.fit(batch).transform(batch)

    def inverse_transform(self, vectors: Any) -> list[Graph]:
        """Strict `decode`, under scikit-learn's name."""
        return self.decode(vectors)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(two_d_array=False),
        )

    def _in_batches(self, work: Callable[[slice], T], count: int, doing: str) -> Iterator[T]:
        with progress_bar(doing, count) as bar:
            for start in range(0, count, self._batch_size):
                rows = slice(start, min(start + self._batch_size, count))
                yield work(rows)
                bar.update(rows.stop - start)

    def _guesses(self, vectors: Any) -> Iterator[Guess]:
        self._require_fit()
        array = as_vectors(vectors, self.dim)
        for part in self._in_batches(
            lambda rows: self._decode(array[rows]), len(array), "decoding"
        ):
            yield from part

    def _round_trip(
        self, graphs: list[Graph], check: bool, keep_vectors: bool
    ) -> tuple[np.ndarray, list[Failure]]:
        self._require_fit()
        kept = np.zeros((len(graphs) if keep_vectors else 0, self.dim), np.float32)

        def work(rows: slice) -> list[Failure]:
            obstacles = {i: self._obstacle(graphs[i]) for i in range(rows.start, rows.stop)}
            failures = [Failure(i, reason) for i, reason in obstacles.items() if reason]
            items = [i for i, reason in obstacles.items() if not reason]
            if not items:
                return failures
            vectors = self._encode([graphs[i] for i in items])
            if keep_vectors:
                kept[items] = vectors
            for i, guess in zip(items, self._decode(vectors), strict=True) if check else ():
                if not guess.verified or guess.graph != graphs[i]:
                    failures.append(Failure(i, self._remedy(graphs[i]), wrong=guess.verified))
            return sorted(failures)

        parts = self._in_batches(work, len(graphs), "checking" if check else "encoding")
        return kept, [failure for part in parts for failure in part]
