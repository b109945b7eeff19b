"""Transducers in which one net makes a code from the source, and a tree decoder reads it."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from raam.codecs.deep import Batch, Forest, TreeDecoder, TreeEncoder, Vocabulary
from raam.graph import Graph
from raam.graph.batches import batches
from raam.graph.flatten import flatten, unflatten, unknown_label
from raam.model.failures import Failure, unfit_error
from raam.model.storage import Tensors
from raam.neural.layers import check_sizes
from raam.transducers.base import Predictions
from raam.transducers.trained import TrainedTransducer

_PREDICTED_AT_ONCE = 512
_FOR_NEW_LABELS = "SubtreeMapper, which can move new labels"
_CAUTION = 4  # a power of the decoder's probability, which alone is over one half for most errors


class EndToEnd(TrainedTransducer):
    """The net is a `ModuleDict` with at least a "source_encoder" and a "target_decoder"."""

    _net: nn.ModuleDict
    _vocabularies: tuple[Vocabulary, Vocabulary]
    _noise: ClassVar[float]
    dim: int

    def _configure_net(self, dim: int, *options: Any) -> None:
        self._configure(*options)
        check_sizes(dim, self.hidden, self.seed)
        self.dim = dim

    @abstractmethod
    def _modules(self, source: Vocabulary, target: Vocabulary) -> dict[str, nn.Module]:
        """Return untrained modules."""

    @abstractmethod
    def _loss(self, sources: list[Graph], targets: list[Graph]) -> Callable[[np.ndarray], Tensor]:
        """Return the loss as a function of a batch's positions."""

    def _raam(self, side: str, vocabulary: Vocabulary) -> dict[str, nn.Module]:
        sizes = vocabulary, self.dim, self.hidden, self.seed
        encoder, decoder = TreeEncoder(*sizes), TreeDecoder(*sizes)
        if all(max(degrees) <= 1 for degrees in vocabulary.degrees.values()):
            # For sequences, start by passing the rest on unchanged. A word then looks the same at
            # every position, so what is learned about it in one place holds in the others.
            dim, same = self.dim, torch.eye(self.dim)
            encoder.compressor.up.detach()[dim : 2 * dim, :dim] = same
            decoder.reconstructor.up.detach()[:, :dim] = same
        return {f"{side}_encoder": encoder, f"{side}_decoder": decoder}

    def _build(self, source: Vocabulary, target: Vocabulary) -> None:
        self._vocabularies = source, target
        self._net = nn.ModuleDict(self._modules(source, target))

    def _fit(self, sources: list[Graph], targets: list[Graph]) -> None:
        self._build(Vocabulary.of(sources), Vocabulary.of(targets))
        sizes = np.add([*map(len, sources)], [*map(len, targets)])
        self._train(self._loss(sources, targets), sizes)

    def _either(self, one: Tensor, other: Tensor) -> Tensor:
        """Return each row of one tensor or the other, so that one decoding pass trains both."""
        first = torch.from_numpy(self._random.random((len(one), 1)) < 0.5).to(one.device)
        return self._noisy(torch.where(first, one, other), self._noise)

    @torch.no_grad()
    def _predict(self, sources: list[Graph]) -> Predictions:
        known = self._vocabularies[0].ids
        reasons = (unknown_label(flatten(source), known, _FOR_NEW_LABELS) for source in sources)
        if failures := [Failure(item, why) for item, why in enumerate(reasons) if why]:
            raise unfit_error(sources, failures)
        trees, beliefs = [], []
        for _, batch in batches(sources, _PREDICTED_AT_ONCE):
            guesses, belief = self._guess(batch, self._net["source_encoder"](batch))
            trees += guesses
            beliefs.append(belief)
        graphs = [unflatten(tree) for tree in trees]
        # A tree that no graph flattens to has lost its senseless parts, so it is only a guess.
        whole = [flatten(graph) == tree for graph, tree in zip(graphs, trees, strict=True)]
        return Predictions(graphs, torch.cat(beliefs).double().numpy().clip(0, 1) * whole)

    def _guess(self, sources: list[Graph], codes: Tensor) -> tuple[list[Graph], Tensor]:
        """Return the flattened tree that each source's code gives, and the confidence in it."""
        trees = self._read(codes)
        surprise = self._net["target_decoder"](codes, self._as_targets(trees))
        return trees, torch.exp(-_CAUTION * surprise)

    def _read(self, codes: Tensor) -> list[Graph]:
        """Return flattened trees. As graphs they could have labels that the nets do not know."""
        decoder: Any = self._net["target_decoder"]
        # The right target is often a new combination, which the decoder's grammar would forbid.
        return decoder.free_guesses(codes)

    def _as_targets(self, trees: list[Graph]) -> Batch:
        decoder: Any = self._net["target_decoder"]
        return Forest(trees, decoder.vocabulary, flat=True).batch()

    def _facts(self) -> dict[str, Any]:
        source, target = (len(vocabulary.labels) for vocabulary in self._vocabularies)
        sizes = {"dim": self.dim, "weights": self._weight_count()}
        return sizes | {"source_labels": source, "target_labels": target}

    def _export(self) -> tuple[dict[str, Any], Tensors]:
        return {"vocabularies": [each.state() for each in self._vocabularies]}, self._weights()

    def _import(self, state: dict[str, Any], tensors: Tensors) -> None:
        self._build(*(Vocabulary(**each) for each in state["vocabularies"]))
        self._load_weights(tensors)
