"""The recursive hetero-associative memory of Forcada and Ñeco (1997)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor, nn

from raam.codecs.deep import Forest, TreeDecoder, TreeEncoder, Vocabulary
from raam.graph import Graph
from raam.transducers.end_to_end import EndToEnd


class RHAM(EndToEnd):
    """One encoder and one decoder, trained only so that a source's code decodes to its target.

    The source is never reconstructed, so the code may drop what the target does not need. The
    layers are `DeepRAAM`'s, not the paper's single ones. `confidence` follows the probability that
    the decoder gives its output. A label that no training source had raises `CapacityError`.

    Args:
        dim: the code's width.
        hidden: the width of the layers' nonlinear branch.
        steps: how many batches to train on; by default more for more pairs.
        learning_rate: its peak.
        max_seconds: the limit on `fit`.
        seed: of every random choice.
        device: where to train. Prediction uses the CPU.
    """

    name = "rham"
    _noise = 0.2

    def __init__(
        self,
        dim: int = 96,
        *,
        hidden: int = 64,
        steps: int | None = None,
        learning_rate: float = 5e-3,
        max_seconds: float | None = 120,
        seed: int = 0,
        device: Any = None,
    ) -> None:
        self._configure_net(dim, hidden, steps, learning_rate, max_seconds, seed, device)

    def _default_steps(self, pairs: int) -> int:
        return min(300 + pairs // 15, 5000)

    def _modules(self, source: Vocabulary, target: Vocabulary) -> dict[str, nn.Module]:
        # With the labels numbered alike, the untrained net is a noisy copier, a good start.
        first = target if target.grammar else source  # as a file from 0.1 numbers them
        degrees = first.degrees | source.degrees | target.degrees
        both = Vocabulary(list(degrees), list(degrees.values()), target.max_nodes)
        sizes = both, self.dim, self.hidden, self.seed
        return {"source_encoder": TreeEncoder(*sizes), "target_decoder": TreeDecoder(*sizes)}

    def _loss(self, sources: list[Graph], targets: list[Graph]) -> Callable[[np.ndarray], Tensor]:
        net: Any = self._net
        first = Forest(sources, net.source_encoder.vocabulary)
        second = Forest(targets, net.target_decoder.vocabulary)

        def loss(items: np.ndarray) -> Tensor:
            codes = self._noisy(net.source_encoder(first.batch(items)), self._noise)
            return net.target_decoder.loss(codes, second.batch(items))

        return loss
