"""`SubtreeMapper`: the transducer contract over learned rules."""

import math
import time
from collections import defaultdict
from typing import Any

import numpy as np

from raam._util.arguments import check_amount, check_count
from raam._util.words import counted
from raam.errors import CapacityError
from raam.graph import Graph
from raam.graph.batches import batches
from raam.graph.flatten import flatten, unflatten
from raam.model.failures import name_item
from raam.model.storage import Tensors
from raam.transducers.base import Predictions, Transducer
from raam.transducers.subtree.learning import learn
from raam.transducers.subtree.released import released_pass
from raam.transducers.subtree.rules import Pass, pass_from_json, to_json
from raam.transducers.subtree.running import MOST_OUTPUT_NODES, apply_passes
from raam.transducers.subtree.table import SubtreeTable
from raam.transducers.subtree.top_down.plans import UNEXPECTED
from raam.transducers.subtree.wording import LearnedRule, worded

_MOST_NODES, _LEAST_NODES, _NODES_PER_SECOND = 1_000_000, 30_000, 11_000  # to learn from
_SEARCHING = 0.85  # the share of the time for searching; the rest is for checking what was found


class SubtreeMapper(Transducer):
    """Learns a tree transducer: rules that rewrite the top of a subtree, applied recursively.

    It is symbolic, uses no vectors and needs no GPU. A rule can test labels, move parts of any size
    and with any labels, and depend on what the children turned into. It takes any `Graph`.

    Args:
        max_seconds: the limit on `fit`, which then keeps the best rules that it has found.
        seed: orders the pairs, and so picks those to learn from when there are too many.

    Attributes:
        unexplained: the positions of the training pairs that the rules do not give exactly.
        conflicts: groups of positions whose sources are the same and whose targets are not.
            Both cover the pairs that it learned from, and are None in a model saved by 0.1.0.
    """

    name = "subtree"
    max_seconds: float | None
    seed: int
    unexplained: list[int] | None
    conflicts: list[list[int]] | None
    _passes: list[Pass]
    _strays: list[tuple[str, str]]  # see `learn`
    _released: tuple[dict[str, Any], Tensors] | None = None  # saved again as it is

    def __init__(self, *, max_seconds: float | None = 90, seed: int = 0) -> None:
        check_amount("max_seconds", max_seconds, optional=True, most=1e9)
        check_count("seed", seed, 0)
        self.max_seconds, self.seed = max_seconds, seed

    @property
    def rules(self) -> list[LearnedRule]:
        """What it learned, in the order in which it is tried. Each rule prints as a line."""
        self._require_fit()
        return worded(self._passes)

    def _fit(self, sources: list[Graph], targets: list[Graph]) -> None:
        seconds = min(self._seconds_left(), 1e9)
        deadline = time.monotonic() + _SEARCHING * seconds
        room = min(_MOST_NODES, _LEAST_NODES + _NODES_PER_SECOND * math.ceil(seconds))
        items = np.random.default_rng(self.seed).permutation(len(sources)).tolist()
        table, pairs = SubtreeTable(), []
        for item in items:
            source, target = flatten(sources[item]), flatten(targets[item])
            pairs.append((table.add(source), table.add(target)))
            if (room := room - len(source) - len(target)) < 0:
                break
        self._passes, missed, self._strays = learn(table, pairs, deadline)
        self.unexplained = sorted(items[place] for place in missed)
        by_source = defaultdict[int, dict[int, int]](dict)
        for item, (source_number, target_number) in sorted(zip(items, pairs, strict=False)):
            by_source[source_number][item] = target_number
        self.conflicts = [
            list(group) for group in by_source.values() if len(set(group.values())) > 1
        ]

    def _predict(self, sources: list[Graph]) -> Predictions:
        graphs: list[Graph] = []
        confidence = []
        for _, batch in batches(sources):
            table = SubtreeTable()
            outcome = apply_passes(table, self._passes, [table.add(flatten(s)) for s in batch])
            for place, made in enumerate(outcome.outputs):
                if table.sizes[made] > MOST_OUTPUT_NODES:
                    item = len(graphs)
                    raise CapacityError(
                        f"the output for {name_item(sources[item], item)} would have over "
                        f"{MOST_OUTPUT_NODES:,} nodes; split the source",
                        [item],
                    )
                graphs.append(unflatten(table.tree(made)))
                is_stray = self._strays and not table.edges([made]).isdisjoint(self._strays)
                confidence.append(outcome.confidence(place) * (UNEXPECTED if is_stray else 1))
        return Predictions(graphs, np.array(confidence, np.float64))

    def _facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"passes": len(self._passes)}
        if self.unexplained is not None and self.conflicts is not None:
            facts["unexplained_pairs"] = len(self.unexplained)
            facts["conflicting_pairs"] = sum(map(len, self.conflicts))
        return facts | {
            "rules": [
                text if support is None else f"{text}   ({counted(support, 'pair')})"
                for text, support, _ in self.rules
            ]
        }

    def _export(self) -> tuple[dict[str, Any], Tensors]:
        report: dict[str, Any] = {"unexplained": self.unexplained, "conflicts": self.conflicts}
        if self._strays:  # else left out, which keeps the fingerprints of older models
            report["strays"] = to_json(self._strays)
        return self._released or ({"passes": to_json(self._passes), **report}, {})

    def _import(self, state: dict[str, Any], tensors: Tensors) -> None:
        self.unexplained, self.conflicts = state.get("unexplained"), state.get("conflicts")
        self._strays = [(parent, child) for parent, child in state.get("strays", ())]
        if "passes" in state:
            self._passes = [pass_from_json(entry) for entry in state["passes"]]
        else:
            self._released = state, tensors
            self._passes = [released_pass(state, tensors["weights"])]
