"""The predictors' contract, written once for classes and for numbers."""

import dataclasses
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from raam._util.arguments import check_amount, check_count
from raam._util.files import PathLike
from raam._util.torch_modes import plain_torch
from raam.errors import InputError
from raam.formats import Corpus
from raam.graph import Graph
from raam.integrations import as_graph, as_graphs
from raam.model.base import Argument
from raam.model.storage import Tensors, with_prefix
from raam.model.transformer import Transformer
from raam.neural.averaged_run import agree_on_run
from raam.neural.distributed import Team
from raam.neural.layers import check_sizes
from raam.neural.training import Measures, resolve_device
from raam.predictors import schedule
from raam.predictors.batch import Batch
from raam.predictors.columns import (
    Columns,
    NodeTargets,
    attribute_names,
    node_columns,
    require_values,
    validation_pair,
    whole_columns,
)
from raam.predictors.encoder import Reading, RecursiveEncoder
from raam.predictors.ensemble import Ensemble
from raam.predictors.features import Features
from raam.predictors.fragments import Candidate, ridge_path
from raam.predictors.pretrained.label_vectors import LabelVectors
from raam.predictors.splits import numbered
from raam.predictors.targets import Classes, Targets
from raam.predictors.training import Examples, Run, digest

_CHUNK_NODES = 20_000


class HeldOut(NamedTuple):
    """The predictions that `fit` made for examples which the predicting network had not seen.

    Attributes:
        items: their positions among the structures given to `fit`, in order. Those of
            `validation_data` are numbered on from there.
        predictions: as from `predict`.
        nodes: with node targets there is an entry for each node that has a target, and this is its
            number in its structure. Otherwise it is None.
    """

    items: np.ndarray
    predictions: np.ndarray
    nodes: np.ndarray | None


