"""`DeepRAAM`, the learned codec."""

from typing import Any

import numpy as np
import torch
from torch import nn

from raam.arrays import as_vectors
from raam.codecs.base import Codec, Guess
from raam.codecs.deep import checksum
from raam.codecs.deep.decoder import TreeDecoder
from raam.codecs.deep.encoder import TreeEncoder
from raam.codecs.deep.forest import Forest
from raam.codecs.deep.vocabulary import Vocabulary
from raam.codecs.flatten import flatten, unflatten
from raam.files import PathLike
from raam.graph import Graph
from raam.storage import Tensors
from raam.training import Trainer, resolve_device

_TOLERANCE = 1e-4


class DeepRAAM(Codec):
    """A RAAM whose compressor and reconstructor are learned."""

    name = "deep"

    def __init__(
        self,
        dim: int | None = None,
        *,
        hidden: int = 128,
        max_seconds: float | None = 60,
        seed: int = 0,
        device: str | None = None,
        checkpoint: PathLike | None = None,
    ) -> None:
        self.dim, self.hidden, self.seed = dim or 64, hidden, seed
        self.max_seconds, self.device = max_seconds, device

    def _build(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.encoder = TreeEncoder(vocabulary, self.dim, self.hidden, self.seed)
        self.decoder = TreeDecoder(vocabulary, self.dim, self.hidden, self.seed)
        self._modules = nn.ModuleDict({"encoder": self.encoder, "decoder": self.decoder})

    def _fit(self, graphs: list[Graph], strict: bool) -> None:
        self._build(Vocabulary.of(graphs))
        self._modules.to(resolve_device(self.device))
        forest, random = Forest(graphs, self.vocabulary), np.random.default_rng(self.seed)
        optimizer = torch.optim.AdamW(self._modules.parameters(), 3e-3, fused=True)

        def epoch() -> dict[str, float]:
            for _ in range(20):
                batch = forest.batch(random.permutation(len(forest))[:128])
                vectors = self.encoder(batch)
                noise = torch.from_numpy(random.normal(0, 0.03, vectors.shape)).to(vectors)
                loss = self.decoder.loss(vectors + noise, batch)
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(self._modules.parameters(), 1.0)
                optimizer.step()
            return {"loss": loss.item()}

        Trainer(epoch, done=lambda m: m["loss"] < 3e-4, max_seconds=self.max_seconds).run()

    def _prepare(self, graph: Graph) -> Graph:
        return flatten(graph)

    def _obstacle(self, graph: Graph) -> str | None:
        return self.vocabulary.obstacle(graph)

    def _remedy(self, graph: Graph) -> str:
        return "the model has not learned it; train for longer, raise dim, or use LinearRAAM"

    @torch.no_grad()
    def _encode(self, graphs: list[Graph]) -> np.ndarray:
        batch = Forest(graphs, self.vocabulary, flat=True).batch()
        return self.encoder(batch, torch.float64).float().cpu().numpy()

    def _decode(self, vectors: np.ndarray) -> list[Guess]:
        given = vectors.astype(np.float64).clip(-1e6, 1e6)
        trees = self.decoder.read(torch.from_numpy(given))
        again = self._encode(trees)
        verified = np.abs(again - given).max(axis=1) < _TOLERANCE
        verified &= checksum.read(again) == checksum.read(given)
        return [
            Guess(unflatten(tree if good else self.vocabulary.well_formed(tree)), good)
            for tree, good in zip(trees, verified.tolist(), strict=True)
        ]

    def compress(self, label: Any, child_vectors: Any) -> np.ndarray:
        children = self.decode(as_vectors(child_vectors, self.dim))
        return self.encode(Graph.tree(label, *children), strict=False)[0]

    def reconstruct(self, vector: Any) -> tuple[Any, np.ndarray]:
        tree = self._decode_one(vector)
        children = [tree.subgraph(child) for child in tree.children(0)]
        return tree.labels[0], self.encode(children, strict=False)

    def loss(self, predicted: torch.Tensor, trees: Any) -> torch.Tensor:
        """Return the mean cross-entropy of a node when `predicted` is decoded to `trees`."""
        self._require_fit()
        return self.decoder.loss(predicted, trees)

    def describe(self) -> dict[str, Any]:
        self._require_fit()
        return {"model": self.name, "dim": self.dim, "labels": len(self.vocabulary.labels)}

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        tensors = {k: v.cpu().numpy() for k, v in self._modules.state_dict().items()}
        return {"vocabulary": self.vocabulary.state()}, tensors

    def _restore(self, state: dict[str, Any], tensors: Tensors) -> None:
        self._build(Vocabulary(**state["vocabulary"]))
        self._modules.load_state_dict({k: torch.from_numpy(v) for k, v in tensors.items()})
