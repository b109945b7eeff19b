"""The search for two passes at once: a recursion, and a bottom-up pass that tidies its output.

The targets show the recursion's templates only where little was tidied away. So a template is
judged by whether its output could be tidied into the target, which is cheap where nodes must go
and dear where they are missing. The two passes are learned in turn, each given the other.
"""

import functools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from raam.transducers.subtree.bottom_up import PLAIN, learn_bottom_up
from raam.transducers.subtree.distance import Distance
from raam.transducers.subtree.examples import Material, templates_for
from raam.transducers.subtree.rules import (
    Doubt,
    Node,
    Pass,
    Probe,
    Ref,
    Rule,
    Template,
    has_top,
    refs_in,
    size_of,
)
from raam.transducers.subtree.running import Builder, Run
from raam.transducers.subtree.table import Pairs, SubtreeTable
from raam.transducers.subtree.top_down.plans import UNEXPECTED, gate_doubt

_MOST_ROUNDS, _FIRST_STEPS, _LATER_STEPS, _FIRST_PAIRS = 6, 5, 3, 600
_PROMISING = 0.05  # the share of the pairs that the first round must explain
_MOST_TOPS, _COVERED = 40, 0.9  # kinds of inner node, and the share of nodes that they must be
_LARGEST_SOURCE, _LARGEST_TARGET = 60, 250  # of a case, in nodes; they also bound recursion here
_MOST_CASES, _JUDGED, _JUDGED_FOR_LEAVES = 400, 80, 20
_GRAFTS, _LARGEST_GRAFT, _MOST_GRAFTS, _SCREENED = 10, 4, 3, 12
_GRAFTED = 0.9  # the share of the cost that may be left after a graft
_FINALISTS, _MOST_NEW_NODES, _MOST_LEAVES, _CONSTANTS = 10, 16, 40, 5


Top = tuple[str, int]


def learn_composed(table: SubtreeTable, pairs: Pairs, deadline: float) -> Iterator[list[Pass]]:
    """Yield ever better pairs of passes."""
    inner = [node for node in table.within(source for source, _ in pairs) if table.children[node]]
    tops = Counter(map(table.top, sorted(inner))).most_common(_MOST_TOPS)
    if not inner or sum(count for _, count in tops) < _COVERED * len(inner):
        return
    search = _Search(table, pairs, [top for top, _ in tops], deadline)
    most, idle = 0, 0
    for turn in range(_MOST_ROUNDS):
        for _ in range(_LATER_STEPS if turn else _FIRST_STEPS):
            if not search.improve(careful=turn > 0):
                break
        halfway = [(search.first.result(source), target) for source, target in pairs]
        # Complex rules would cover up the recursion's faults, so they come late and stay apart.
        if turn:
            second = learn_bottom_up(table, halfway, deadline, loose=False)
        else:
            second = learn_bottom_up(
                table, halfway[:_FIRST_PAIRS], deadline, plain=True, loose=False
            )
        plain = tuple(rule for rule in second.rules if rule.size <= PLAIN)
        search.tidy, run = Run(table, second._replace(rules=plain)), Run(table, second)
        exact = sum(run.result(made) == target for made, target in halfway)
        if exact > most:
            yield [search.first.rewrite, *[second] * (len(second.rules) > 1)]
        most, idle = max(most, exact), 0 if exact > most + 0.02 * (len(pairs) - most) else idle + 1
        if (
            not _PROMISING * len(pairs) < most < len(pairs)
            or idle == 2
            or time.monotonic() >= deadline
        ):
            return


