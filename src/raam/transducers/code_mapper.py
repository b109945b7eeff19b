"""Chalmers's (1990) holistic transformation: a feed-forward net from one code to another."""

import math
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor, nn
from torch.nn import functional as F

from raam._util.arrays import as_vectors
from raam._util.torch_modes import plain_torch
from raam.codecs.base import Codec
from raam.codecs.deep import DeepRAAM
from raam.errors import CapacityError, InputError
from raam.graph import Graph
from raam.model.base import put_together, shallow_copy, take_apart
from raam.model.storage import Tensors, with_prefix
from raam.neural.layers import Block
from raam.transducers.base import Predictions, share_equal
from raam.transducers.trained import TrainedTransducer

_MOST_WEIGHTS = 2**25  # in the linear map
_SAMPLE, _CHECKED, _ENCODED_AT_ONCE = 4000, 200, 250
_RIDGES = np.logspace(-7, 0, 15)  # relative to the largest variance
_LINEAR_SUFFICES = 0.95
_SIDES = "source_codec", "target_codec"


class _Net(nn.Module):
    """A linear map and a nonlinear branch, between centred and scaled codes."""

    def __init__(self, inputs: int, outputs: int, hidden: int, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed % 2**63)
        self.block = Block(torch.zeros(outputs, inputs), hidden, generator)
        for name, width in ("source", inputs), ("target", outputs):
            self.register_buffer(f"{name}_mean", torch.zeros(width))
            self.register_buffer(f"{name}_spread", torch.ones(()))

    def fit_scale(self, side: str, codes: Tensor) -> None:
        self.get_buffer(f"{side}_mean").copy_(codes.mean(0))
        spread = (codes - codes.mean(0)).square().mean().sqrt()
        self.get_buffer(f"{side}_spread").fill_(float(spread) or 1)

    def scaled(self, side: str, codes: Tensor) -> Tensor:
        return (codes - self.get_buffer(f"{side}_mean")) / self.get_buffer(f"{side}_spread")

    def unscaled(self, outputs: Tensor) -> Tensor:
        return outputs * self.get_buffer("target_spread") + self.get_buffer("target_mean")

    def forward(self, codes: Tensor) -> Tensor:
        return self.unscaled(self.block(self.scaled("source", codes)))


