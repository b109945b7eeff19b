"""`DeepRAAM`, the learned codec."""

import math
import os
import time
from itertools import compress
from typing import Any

import numpy as np
import torch

from raam._util.arguments import check_amount, check_count
from raam._util.files import PathLike
from raam._util.torch_modes import plain_torch
from raam.codecs.base import Codec
from raam.codecs.deep import coding, one_level
from raam.codecs.deep.decoder import TreeDecoder
from raam.codecs.deep.encoder import TreeEncoder
from raam.codecs.deep.fitting import Run
from raam.codecs.deep.lessons import hold_out
from raam.codecs.deep.objective import Autoencoder
from raam.codecs.outcomes import Guess
from raam.errors import InputError
from raam.graph import Graph
from raam.graph.flatten import flatten, unflatten, unknown_label
from raam.model.base import Argument
from raam.model.failures import Failure, unfit_error
from raam.model.storage import Tensors, checksum
from raam.neural.averaged_run import agree_on_run
from raam.neural.distributed import Team
from raam.neural.forest import Forest, as_batch
from raam.neural.layers import check_sizes
from raam.neural.training import Measures, resolve_device
from raam.neural.vocabulary import Vocabulary, too_large

_REPORT_WORK = 2e8  # nodes times labels in the final check, which takes a few seconds
_CHECK_SECONDS, _CHECK_SHARE = 2.0, 0.04  # how long that may go on past `max_seconds`
_LIGHT_LAYERS = 128 * 256  # past this dim * (dim + hidden), the layers are most of that work
_TRUSTED_ERROR, _DECODER_WEIGHT = 0.6, 0.05  # a code's units have a mean square of 1