class _Search:
    """The recursion has a rule for each kind of inner node, and for each label of a leaf."""

    def __init__(self, table: SubtreeTable, pairs: Pairs, tops: list[Top], deadline: float) -> None:
        self.table, self.pairs, self.tops, self.deadline = table, pairs, tops, deadline
        self.inner: dict[Top, list[Rule]] = {}
        self.leaves = [Rule(0, has_top((), arity=0), Ref())]
        self.first = self._run(self.leaves)
        self.tidy = Run(table, Pass((), bottom_up=True))
        self.distance = Distance(table)
        # The pairs, smallest first, that hold a kind of node, or that with some leaf in a field.
        self.holding: dict[Top | tuple[Top, int, str], Pairs] = defaultdict(list)
        for pair in sorted(pairs, key=lambda pair: table.sizes[pair[0]]):
            nodes = table.within(pair[:1])
            leaves = {
                (table.top(node), field, table.labels[child])
                for node in nodes
                for field, child in enumerate(table.children[node])
                if not table.children[child]
            }
            for key in set(map(table.top, nodes)) | leaves:
                self.holding[key].append(pair)

    def _run(self, leaves: list[Rule]) -> Run:
        inner = (rule for rules in self.inner.values() for rule in rules)
        return Run(self.table, Pass((*inner, *leaves)))

    def improve(self, careful: bool) -> bool:
        """Choose every rule afresh, given the others; return whether any changed."""
        before, cases = self.first.rewrite, self._cases()
        for top in self.tops:
            if cases[top] and time.monotonic() < self.deadline:
                self._choose_inner(top, cases[top], careful)
        self.leaves = self._leaf_rules()
        self.first = self._run(self.leaves)
        return self.first.rewrite != before

    def _cases(self) -> dict[Top, Pairs]:
        """Return the pairs, then the parts of them that the templates line up, by source."""
        table, found = self.table, defaultdict[Top, Pairs](list)
        pending, met = list(self.pairs), set()
        for case in pending:
            if case not in met:
                met.add(case)
                source, target = case
                if (
                    table.sizes[source] <= _LARGEST_SOURCE
                    and table.sizes[target] <= _LARGEST_TARGET
                ):
                    found[table.top(source)].append(case)
                for rule in self.inner.get(table.top(source), [])[-1:]:
                    pending += self._calls(rule.template, source, target) or []
        return defaultdict(list, {top: cases[:_MOST_CASES] for top, cases in found.items()})

    def _calls(self, template: Template, source: int, target: int) -> Pairs | None:
        """Return the template's calls with what the target has there; None if it does not fit."""
        if isinstance(template, Ref):
            return (
                [(self.table.children[source][template.path[0]], target)]
                if template.state == 0
                else []
            )
        if (*template.label, len(template.children)) != self.table.top(target):
            return None
        below = zip(template.children, self.table.children[target], strict=True)
        calls = [self._calls(part, source, wanted) for part, wanted in below]
        return None if None in calls else [case for some in calls for case in some or ()]

    def _cost(self, make: Callable[[int], int], cases: Pairs, bound: float = float("inf")) -> float:
        total = 0.0
        for source, target in cases:
            if (total := total + self.distance(self.tidy.result(make(source)), target)) > bound:
                break
        return total

    def _filled(self, template: Template, source: int) -> int:
        self.first.result(source)
        builder = Builder(self.table)
        builder.results = self.first.results
        return builder.build(template, source)

    def _best(self, cases: Pairs, known: list[Template], grafting: bool = False) -> Template:
        """Return the template that fits the cases best."""
        votes = Counter(template for case in cases for template in self._proposals(*case))
        ranked = sorted(votes, key=lambda each: -(votes[each] - 0.95) * size_of(each))
        every, cases = cases, cases[:_JUDGED]
        best = self._cheapest([*known, *ranked[:_FINALISTS]], cases)
        # No one target may show the whole template, but several can each show a part of it.
        parts = Counter[Template]()
        for template, count in votes.items() if grafting else ():
            for part, _ in _sites(template):
                parts[part] += count * (size_of(part) <= _LARGEST_GRAFT and any(refs_in(part)))
        grafts = [part for part, _ in (+parts).most_common(_GRAFTS)]
        for _ in range(_MOST_GRAFTS) if grafts else ():
            fill = functools.partial(self._filled, best)
            costs = {case: self._cost(fill, [case]) for case in cases}
            worst = sorted(filter(costs.get, costs), key=lambda case: -costs[case])[:_SCREENED]
            if not worst or time.monotonic() >= self.deadline:
                break
            grown = (put(graft) for _, put in _sites(best) for graft in grafts)
            chosen = self._cheapest([best, *grown], worst)
            # A larger template holds more by chance, so it must gain much and lose no exact case.
            cost = self._cost(functools.partial(self._filled, chosen), cases)
            gains = cost < _GRAFTED * sum(costs.values())
            if not gains or self._exact(chosen, every) < self._exact(best, every):
                break
            best = chosen
        return best

    def _exact(self, template: Template, cases: Pairs) -> int:
        return sum(self.tidy.result(self._filled(template, a)) == b for a, b in cases)

    def _cheapest(self, templates: list[Template], cases: Pairs) -> Template:
        best, least = templates[0], float("inf")
        for template in dict.fromkeys(templates):
            price, fill = 0.1 * size_of(template), functools.partial(self._filled, template)
            if (cost := price + self._cost(fill, cases, least - price)) < least - 1e-6:
                best, least = template, cost
        return best

    def _proposals(self, source: int, target: int) -> list[Template]:
        """Return templates that give the target, then some that guess where the calls stand."""
        table = self.table
        copies, both = (
            defaultdict[int, list[Template]](list),
            defaultdict[int, list[Template]](list),
        )
        calls: list[Template] = []
        for field, child in enumerate(table.children[source]):
            calls.append(Ref((field,), state=0))
            both[self.tidy.result(self.first.result(child))].append(calls[-1])
            for known in copies, both:
                known[self.tidy.result(child)].append(Ref((field,)))
        holding = set(copies)
        for node in sorted(table.within([target]) - {target}):
            if not holding.isdisjoint(table.children[node]):
                holding.add(node)
            elif table.children[node] and node not in holding:
                copies[node] = calls
        found = (
            templates_for(table, target, Material(each, {}, {}), _MOST_NEW_NODES)
            for each in (both, copies)
        )
        return list(dict.fromkeys(template for some in found for template in some))

    def _choose_inner(self, top: Top, cases: Pairs, careful: bool) -> None:
        """Choose one rule. If `careful`, check it on the pairs, and look for exceptions to it."""
        same = Node((top[0],), tuple(Ref((field,), state=0) for field in range(top[1])))
        known = [rule.template for rule in self.inner.get(top, [])[-1:]]
        usual = Rule(0, has_top((), *top), self._best(cases, [*known, same], grafting=True))
        if not careful or not known or usual.template == known[0]:
            self._use(top, [usual])
        else:
            self._use(top, [usual._replace(template=known[0])])
            self._use_if_better(top, [usual], self.holding[top])
        for field in range(top[1]) if careful else ():
            self._add_exceptions(top, field, cases)
        for rule in self.inner[top][-2::-1]:  # later exceptions can make earlier ones harmful
            (field,), label = rule.tests[2].probe.ref.path, str(rule.tests[2].answer)
            rest = [other for other in self.inner[top] if other != rule]
            self._use_if_better(top, rest, self.holding[top, field, label], price=-0.1)

    def _add_exceptions(self, top: Top, field: int, cases: Pairs) -> None:
        """Give a rule of its own to each leaf in this field that needs one."""
        table, by_leaf = self.table, defaultdict[str, Pairs](list)
        for case in cases:
            if not table.children[child := table.children[case[0]][field]]:
                by_leaf[table.labels[child]].append(case)
        before = *_, usual = self.inner[top]
        for label, some in by_leaf.items():
            if len(some) < 2 or time.monotonic() >= self.deadline:
                continue
            if not self._cost(functools.partial(self._filled, usual.template), some[:_JUDGED]):
                continue
            if (template := self._best(some, [usual.template])) != usual.template:
                rule = Rule(0, usual.tests + has_top((field,), label, 0), template)
                self._use_if_better(top, [rule, *self.inner[top]], self.holding[top, field, label])
        if self.inner[top] != before:
            labels = frozenset(table.labels[table.children[case[0]][field]] for case in cases)
            doubts = (*usual.doubts, Doubt(Probe("label", Ref((field,))), labels, UNEXPECTED))
            self._use(top, [*self.inner[top][:-1], usual._replace(doubts=doubts)])

    def _use(self, top: Top, rules: list[Rule]) -> None:
        self.inner[top] = rules
        self.first = self._run(self.leaves)

    def _use_if_better(self, top: Top, rules: list[Rule], pairs: Pairs, price: float = 0.1) -> None:
        """Judge by whole pairs, since the parts that templates line up can be mistaken."""
        before, pairs = self.inner[top], pairs[:_JUDGED]
        bound = self._cost(self.first.result, pairs) - price * (rules[0].size + len(pairs) / 2)
        self._use(top, rules)
        if self._cost(self.first.result, pairs, bound) > bound:
            self._use(top, before)

    def _leaf_rules(self) -> list[Rule]:
        """Choose what each leaf becomes, by its effect on the smallest pairs that hold it."""
        table, holding = self.table, defaultdict[int, Pairs](list)
        common = Counter[int]()
        for source, target in sorted(self.pairs, key=lambda pair: table.sizes[pair[0]])[
            :_FIRST_PAIRS
        ]:
            common.update(n for n in sorted(table.within([target])) if not table.children[n])
            for node in sorted(table.within([source])):
                if not table.children[node]:
                    holding[node].append((source, target))
        options: list[Template] = [Ref()]
        options += [Node((table.labels[leaf],)) for leaf, _ in common.most_common(_CONSTANTS)]
        costs: dict[str, list[float]] = {}
        for leaf in sorted(holding, key=lambda leaf: -len(holding[leaf]))[:_MOST_LEAVES]:
            if time.monotonic() >= self.deadline:
                return self.leaves
            tests, some = has_top((), table.labels[leaf], 0), holding[leaf][:_JUDGED_FOR_LEAVES]
            runs = (self._run([Rule(0, tests, option), *self.leaves]) for option in options)
            costs[table.labels[leaf]] = [self._cost(run.result, some) for run in runs]
        usual = min(
            range(len(options)),
            key=lambda n: sum(min(row[n], min(row) + 1) for row in costs.values()),
        )
        own = {
            label: row.index(min(row)) for label, row in costs.items() if row[usual] > min(row) + 1
        }
        doubt = gate_doubt(
            Probe("label"), {table.labels[n] for n in holding} - own.keys(), len(own)
        )
        rules = [Rule(0, has_top((), label, 0), options[n]) for label, n in sorted(own.items())]
        return [*rules, Rule(0, has_top((), arity=0), options[usual], (doubt,))]


def _sites(template: Template) -> Iterator[tuple[Template, Callable[[Template], Template]]]:
    """Yield each part of a template, with a function that puts another in its place."""
    yield template, lambda other: other
    for field, child in enumerate(template.children) if isinstance(template, Node) else ():
        for part, put in _sites(child):
            yield part, functools.partial(_with_child, template, field, put)


def _with_child(node: Any, field: int, put: Callable[[Template], Template], part: Template) -> Node:
    return Node(node.label, (*node.children[:field], put(part), *node.children[field + 1 :]))
