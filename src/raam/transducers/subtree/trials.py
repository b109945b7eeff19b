"""Bottom-up rules run on the training pairs, so that other rules are quick to try."""

import functools
import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from raam.transducers.subtree.rules import (
    Check,
    Rule,
)
from raam.transducers.subtree.running import CUT_SHORT, MOST_STEPS, Builder, RuleIndex, Trail
from raam.transducers.subtree.table import Pairs, SubtreeTable


class _State(NamedTuple):
    """A source subtree with its children rewritten, the rule that takes that, the result, and
    the nodes that were rewritten again on the way, each with its rule."""

    seen: int
    rule: Rule | None
    made: int
    later: tuple[tuple[int, Rule | None], ...] = ()

    @property
    def steps(self) -> tuple[tuple[int, Rule | None], ...]:
        return (self.seen, self.rule), *self.later


class _Trial(NamedTuple):
    """What other rules would do. A pair's change of distance adds at most 1 to either sum."""

    rules: list[Rule]
    changed: dict[int, _State]
    better: float
    worse: float


def names_root(test: Check) -> bool:
    return test.probe.kind == "label" and not test.probe.ref.path and test.equal


class Trials:
    """The state of every source subtree under `rules`. Other rules are judged by `measure`."""

    def __init__(
        self,
        table: SubtreeTable,
        pairs: Pairs,
        rules: list[Rule],
        measure: Callable[[int, int], float],
    ) -> None:
        self.table, self.measure, self.builder = table, measure, Builder(table)
        self.rules: list[Rule] = []
        self.targets: dict[int, list[int]] = defaultdict(list)
        for source, target in pairs:
            self.targets[source].append(target)
        self.states = {
            node: _State(node, None, node) for node in sorted(table.within(self.targets))
        }
        self.parents: dict[int, list[int]] = defaultdict(list)
        self.by_label: dict[str, list[int]] = defaultdict(list)
        for node in self.states:
            self.by_label[table.labels[node]].append(node)
            for child in table.children[node]:
                self.parents[child].append(node)
        self.repeated: set[int] = set()  # holds the nodes at which something is rewritten again
        self._accept(self._try(rules, list(self.states), judged=False))

    def missed(self) -> int:
        made = ((self.states[source].made, wanted) for source, wanted in self.targets.items())
        return sum(len(wanted) - wanted.count(result) for result, wanted in made)

    def _using(self, rule: Rule) -> list[int]:
        later = (n for n in self.repeated if any(r is rule for _, r in self.states[n].later))
        return [*(node for node, state in self.states.items() if state.rule is rule), *later]

    def _taken_by(self, rule: Rule) -> list[int]:
        label = next((str(test.answer) for test in rule.tests if names_root(test)), None)
        nodes = self.states if label is None else self.by_label[label]
        first = functools.partial(RuleIndex([rule]).first, self.builder)
        later = (n for n in self.repeated for seen, _ in self.states[n].later if first(seen) == 0)
        return [*(n for n in nodes if first(self.states[n].seen) == 0), *later]

    def _placed(self, rule: Rule) -> Iterator[_Trial]:
        """Try a rule after the others, and before them if they take some of the same nodes."""
        taken = self._taken_by(rule)
        yield self._try([*self.rules, rule], taken)
        if any(self.states[node].rule for node in taken):
            yield self._try([rule, *self.rules], taken)

    def _try(self, rules: list[Rule], nodes: list[int], judged: bool = True) -> _Trial:
        """Run other rules on these nodes, and on those above them whose children change."""
        table, states, index = self.table, self.states, RuleIndex(rules)
        changed: dict[int, _State] = {}
        queue, better, worse = sorted(nodes), 0.0, 0.0
        while queue:
            if (node := heapq.heappop(queue)) in changed:
                continue
            children = [(changed.get(c) or states[c]).made for c in table.children[node]]
            seen = table.node(table.labels[node], tuple(children))
            changed[node] = _, _, made, later = self._state(index, seen)
            if judged and CUT_SHORT in later:
                return _Trial(rules, changed, 0, math.inf)
            if made != (before := states[node].made):
                for parent in self.parents.get(node, ()):
                    heapq.heappush(queue, parent)
                for target in self.targets.get(node, ()) if judged else ():
                    step = self.measure(before, target) - self.measure(made, target)
                    better, worse = better + min(max(step, 0), 1), worse + min(max(-step, 0), 1)
        return _Trial(rules, changed, better, worse)

    def _state(self, index: RuleIndex, seen: int) -> _State:
        if (number := index.first(self.builder, seen)) is None:
            return _State(seen, None, seen)
        rule, rules = index.rules[number], index.rules
        made = self.builder.build(rule.template, seen)
        trail: Trail = []
        if rule.again:  # many rules that are tried never end, so give up on them early
            self.builder.most_steps = min(MOST_STEPS, 30 + 3 * self.table.sizes[seen])
            made = self.builder.again(index, rule.template, made, trail)
        later = tuple((node, None if n is None else rules[n]) for node, n in trail)
        return _State(seen, rule, made or seen, later)

    def _accept(self, trial: _Trial) -> None:
        self.repeated.update(node for node, state in trial.changed.items() if state.later)
        self.rules = trial.rules
        self.states.update(trial.changed)