class Predictor(Transformer):
    """Learns a class or a number from structures, or one for each of their nodes.

    It takes any graph. Ordered trees and acyclic graphs are folded from the leaves up by a learned
    compressor. If the training set has an undirected graph, or mostly graphs with cycles, the
    compressor is iterated over the edges instead. A label counts by itself, by its lower case and
    by its spelling, so a new one is no error. Numeric attributes count as numbers. `meta` is never
    read. For targets on whole structures, a linear model on counts of small fragments is blended in
    where that lowers the held-out loss.

    Calls take a batch or a single item and always return a batch. They work through a `Corpus` or
    an iterator a part at a time. A structure's answer depends on the rest of its batch only by
    rounding: about 1e-6 of an embedding's length, and 1e-3 with a Hugging Face model.

    Args:
        dim: the width of the networks' states and of `embed`'s vectors.
        node_targets: True if each inner node's label is its target, or the name of the node
            attribute that holds the target, or a list of names. The model never reads them as
            input. An inner label is predicted from the node's subtree, and an attribute also from
            the node's parent.
        label_vectors: pretrained vectors for the node labels. A GloVe or word2vec text file, of
            which the model keeps the first 100,000 words and the training set's; or a Hugging Face
            model's name or folder, which must still be there to predict. That reads a tree's
            leaves, a chain or a CoNLL-U sentence as one text. If `RAAM_VECTOR_CACHE` names a
            folder, its vectors are kept there for later runs.
        ordered: whether the order of a directed graph's edges and roots means something. That of an
            undirected graph never does.
        members: the number of networks. By default five for a small training set, and one for a
            large one. Each holds out another part of the examples.
        validation: the share of examples that each network holds out to choose the length of
            training: by default a tenth, and at most 5,000. Of fewer than 30 examples, or with 0,
            none is held out, and training goes on until they are learned by heart.
        dropout: by default from none for a few labels to 0.4 for a language.
        learning_rate: its peak.
        max_seconds: a limit on `fit`, which otherwise ends when the held-out loss stops falling.
            The time for label vectors does not count, and the last measurements add a little.
        max_steps: a limit that, unlike time, gives the same model in every run.
        seed: for the starting weights, the split, the batches and the dropout.
        device: where to train: "cpu" (the default), "cuda", "cuda:N" or "auto".
        checkpoint: a file that keeps the state of training. If it exists, `fit` resumes from it,
            and the limits count the earlier time and steps.
        distributed: whether the processes that `torchrun` started train one model together.

    Attributes:
        history: the learning curve, which is saved with the model. Each entry has `steps`, `passes`
            over the examples, the training `loss`, and the networks' `validation_loss` and
            `validation_score` beside `baseline_loss` and `baseline_score`. The weights that are
            kept are those with the least `validation_loss`.
        held_out_: a `HeldOut` after `fit`, or None if nothing was held out. It is not saved.
    """

    dim: Any = Argument()
    members: Any = Argument()
    _kind: ClassVar[type[Targets]]
    held_out_: HeldOut | None = None

    def __init__(
        self,
        dim: int = 64,
        *,
        node_targets: NodeTargets = False,
        label_vectors: PathLike | None = None,
        ordered: bool = True,
        members: int | None = None,
        validation: float | None = None,
        dropout: float | None = None,
        learning_rate: float = 0.008,
        max_seconds: float | None = None,
        max_steps: int | None = None,
        seed: int = 0,
        device: str | None = None,
        checkpoint: PathLike | None = None,
        distributed: bool = True,
    ) -> None:
        check_sizes(dim, dim, seed)
        attribute_names(node_targets)
        check_count("members", members, optional=True, most=100)
        check_amount("validation", validation, optional=True, most=0.5)
        check_amount("dropout", dropout, optional=True, most=0.9)
        check_amount("learning_rate", learning_rate)
        check_amount("max_seconds", max_seconds, optional=True, least=0.001)
        check_count("max_steps", max_steps, optional=True)
        for name, path in ("label_vectors", label_vectors), ("checkpoint", checkpoint):
            if not isinstance(path, str | os.PathLike | None) or path == "":
                raise InputError(f"{name} must be a name or a path, not {path!r:.60}")
        if ordered not in (True, False):
            raise InputError(f"ordered must be True or False, not {ordered!r}")
        self.dim, self.node_targets, self.label_vectors = dim, node_targets, label_vectors
        self.ordered, self.members, self.validation = ordered, members, validation
        self.dropout, self.learning_rate, self.seed = dropout, learning_rate, seed
        self.max_seconds, self.max_steps = max_seconds, max_steps
        self.device, self.checkpoint, self.distributed = device, checkpoint, distributed
        self.history: list[Measures] = []

    def fit(
        self, graphs: Any, y: Any = None, *, groups: Any = None, validation_data: Any = None
    ) -> Self:
        """Learn the targets. If this raises, the model stays as it was.

        Args:
            graphs: the structures.
            y: a target for each structure; nothing with `node_targets`. Several targets are a 2-D
                array, a data frame or a mapping of names to columns. None, NaN and blank text are
                missing. A regressor also takes numbers as text, and "NA" as missing.
            groups: a value for each structure, such as its scaffold. A group is held out whole.
            validation_data: `(graphs, y)` to hold out instead of a part of `graphs`. With
                `node_targets`, the structures alone.
        """
        given = as_graphs(graphs)
        if not given:
            raise InputError("fit needs at least one structure")
        with self._refitting() as fresh:
            fresh._fit(given, y, numbered(groups, len(given), "groups"), validation_data)
        return self

    def predict(self, graphs: Any) -> np.ndarray:
        """Return an array of shape (structures,), or (structures, targets) for several.

        With node targets it is the first root's prediction, or that of the mean over the nodes of a
        graph without order.
        """
        return self._predictions(self._outputs(graphs))

    def predict_nodes(self, graphs: Any) -> list[np.ndarray]:
        """Return for each structure what `predict` would, with a row for each of its nodes.

        A model of whole trees predicts for each node's subtree, in time that grows with the nodes
        times the depth. A model of whole graphs predicts as if all nodes were like that one.
        """
        return [self._predictions(outputs) for outputs in self._node_outputs(graphs)]

    def embed(self, graphs: Any) -> np.ndarray:
        """Return float32 vectors of shape (structures, dim) that are near for like predictions.

        On the training set they have a mean of 0 and a mean squared length of about 1, of which the
        predictions make nine tenths and the networks' states the rest.
        """
        self._require_fit()
        return np.concatenate(self._each(graphs, self._ensemble.embed))

    def transform(self, graphs: Any) -> Any:
        """`embed`, under the name that scikit-learn's pipelines use."""
        return self._as_output(self.embed(graphs), graphs)

    def fit_transform(self, graphs: Any, y: Any = None, **options: Any) -> Any:
        """`fit`, then `transform`."""
        graphs = list(graphs) if isinstance(graphs, Iterator) else graphs
        return self.fit(graphs, y, **options).transform(graphs)

    def evaluate(self, graphs: Any, y: Any = None) -> dict[str, Any]:
        """Return the scores, as JSON values, beside those of the commonest class or the mean.

        The keys are `measure` ("accuracy" or "r2"), its mean over the targets as `score` and
        `baseline`, the `count` of examples, and `targets`. That has for each name its `count`, its
        measures, and the same under `baseline`: `accuracy`, `balanced_accuracy` and for two
        classes `roc_auc`; or `r2`, `rmse` and `mae`. Missing targets are left out.

        Without `y`, a model with node targets takes them from the structures. For attributes it
        scores all nodes. For inner labels it scores the roots, and all nodes under the key `nodes`.
        """
        self._require_fit()
        given, targets = as_graphs(graphs), self._ensemble.targets
        values = targets.encode(columns := self._to_score(given, y))
        if not columns.per_node:
            return targets.evaluate(self._outputs(given), values)
        parts = self._each(given, lambda batch: self._ensemble.run(batch, per_node=True)[0])
        firsts = np.cumsum([0, *map(len, given)])[:-1]
        return self._scores(np.concatenate(parts), values, np.isin(range(len(values)), firsts))

    def score(self, graphs: Any, y: Any = None) -> float:
        """Return `evaluate`'s `score`: the accuracy, or the share of variance explained (R²)."""
        return self.evaluate(graphs, y)["score"]

    def describe(self) -> dict[str, Any]:
        """Return the sizes, and how training went.

        `held_out_score` stands beside `baseline_score`, in the `measure` of `evaluate`, whose whole
        answer is under `held_out`. All three are None if nothing was held out. They come from
        single networks, on examples that chose the length of training and the blend. `parts` has
        the scores of the networks and of the fragments alone.
        """
        self._require_fit()
        features, scores = self._ensemble.features, self._report["held_out"] or {}
        return {
            "dim": self.dim,
            "method": "folding" if features.folds else "rounds",
            "members": self.members,
            "features": len(features.names),
            "label_vectors": features.vectors and features.vectors.source,
            "node_targets": features.hidden or self._reading == "subtree",
            "targets": self.target_names_,
            "measure": self._kind.measure,
            "held_out_score": scores.get("score"),
            "baseline_score": scores.get("baseline"),
            **self._report,
        }

    @property
    def target_names_(self) -> list[str]:
        """The targets' names; without any given, "target", or "0", "1" and so on for several."""
        self._require_fit()
        return list(self._ensemble.targets.names)

    @property
    def encoder(self) -> RecursiveEncoder:
        """The first network's encoder. Training it changes this model, so train a copy."""
        self._require_fit()
        return self._ensemble.networks[0].encoder

    def move_label_vectors(self, folder: PathLike) -> Self:
        """Open the Hugging Face model from this folder from now on. Its weights are checked."""
        self._require_fit()
        if vectors := self._ensemble.features.vectors:
            vectors.move(folder)
        return self

    def _learn_targets(self, columns: Columns) -> Targets:
        return self._kind.learn(columns)

    def _columns(self, graphs: list[Graph], y: Any) -> Columns:
        if not self.node_targets:
            return whole_columns(y, graphs)
        if y is not None:
            raise InputError("with node_targets the structures hold the targets, so leave y out")
        return node_columns(self.node_targets, graphs)

    def _to_score(self, graphs: list[Graph], y: Any) -> Columns:
        if y is not None or self._reading == "whole":
            return whole_columns(y, graphs)
        return node_columns(self._ensemble.features.hidden or True, graphs)

    def _fit(self, graphs: list[Graph], y: Any, groups: np.ndarray | None, extra: Any) -> None:
        team = Team(resolve_device(self.device), join=self.distributed)
        hidden, count = attribute_names(self.node_targets), len(graphs)
        self._reading: Reading = (
            "context" if hidden else "subtree" if self.node_targets else "whole"
        )
        columns = self._columns(graphs, y)
        require_values(columns, bool(hidden))
        targets = self._learn_targets(columns)
        values = targets.encode(columns)
        if extra is not None:
            more, more_y = validation_pair(extra, columns.per_node)
            more_values = targets.encode(self._columns(more, more_y))
            if isinstance(targets, Classes) and not (more_values >= 0).any():
                raise InputError("validation_data has none of the classes of the training set")
            graphs, values = graphs + more, np.concatenate([values, more_values])

        source = self.label_vectors
        vectors = None if source is None else LabelVectors.open(source, graphs, team.device)
        began, hides_inner = time.monotonic(), self._reading == "subtree"
        features, batch = Features.learn(graphs, bool(self.ordered), hides_inner, hidden, vectors)
        examples = Examples(batch, values, columns.per_node)
        random = np.random.default_rng(self.seed)
        lessons, folds, is_held_out = schedule.divide(
            examples, features, targets, count, self.members, self.validation, groups, random
        )
        ensemble = self._build(features, targets, len(folds))
        for network, seed in zip(ensemble.networks, ensemble.seeds, strict=True):
            network.encoder.scatter(batch, seed)
        ensemble.networks.to(team.device)

        data = digest(features, targets, examples, folds)
        checkpoint = agree_on_run(team, data, self._plain_params())
        arguments = examples, targets, lessons, folds, team, self.seed, self.learning_rate
        run = Run(ensemble.networks, *arguments)

        def spent() -> float:
            return team.agree(time.monotonic() - began - (vectors.seconds if vectors else 0))

        candidates: list[Candidate] = []
        if is_held_out and not examples.per_node:
            wanted, damped = targets.wanted(values), isinstance(targets, Classes)
            path = ridge_path(batch, wanted, folds, count, damped)
            while spent() < (self.max_seconds or math.inf) / 3 and (found := next(path, None)):
                candidates.append(found)
        left = self.max_seconds and max(self.max_seconds - spent(), 1e-3)
        self.history = run.train(left, self.max_steps, checkpoint)

        ensemble.round_tables()
        self._report = {"examples": count, "steps": self.history[-1]["steps"]}
        self._report |= (
            self._blend(examples, folds, candidates) if is_held_out else {"held_out": None}
        )
        ensemble.learn_projection(batch, random)
        self._fitted_with = self._plain_params()

    def _plain_params(self) -> dict[str, Any]:
        params = (self._fitted_with or {}).items()
        return {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in params}

    def _build(self, features: Features, targets: Targets, members: int) -> Ensemble:
        self.dim_, self.members_ = self.dim, members
        sizes = members, self.dim, self.dropout
        self._ensemble = Ensemble(features, targets, *sizes, self._reading, self.seed)
        return self._ensemble

    def _blend(
        self, examples: Examples, folds: list[np.ndarray], candidates: list[Candidate]
    ) -> dict[str, Any]:
        answers, parts = self._ensemble.blend(examples, folds, candidates)
        rows, places, times = np.unique(answers.rows, return_inverse=True, return_counts=True)
        outputs = np.zeros((len(rows), answers.outputs.shape[1]))
        np.add.at(outputs, places, answers.outputs.numpy() / times[places, None])
        items = examples.batch.owners[rows] if examples.per_node else rows
        nodes = rows - examples.batch.starts[items] if examples.per_node else None
        tops = np.ones(len(rows), bool) if nodes is None else nodes == 0
        self.held_out_ = HeldOut(items, self._predictions(outputs), nodes)
        return {"held_out": self._scores(outputs, examples.values[rows], tops), "parts": parts}

    def _scores(self, outputs: np.ndarray, values: np.ndarray, roots: np.ndarray) -> dict[str, Any]:
        scores = self._ensemble.targets.evaluate(outputs, values)
        if self._reading != "subtree":
            return scores
        if np.isnan(values[roots]).all():  # such as the blank roots of the Penn Treebank
            return scores | {"nodes": scores}
        return self._ensemble.targets.evaluate(outputs[roots], values[roots]) | {"nodes": scores}

    def _each(self, graphs: Any, work: Callable[[Batch], Any]) -> list[Any]:
        with plain_torch():
            return [work(self._ensemble.features.collate(chunk)) for chunk in _chunks(graphs)]

    def _outputs(self, graphs: Any) -> np.ndarray:
        self._require_fit()
        return np.concatenate(self._each(graphs, lambda batch: self._ensemble.run(batch)[0]))

    def _node_outputs(self, graphs: Any) -> Iterator[np.ndarray]:
        self._require_fit()
        by_subtree = self._reading == "whole" and self._ensemble.features.folds
        for chunk in _chunks(graphs):
            if by_subtree:
                outputs = self._outputs(chain.from_iterable(map(_subtrees, chunk)))
            else:
                parts = self._each(chunk, lambda batch: self._ensemble.run(batch, per_node=True)[0])
                outputs = np.concatenate(parts)
            starts = np.cumsum([0, *map(len, chunk)])
            yield from (outputs[start:stop] for start, stop in pairwise(starts))

    def _predictions(self, outputs: np.ndarray) -> np.ndarray:
        columns = self._ensemble.targets.predictions(outputs)
        if len(columns) == 1:
            return columns[0]
        alike = len({column.dtype.kind for column in columns}) == 1
        return np.stack(columns if alike else [column.astype(object) for column in columns], 1)

    def _state(self) -> tuple[dict[str, Any], Tensors]:
        ensemble = self._ensemble
        vectors, arrays = v.state() if (v := ensemble.features.vectors) else (None, {})
        state = {
            "features": ensemble.features.state(),
            "vectors": vectors,
            "targets": dataclasses.asdict(ensemble.targets),
            "reading": self._reading,
            "members": self.members,
            "report": self._report,
            "history": self.history,
        }
        return state, ensemble.tensors() | {f"vectors.{k}": array for k, array in arrays.items()}

    def _restore(self, state: dict[str, Any], tensors: Tensors) -> None:
        saved = state["vectors"]
        vectors = saved and LabelVectors.restore(saved, with_prefix("vectors.", tensors))
        features = Features(**state["features"], vectors=vectors)
        last = tensors[f"{state['members'] - 1}.encoder.table"]
        if last.shape != (len(features.names), self.dim):
            raise InputError("the table does not match the features")
        self._reading, self._report = state["reading"], state["report"]
        self.history = state["history"]
        self._build(features, self._kind(**state["targets"]), state["members"]).restore(tensors)

    def _tags(self, estimator_type: str, **own: Any) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=estimator_type,
            target_tags=TargetTags(required=not self.node_targets, multi_output=True),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(two_d_array=False),
            **own,
        )


def true_values(model: Predictor, graphs: list[Graph], y: Any) -> Columns:
    """Return what `model.evaluate(graphs, y)` compares the predictions with."""
    return model._ensemble.targets.understood(model._to_score(graphs, y))


def _chunks(graphs: Any) -> Iterator[list[Graph]]:
    """Yield at least one list, each of a bounded number of nodes."""
    stream: Iterable[Any] = graphs if isinstance(graphs, Corpus | Iterator) else as_graphs(graphs)
    chunk: list[Graph] = []
    nodes = 0
    for item in stream:
        if nodes >= _CHUNK_NODES:
            yield chunk
            chunk, nodes = [], 0
        chunk.append(as_graph(item))
        nodes += 1 + len(chunk[-1])
    yield chunk


def _subtrees(graph: Graph) -> Iterator[Graph]:
    if graph.directed:
        return map(graph.subgraph, range(len(graph)))
    return (Graph([node]) for node in graph.nodes())
