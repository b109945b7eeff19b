"""The codec contract, "never silently wrong", written once for all codecs."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

import numpy as np

from raam._util.arguments import check_choice
from raam._util.arrays import as_vector, as_vectors
from raam._util.progress import progress_bar
from raam._util.torch_modes import plain_torch
from raam.codecs.outcomes import Evaluation, Guess, name_items
from raam.codecs.searching import Searchable
from raam.errors import InputError, VectorError
from raam.formats import Corpus
from raam.graph import Graph
from raam.graph.batches import batches
from raam.graph.paths import graft, node_at
from raam.integrations import as_graph, as_graphs
from raam.model.base import Argument
from raam.model.failures import Failure, name_item, unfit_error

T = TypeVar("T")
DTYPES = ("float32", "float16", "int8")
_UNDECODABLE = (
    "it is altered, from another model, or of a structure that did not fit; "
    "strict=False (--best-guess) guesses"
)
_log = logging.getLogger("raam")


class Codec(Searchable):
    """Turns structures into vectors of one width, and back.

    Calls take a batch or a single item and always return a batch.
    """

    dim: Any = Argument()
    """The whole vector's width, once fitted."""
    _batch_size = 256
    _threads = 1
    _streams = False  # whether `_fit` takes a `Corpus` as it is

    @abstractmethod
    def _fit(self, graphs: list[Graph], strict: bool) -> None:
        """Set the fitted state and `dim`; if `strict`, raise unless every graph comes back."""

    def _learn_targets(self, graphs: Iterable[Graph], y: Any) -> None:
        """Use the targets given to `fit`, before `_fit`."""

    def _prepare(self, graph: Graph) -> Graph:
        """Return the form of a graph that `_obstacle`, `_encode` and `_remedy` take."""
        return graph

    @abstractmethod
    def _encode(self, graphs: list[Graph]) -> np.ndarray:
        """Return unchecked float32 vectors for graphs that have no `_obstacle`."""

    def _rounded(self, vectors: np.ndarray, dtype: str) -> np.ndarray:
        """Return float32 vectors in one of `DTYPES`."""
        if dtype == "int8":
            raise InputError(f"a {type(self).__name__} has no int8 vectors; LinearRAAM has")
        return vectors.astype(dtype, copy=False)

    @abstractmethod
    def _decode(self, vectors: np.ndarray) -> list[Guess]:
        """Return a guess for each finite row, whatever it holds. Always ends."""

    def _decode_freely(self, vectors: np.ndarray) -> list[Guess]:
        """`_decode` with no preference for what was seen in `fit`."""
        return self._decode(vectors)

    def _decode_own(
        self, vectors: np.ndarray, graphs: list[Graph], prepared: list[Graph]
    ) -> list[Guess]:
        """`_decode` for vectors that were just made from these graphs, in their prepared form."""
        return self._decode(vectors)

    @abstractmethod
    def _obstacle(self, graph: Graph) -> str | None:
        """Say why the graph has no vector at all, and what to change; None if it has one."""

    @abstractmethod
    def _remedy(self, graph: Graph) -> str:
        """Say why the graph's vector does not decode, and what would hold it."""

    def _need_float32(
        self, vectors: np.ndarray, graphs: list[Graph], prepared: list[Graph]
    ) -> list[int]:
        """Return which of these graphs' new vectors fail to survive the promised rounding."""
        return []

    def _rounding_remedy(self, graph: Graph, dtype: str) -> str:
        """Say what would hold a graph that comes back from float32 but not from `dtype`."""
        return "keep it in float32"

    def fit(self, graphs: Any, y: Any = None, *, strict: bool = True) -> Self:
        """Fit the model so that every structure given comes back from its vector.

        Raises `CapacityError` otherwise, and then leaves the model as it was. With
        `strict=False` it keeps its best attempt, so that failures can be studied. `y` is only
        for a `LinearRAAM` whose `embedder` is not fitted yet.
        """
        batch: Any = graphs if self._streams and isinstance(graphs, Corpus) else as_graphs(graphs)
        if not batch:
            raise InputError("fit needs at least one structure")
        with self._refitting() as fresh:
            fresh._learn_targets(batch, y)
            fresh._fit(batch, strict)
        return self

    def encode(self, graphs: Any, *, strict: bool = True, dtype: Any = "float32") -> np.ndarray:
        """Return vectors of shape (len(graphs), dim), as float32, float16 or int8.

        Each is decoded again, just as it is returned, and a structure that does not come back
        raises `CapacityError`. `strict=False` returns the vectors unchecked.
        """
        batch = as_graphs(graphs)
        vectors, failures, fragile = self._round_trip(batch, dtype, check=strict)
        if failures:
            raise unfit_error(batch, failures)
        self._warn_of_float32({item: batch[item] for item in fragile})
        return vectors

    def try_encode(
        self, graphs: Any, *, first: int = 0, dtype: Any = "float32"
    ) -> tuple[np.ndarray, list[Failure]]:
        """Return the checked vectors of the structures that fit, in order, and the failures.

        The failures count the items from `first`.
        """
        batch = as_graphs(graphs)
        vectors, failures, fragile = self._round_trip(batch, dtype, first=first)
        self._warn_of_float32({item: batch[item - first] for item in fragile})
        return np.delete(vectors, [failure.item - first for failure in failures], axis=0), failures

    def encode_subtrees(self, tree: Any, *, strict: bool = True) -> np.ndarray:
        """Return vectors of shape (len(tree), dim): row `n` encodes `tree.subgraph(n)`."""
        self._require_fit()
        tree = as_graph(tree)
        vectors = np.empty((len(tree), self.dim), np.float32)
        for start in range(0, len(tree), self._batch_size):
            nodes = range(start, min(start + self._batch_size, len(tree)))
            vectors[nodes] = self.encode([tree.subgraph(node) for node in nodes], strict=strict)
        return vectors

    def compress(self, label: Any, child_vectors: Any) -> np.ndarray:
        """Return the vector, of shape (dim,), of a tree with this label and these children.

        The children are decoded on the way, so that the result is checked like any other.
        """
        return self.encode(Graph.tree(label, *self.decode(child_vectors)))[0]

    def reconstruct(self, vector: Any) -> tuple[Any, np.ndarray]:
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

    def decode(self, vectors: Any, *, strict: bool = True) -> list[Graph]:
        """Return one structure for each vector.

        Each answer is encoded again, and one that differs from its vector by more than the
        model's tolerance raises `DecodeError`. `strict=False` returns complete best guesses.
        """
        guesses = list(self._guesses(vectors))
        failed = [row for row, guess in enumerate(guesses) if not guess.verified]
        if strict and failed:
            raise VectorError(_UNDECODABLE, failed)
        return [guess.graph for guess in guesses]

    def verify(self, vectors: Any) -> np.ndarray:
        """Return one Boolean a row: whether strict `decode` accepts it."""
        return np.array([guess.verified for guess in self._guesses(vectors)], bool)

    def evaluate(self, graphs: Any, *, dtype: Any = "float32") -> Evaluation:
        """Count the structures that come back exactly from `dtype`, are refused, or are wrong."""
        self._require_fit()
        stream: Iterable[Graph] = graphs if isinstance(graphs, Corpus) else as_graphs(graphs)
        count, failures, fragile = 0, [], []
        with progress_bar("checking", len(stream) if isinstance(stream, list) else None) as bar:
            for first, batch in batches(stream):
                _, failed, more = self._round_trip(batch, dtype, keep_vectors=False, first=first)
                failures += failed
                fragile += more
                count += len(batch)
                bar.update(len(batch))
        wrong = sum(failure.wrong for failure in failures)
        exact, refused = count - len(failures), len(failures) - wrong
        return Evaluation(count, exact, refused, wrong, self.dim, tuple(failures), tuple(fragile))

    def label_at(self, vector: Any, path: Sequence[int]) -> str:
        """Return the label that a path of child positions leads to; `[]` is the root."""
        graph = self._decode_one(vector)
        return graph.labels[node_at(graph, path)]

    def subtree_at(self, vector: Any, path: Sequence[int]) -> np.ndarray:
        """Return the vector, of shape (dim,), of the subtree at a path of child positions."""
        graph = self._decode_one(vector)
        return self.encode(graph.subgraph(node_at(graph, path)))[0]

    def replace(self, vector: Any, path: Sequence[int], subtree_vector: Any) -> np.ndarray:
        """Return the vector, of shape (dim,), with another subtree at a path."""
        graph, subtree = self._decode_one(vector), self._decode_one(subtree_vector)
        return self.encode(graft(graph, path, subtree))[0]

    def transform(self, graphs: Any) -> Any:
        """`encode(strict=False)`, so that one held-out structure does not abort a pipeline."""
        return self._as_output(self.encode(graphs, strict=False), graphs)

    def fit_transform(self, graphs: Any, y: Any = None) -> Any:
        """`fit`, then `transform`."""
        batch = as_graphs(graphs)
        return self._as_output(self.fit(batch, y).encode(batch, strict=False), graphs)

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

    def _warn_of_float32(self, graphs: dict[int, Graph]) -> None:
        if graphs:
            names = name_items(graphs)
            _log.warning("keep %s in float32: too large to survive rounding at this width", names)

    def _decode_one(self, vector: Any) -> Graph:
        self._require_fit()
        return self.decode(as_vector(vector, self.dim))[0]

    def _in_batches(self, work: Callable[[slice], T], count: int, doing: str) -> Iterator[T]:
        work, size = plain_torch()(work), self._batch_size
        slices = [slice(start, min(start + size, count)) for start in range(0, count, size)]
        pool = ThreadPoolExecutor(self._threads)
        results = (pool.map if min(self._threads, len(slices)) > 1 else map)(work, slices)
        try:
            with progress_bar(doing, count) as bar:
                for rows, result in zip(slices, results, strict=True):
                    yield result
                    bar.update(rows.stop - rows.start)
        finally:
            pool.shutdown(cancel_futures=True)

    def _guesses(self, vectors: Any, freely: bool = False) -> Iterator[Guess]:
        self._require_fit()
        array, read = as_vectors(vectors, self.dim), self._decode_freely if freely else self._decode
        for part in self._in_batches(lambda rows: read(array[rows]), len(array), "decoding"):
            yield from part

    def _round_trip(
        self,
        graphs: list[Graph],
        dtype: Any = "float32",
        check: bool = True,
        keep_vectors: bool = True,
        first: int = 0,
    ) -> tuple[np.ndarray, list[Failure], list[int]]:
        """Return the vectors, the failures, and the other items that need float32."""
        self._require_fit()
        fragile: set[int] = set()
        dtype = _name_of(dtype)
        kept = np.zeros((len(graphs) if keep_vectors else 0, self.dim), dtype)

        def explain(graph: Graph, prepared: Graph) -> str:
            if dtype != "float32":
                (guess,) = self._decode_own(self._encode([prepared]), [graph], [prepared])
                if guess == (graph, True):
                    remedy = self._rounding_remedy(prepared, dtype)
                    return f"its vector does not survive rounding to {dtype}; {remedy}"
            return self._remedy(prepared)

        def work(rows: slice) -> list[Failure]:
            ready = {i: self._prepare(graphs[i]) for i in range(rows.start, rows.stop)}
            obstacles = {i: self._obstacle(graph) for i, graph in ready.items()}
            failures = [Failure(i, reason) for i, reason in obstacles.items() if reason]
            items = [i for i, reason in obstacles.items() if not reason]
            if not items:
                return failures
            given, prepared = [graphs[i] for i in items], [ready[i] for i in items]
            vectors = self._rounded(self._encode(prepared), dtype)
            if keep_vectors:
                kept[items if failures else rows] = vectors  # a slice copies without the lock
            guesses = self._decode_own(vectors, given, prepared) if check else []
            for i, guess in zip(items, guesses, strict=check):
                if not guess.verified or guess.graph != graphs[i]:
                    failures.append(Failure(i, explain(graphs[i], ready[i]), wrong=guess.verified))
            if check and dtype == "float32":
                fragile.update(items[n] for n in self._need_float32(vectors, given, prepared))
                fragile.difference_update(failure.item for failure in failures)
            return sorted(failures)

        parts = self._in_batches(work, len(graphs), "checking" if check else "encoding")
        failures = [
            Failure(first + item, reason, wrong, name_item(graphs[item], first + item))
            for part in parts
            for item, reason, wrong, _ in part
        ]
        return kept, failures, sorted(first + item for item in fragile)


def _name_of(dtype: Any) -> str:
    name = dtype.name if isinstance(dtype, np.dtype) else getattr(dtype, "__name__", dtype)
    check_choice("dtype", name, DTYPES)
    return str(name)