class CodeMapper(TrainedTransducer):
    """A feed-forward net maps a source's code to its target's code, without decoding it.

    It sees root vectors only. The net starts as the least-squares linear map. If that fails on
    pairs left out, a nonlinear branch is trained too, on squared error plus the target codec's own
    `loss` if it has one. `confidence` falls as the net's output lies further from the code of the
    structure that it decodes to. The saved file holds both codecs.

    Args:
        source_codec: any codec. A fitted one is used as it is, and an unfitted one is copied and
            fitted. By default a `DeepRAAM`, which gets half of the time.
        target_codec: likewise. By default one codec serves both sides.
        hidden: the width of the nonlinear branch.
        steps: how many batches to train on; by default none if the linear map suffices.
        learning_rate: its peak.
        max_seconds: the limit on `fit`. An unfitted codec that you give keeps its own limit.
        seed: of every random choice.
        device: where to train. The net then predicts on the CPU; a codec stays where it is.

    Attributes:
        codecs: the fitted source and target codecs.
    """

    name = "map"
    _net: _Net
    _batch_size = 128
    codecs: tuple[Codec, Codec]

    def __init__(
        self,
        source_codec: Codec | None = None,
        target_codec: Codec | None = None,
        *,
        hidden: int = 256,
        steps: int | None = None,
        learning_rate: float = 3e-3,
        max_seconds: float | None = 120,
        seed: int = 0,
        device: Any = None,
    ) -> None:
        for side, codec in zip(_SIDES, (source_codec, target_codec), strict=True):
            if codec is not None and not isinstance(codec, Codec):
                raise InputError(f"{side} must be a codec, such as raam.RAAM(), not {codec!r:.60}")
        self.source_codec, self.target_codec = source_codec, target_codec
        self._configure(hidden, steps, learning_rate, max_seconds, seed, device)

    @plain_torch()
    @torch.no_grad()
    def map_vectors(self, vectors: Any) -> np.ndarray:
        """Return the target codec's vectors, of shape (rows, its dim), for the source codec's."""
        self._require_fit()
        codes = torch.tensor(as_vectors(vectors, self.codecs[0].dim), dtype=torch.float32)
        return self._net(codes).numpy()

    def _default_steps(self, pairs: int) -> int:
        return min(400 + pairs // 5, 4000)

    def _fit_codecs(self, sources: list[Graph], targets: list[Graph]) -> tuple[Codec, Codec]:
        first, second = self.source_codec, self.target_codec
        if first is None:
            seconds = self.max_seconds and self.max_seconds / 2
            first = DeepRAAM(max_seconds=seconds, seed=self.seed, device=self.device)
        if second is None or second is first:
            return (_fitted(first, sources + targets),) * 2
        return _fitted(first, sources), _fitted(second, targets)

    def _fit(self, sources: list[Graph], targets: list[Graph]) -> None:
        self.codecs = first, second = self._fit_codecs(sources, targets)
        if first.dim * second.dim > _MOST_WEIGHTS:
            raise CapacityError(
                f"a map from {first.dim:,} to {second.dim:,} units has over {_MOST_WEIGHTS:,} "
                "weights; use narrower codecs, or SubtreeMapper"
            )
        order = self._random.permutation(len(sources)).tolist()
        sources, targets = ([side[item] for item in order] for side in (sources, targets))
        x, y = self._encoded(sources[:_SAMPLE], targets[:_SAMPLE])
        self._net = net = _Net(first.dim, second.dim, self.hidden, self.seed)
        net.fit_scale("source", x)
        net.fit_scale("target", y)
        linear, left_out = _least_squares(net.scaled("source", x), net.scaled("target", y))
        net.block.up.detach()[:, : second.dim] = linear
        self._spacing = _spacing(y[:1000].numpy())
        if not self._seconds_left():
            return
        if self.steps is None:
            guesses = _read(second, net.unscaled(left_out[:_CHECKED]))
            if share_equal(guesses, targets[: len(guesses)]) >= _LINEAR_SUFFICES:
                return
        if len(sources) > len(x) == _SAMPLE:
            more = self._encoded(sources[_SAMPLE:], targets[_SAMPLE:])
            x, y = torch.cat([x, more[0]]), torch.cat([y, more[1]])
        self._train_branch(x, y, targets[: len(x)])

    def _encoded(self, sources: list[Graph], targets: list[Graph]) -> tuple[Tensor, Tensor]:
        """Return the codes of as many pairs, from the start, as half of the time left allows."""
        (first, second), reserve = self.codecs, self._seconds_left() / 2
        x, y = [], []
        for start in range(0, len(sources), _ENCODED_AT_ONCE):
            x.append(first.encode(sources[start : start + _ENCODED_AT_ONCE], strict=False))
            y.append(second.encode(targets[start : start + _ENCODED_AT_ONCE], strict=False))
            if self._seconds_left() <= reserve < math.inf:
                break
        return torch.from_numpy(np.concatenate(x)), torch.from_numpy(np.concatenate(y))

    def _train_branch(self, x: Tensor, y: Tensor, targets: list[Graph]) -> None:
        net, decoding = self._net, getattr(self.codecs[1], "loss", None)

        def loss(items: np.ndarray) -> Tensor:
            device = net.block.up.device
            made, wanted = net(x[items].to(device)), y[items].to(device)
            error = F.mse_loss(net.scaled("target", made), net.scaled("target", wanted))
            if decoding is None:
                return error
            return error + decoding(made, [targets[item] for item in items]).to(device)

        self._train(loss, np.array([len(target) for target in targets]))

    def _predict(self, sources: list[Graph]) -> Predictions:
        first, second = self.codecs
        made = self.map_vectors(first.encode(sources, strict=False))
        guesses = _read(second, made)
        gaps = np.linalg.norm(made - _codes_or_far(second, guesses), axis=1).astype(np.float64)
        return Predictions(guesses, 0.5 ** ((2 * gaps / self._spacing) ** 2))

    def _facts(self) -> dict[str, Any]:
        names = (f"{type(codec).__name__} of width {codec.dim}" for codec in self.codecs)
        return dict(zip(_SIDES, names, strict=True)) | {"weights": self._weight_count()}

    def _export(self) -> tuple[dict[str, Any], Tensors]:
        tensors = {f"net.{name}": weight for name, weight in self._weights().items()}
        contents = []
        for number, codec in enumerate(dict.fromkeys(self.codecs)):
            content, parts = take_apart(codec)
            contents.append(content)
            tensors |= {f"codec{number}.{name}": part for name, part in parts.items()}
        return {"codecs": contents, "spacing": self._spacing}, tensors

    def _import(self, state: dict[str, Any], tensors: Tensors) -> None:
        codecs = [
            put_together(each, with_prefix(f"codec{n}.", tensors))
            for n, each in enumerate(state["codecs"])
        ]
        self.codecs, self._spacing = (codecs[0], codecs[-1]), float(state["spacing"])
        self._net = _Net(codecs[0].dim, codecs[-1].dim, self.hidden, self.seed)
        self._load_weights(with_prefix("net.", tensors))


def _fitted(codec: Codec, graphs: list[Graph]) -> Codec:
    """Return a copy, so that the caller's codec neither changes nor can change this model."""
    if codec.__sklearn_is_fitted__():
        return shallow_copy(codec)
    return shallow_copy(codec).fit(list(dict.fromkeys(graphs)))


def _least_squares(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Return the best ridge map between centred rows, and what it gives for each one left out."""
    u, singular, vt = torch.linalg.svd(x.double(), full_matrices=False)
    variances, projected = singular.square(), u.T @ y.double()

    def left_out(ridge: float) -> Tensor:
        kept = variances / (variances + ridge)
        leverage = (u.square() @ kept + 1 / len(x)).clamp(max=1 - 1e-12)
        return y - (y - (u * kept) @ projected) / (1 - leverage[:, None])

    ridges = (_RIDGES * max(float(variances[0]), 1e-12)).tolist()
    ridge = min(ridges, key=lambda each: float((left_out(each) - y).square().sum()))
    linear = vt.T * (singular / (variances + ridge)) @ projected
    return linear.float(), left_out(ridge).float()


def _spacing(codes: np.ndarray) -> float:
    """Return the usual distance from a code to the nearest other one."""
    distinct = np.unique(codes, axis=0)
    if len(distinct) < 2:
        return float(np.linalg.norm(distinct)) or 1.0
    return float(np.median(np.partition(cdist(distinct, distinct), 1, axis=1)[:, 1]))


def _read(codec: Codec, vectors: Any) -> list[Graph]:
    """Return best guesses. The right target often combines labels as no training target did."""
    return [guess.graph for guess in codec._guesses(vectors, freely=True)]


def _codes_or_far(codec: Codec, graphs: list[Graph]) -> np.ndarray:
    """Return the graphs' codes; a wild guess that the codec cannot take is infinitely far."""
    try:
        return codec.encode(graphs, strict=False)
    except CapacityError as error:
        codes = np.full((len(graphs), codec.dim), np.inf, np.float32)
        items = sorted(set(range(len(graphs))) - set(error.items))
        codes[items] = codec.encode([graphs[item] for item in items], strict=False)
        return codes