class DeepRAAM(Codec):
    """A RAAM whose compressor and reconstructor are learned: short codes for small structures.

    It takes any graph over the labels that it was fitted on. It is statistical: `fit` does not
    raise when a structure fails to come back, and `describe()["exact_share"]` says how many do.
    Strict `encode` and `decode` refuse the rest.

    Args:
        dim: the vectors' width, from 4 to 2,048.
        hidden: the width of the nonlinear branches; by default `dim`, and at least 64.
        variational: whether to shape the code space for `sample` and for search.
        beta: the weight of the variational loss. More is smoother and less exact.
        validation: the share of structures that is kept out of training to measure it. By default
            up to 5% of a set of 1,000 or more, and none of a smaller one.
        max_seconds: the limit on `fit`, which ends sooner if there is nothing left to gain.
        max_steps: a limit that, unlike time, gives the same model in every run.
        learning_rate: its peak.
        seed: for the starting weights, the split, the batches and the noise.
        device: "cpu" (the default), "cuda", "cuda:N" or "auto".
        checkpoint: a file that keeps the state of training. If it exists, `fit` resumes from it,
            and the limits count the earlier time and steps.
        distributed: whether the processes that `torchrun` started train one model together.

    Attributes:
        history: the measurements of the last `fit`; not saved.
    """

    name = "deep"
    hidden: Any = Argument()
    _batch_size = 1024

    def __init__(
        self,
        dim: int = 64,
        *,
        hidden: int | None = None,
        variational: bool = False,
        beta: float = 0.2,
        validation: float | None = None,
        max_seconds: float | None = 120,
        max_steps: int | None = None,
        learning_rate: float = 0.008,
        seed: int = 0,
        device: str | None = None,
        checkpoint: PathLike | None = None,
        distributed: bool = True,
    ) -> None:
        check_sizes(dim, 1 if hidden is None else hidden, seed)
        check_amount("beta", beta)
        check_amount("learning_rate", learning_rate)
        check_amount("max_seconds", max_seconds, optional=True)
        check_count("max_steps", max_steps, optional=True)
        check_amount("validation", validation, optional=True)
        if (validation or 0) >= 1:
            raise InputError(f"validation is a share below 1, such as 0.05, not {validation!r}")
        if not isinstance(checkpoint, str | os.PathLike | None):
            raise InputError(f"checkpoint must be the path of a file, not {checkpoint!r}")
        self.dim, self.hidden, self.seed = dim, hidden, seed
        self.variational, self.beta, self.validation = variational, beta, validation
        self.max_seconds, self.max_steps, self.learning_rate = max_seconds, max_steps, learning_rate
        self.device, self.checkpoint, self.distributed = device, checkpoint, distributed
        self.hidden_ = hidden or max(64, dim)
        self.history: list[Measures] = []

    @property
    def encoder(self) -> TreeEncoder:
        """The module behind `encode`. Training it changes this model."""
        self._require_fit()
        return self._network.encoder

    @property
    def decoder(self) -> TreeDecoder:
        """The module behind `decode`. Training it changes this model."""
        self._require_fit()
        return self._network.decoder

    @property
    def vocabulary(self) -> Vocabulary:
        """The labels that the model takes."""
        return self.encoder.vocabulary

    def compress(self, label: Any, child_vectors: Any, *, strict: bool = True) -> Any:
        """Return the vector, of shape (dim,), of a tree with this label and these children.

        By default the children are decoded and the result is checked. With `strict=False` the
        compressor alone joins any vectors, and tensors give a tensor that carries gradients.
        """
        if strict:
            return super().compress(label, child_vectors)
        return one_level.compress(self.encoder, label, child_vectors)

    def reconstruct(self, vector: Any, *, strict: bool = True) -> tuple[Any, Any]:
        """Return a tree's root label and its children's vectors, of shape (children, dim).

        By default the tree is decoded, and the vectors are its subtrees' exact codes. With
        `strict=False` the reconstructor alone splits any vector, and a tensor gives a tensor that
        carries gradients. An edge's label and each attribute then count as children too.
        """
        if strict:
            return super().reconstruct(vector)
        return one_level.reconstruct(self.decoder, vector)

    def loss(self, predicted: torch.Tensor, trees: Any) -> torch.Tensor:
        """Return a differentiable scalar that is small when each row decodes to its structure.

        It is the squared error to each structure's code, plus the decoder's mean cross-entropy over
        all nodes, in which deep ones count as much as the root. Read a network trained on it with
        `decode(strict=False)`.

        Args:
            predicted: of shape (rows, dim), on any device.
            trees: one structure for each row.
        """
        batch = as_batch(trees, self.vocabulary)
        self.decoder.check_vectors(predicted, len(batch))
        with plain_torch(), torch.no_grad():
            codes = self.encoder(batch).to(predicted)
        errors = predicted - codes
        squares = errors.square().mean(dim=1, keepdim=True)
        # Far from a code the decoder's gradient misleads, so it is asked about a point nearer in.
        near = codes + errors * (_TRUSTED_ERROR / squares.detach().sqrt()).clamp(max=1)
        return squares.mean() + _DECODER_WEIGHT * self.decoder.loss(near, batch)

    def sample(self, count: int = 1, *, seed: int | None = None) -> list[Graph]:
        """Return well-formed structures decoded from random points of a variational model.

        The points follow a normal distribution fitted to the codes of the training set.
        """
        self._require_fit()
        check_count("count", count, least=0)
        check_count("seed", seed, least=0, optional=True)
        if not self.variational:
            raise InputError("sample needs a prior: fit a DeepRAAM(variational=True)")
        noise = np.random.default_rng(seed).standard_normal((count, self.dim))
        return self._conform(self._prior["mean"] + noise @ self._prior["axes"])

    def interpolate(self, start: Any, end: Any, steps: int = 8) -> list[Graph]:
        """Return the well-formed best guesses at `steps` points, from one code to another."""
        check_count("steps", steps, least=2)
        first, last = self.encode([start, end], strict=False).astype(np.float64)
        points = np.linspace(first, last, steps)
        nearest = self.decode(points, strict=False)
        ends = nearest[0], nearest[-1]  # they stand even if no training structure was like them
        pairs = zip(nearest, self._conform(points), strict=True)
        return [guess if guess in ends else regular for guess, regular in pairs]

    def describe(self) -> dict[str, Any]:
        """Return the sizes, and how training went.

        `exact_share` is the share of `checked` structures given to `fit` that came back: all of
        them, or a random sample of a large set.
        """
        sizes = {"dim": self.dim, "hidden": self.hidden, "labels": len(self.vocabulary.labels)}
        return {**sizes, "variational": self.variational, **self._report}

    def _conform(self, points: np.ndarray) -> list[Graph]:
        def work(rows: slice) -> list[Graph]:
            return coding.conform(self._network, points[rows])

        parts = self._in_batches(work, len(points), "decoding")
        return [unflatten(tree) for part in parts for tree in part]

    def _build(self, vocabulary: Vocabulary) -> None:
        beta = self.beta if self.variational else None
        self._network = Autoencoder(vocabulary, self.dim, self.hidden, self.seed, beta)
        self._prior: Tensors = {}

    def _fit(self, graphs: list[Graph], strict: bool) -> None:
        deadline = time.monotonic() + (math.inf if self.max_seconds is None else self.max_seconds)
        team = Team(resolve_device(self.device), join=self.distributed)
        distinct = {graph: flatten(graph) for graph in graphs}
        if any(map(too_large, distinct.values())):
            reasons = (too_large(distinct[graph]) for graph in graphs)
            raise unfit_error(graphs, [Failure(i, why) for i, why in enumerate(reasons) if why])
        self._build(Vocabulary.of(distinct.values(), flat=True))
        self._network.to(team.device)
        forest = Forest(distinct.values(), self.vocabulary, flat=True)

        arrays = {"labels": forest.labels, "children": forest.children}
        known = self.vocabulary.state()
        data = checksum({key: known[key] for key in ("labels", "degrees", "max_nodes")}, arrays)
        checkpoint = agree_on_run(team, data, self.get_params())

        random = np.random.default_rng(self.seed)
        held = hold_out(forest, self.validation, random)
        plain = np.array([graph is tree for graph, tree in distinct.items()])
        run = Run(self._network, forest, held, plain, team, self.seed, self.learning_rate)
        left = max(0, -team.agree(time.monotonic() - deadline))
        self.history = run.train(left if left < math.inf else None, self.max_steps, checkpoint)

        grace = max(_CHECK_SECONDS, _CHECK_SHARE * (self.max_seconds or 0))
        deadline = max(deadline, time.monotonic()) + grace
        sample = self._affordable(graphs, random)
        share, count = self._exact_share(sample, deadline - grace / 3, team)
        self._report = {"exact_share": share, "checked": count}
        if unseen := list(compress(distinct, held)):
            share, _ = self._exact_share(self._affordable(unseen, random), deadline, team)
            self._report["validation_exact_share"] = share
        self._report["steps"] = self.history[-1]["steps"] if self.history else 0
        if self.variational:
            self._prior = _normal_fit(self.encode(sample, strict=False))

    def _exact_share(self, graphs: list[Graph], deadline: float, team: Team) -> tuple[float, int]:
        """Check ever larger batches while there is time; return the share and how many that was."""
        start, exact, done, size = time.monotonic(), 0, 0, 1
        while size > 0 and (part := graphs[done : done + size]):
            hopeful = list(compress(part, coding.may_return(self._network, part)))
            exact, done = exact + self.evaluate(hopeful).exact, done + len(part)
            now = time.monotonic()
            affordable = done * (deadline - now) / (now - start + 1e-9) / 2
            size = int(-team.agree(-min(8 * done, self._batch_size, affordable)))
        return exact / done, done

    def _affordable(self, graphs: list[Graph], random: np.random.Generator) -> list[Graph]:
        """Return all the graphs if checking them is quick, and otherwise a random sample."""
        order = random.permutation(len(graphs))
        nodes = np.array([len(graph) for graph in graphs])[order].cumsum()
        layers = 1000 * max(1, self.dim * (self.dim + self.hidden) / _LIGHT_LAYERS)
        most_nodes = _REPORT_WORK / (len(self.vocabulary) + layers)
        count = max(100, nodes.searchsorted(most_nodes, "right"))
        return [graphs[item] for item in order[:count]]

    def _prepare(self, graph: Graph) -> Graph:
        return flatten(graph)

    def _obstacle(self, graph: Graph) -> str | None:
        return too_large(graph) or unknown_label(graph, self.vocabulary.ids)

    def _remedy(self, graph: Graph) -> str:
        if len(graph) > self.vocabulary.max_nodes:
            return "it is far larger than any that was fitted; fit on its like, or use LinearRAAM"
        return "the model has not learned it; train for longer, raise dim, or use LinearRAAM"

    def _encode(self, graphs: list[Graph]) -> np.ndarray:
        return coding.encode(self._network, graphs)

    def _decode(self, vectors: np.ndarray) -> list[Guess]:
        return coding.decode(self._network, vectors)

    def _decode_freely(self, vectors: np.ndarray) -> list[Guess]:
        return coding.decode(self._network, vectors, ruled=False)

    def _decode_own(
        self, vectors: np.ndarray, graphs: list[Graph], prepared: list[Graph]
    ) -> list[Guess]:
        return coding.decode(self._network, vectors, checking=True)

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        weights = self._network.state_dict()
        tensors = {name: weight.float().cpu().numpy() for name, weight in weights.items()}
        return {
            "vocabulary": self.vocabulary.state(),
            "report": self._report,
        }, tensors | self._prior

    def _restore(self, state: dict[str, Any], tensors: Tensors) -> None:
        vocabulary, self._report = Vocabulary(**state["vocabulary"]), dict(state["report"])
        if tensors["encoder.labels"].shape != (len(vocabulary), self.dim):
            raise InputError("the label table does not match the vocabulary")
        self._build(vocabulary)
        names = self._network.state_dict()
        self._network.load_state_dict({name: torch.from_numpy(tensors[name]) for name in names})
        if self.variational:
            self._prior = {name: tensors[name] for name in ("mean", "axes")}


def _normal_fit(vectors: np.ndarray) -> Tensors:
    """Return the mean, and the principal axes as rows, each as long as its standard deviation."""
    mean = vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(vectors.T, bias=True))
    return {"mean": mean, "axes": (axes * np.sqrt(variances.clip(0))).T.astype(np.float32)}
