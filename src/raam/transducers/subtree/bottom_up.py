"""The search for a bottom-up pass, whose rules see what a node's children turned into.

Only the roots' results are given, so it learns in rounds. Where the output so far parts from the
target lie cases for new rules, and where they agree lie cases that new rules must leave alone. A
rule is kept if running it on all the pairs brings the outputs nearer to the targets.

Where a label has any number of children, a rule may roam: it takes the first child that passes its
tests, wherever that stands. Its tests are learned from single children, in place of whole nodes.
"""

import functools
import math
import operator
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from raam.transducers.subtree.distance import Distance
from raam.transducers.subtree.evidence import MOVED_DEPTH, evidence
from raam.transducers.subtree.examples import (
    Fact,
    Material,
    as_test,
    facts_about,
    facts_about_child,
    separating_tests,
    templates_for,
)
from raam.transducers.subtree.rules import (
    HEAD,
    Check,
    Node,
    Pass,
    Ref,
    Rule,
    Spread,
    Template,
    has_top,
    refs_in,
    size_of,
    spread_paths,
)
from raam.transducers.subtree.running import RuleIndex
from raam.transducers.subtree.table import ABSENT, Pairs, SubtreeTable
from raam.transducers.subtree.top_down.plans import gate_doubt
from raam.transducers.subtree.trials import Trials, names_root

_STAGES, _HOPELESS = (200, 700), 0.6  # numbers of pairs, and a share of misses after one
_MOST_ROUNDS, _PATIENCE = 12, 2
_MOST_CASES, _MOST_GROUPS, _RULES_PER_GROUP = 1500, 40, 3  # in one round
_TESTS = 1, 2, 4  # simple rules come first, since complex ones can fit mistakes by chance
_MOVED_FIELDS, _MOST_NEW_NODES = 8, 6
_ODDS = 3  # loose alignments often credit the wrong node, so a rule is tried against more evidence
_MANY_LABELS = 6, 3  # a rule, and one that roams, may take any root label after taking this many
PLAIN = 6  # the size of a rule such as `0 - a → -a`
_HARM = 3  # how much more harm counts than help
_BEFORE, _AFTER = Spread("before", Ref()), Spread("after", Ref())
# A child is deleted, or gives way to its own children.
_EDITS = [
    Node((Ref(bare=True),), (_BEFORE, *rest, _AFTER))
    for rest in ((), (Spread("inside", Ref((HEAD,))),))
]


class _Group(NamedTuple):
    """A kind of rule: its template, its root's label or None for any, and whether it roams."""

    template: Template
    label: str | None
    roams: bool


def learn_bottom_up(
    table: SubtreeTable, pairs: Pairs, deadline: float, plain: bool = False, loose: bool = True
) -> Pass:
    """Return rules, the last of which leaves a node as it is.

    `plain` ones are at most PLAIN. Only `loose` ones roam, or have what they build rewritten again.
    """
    # A few of the smaller pairs give most rules, and soon show if there are none.
    sizes, distance = sorted(table.sizes[source] for source, _ in pairs), Distance(table, loose)
    pairs = sorted(pairs, key=lambda pair: table.sizes[pair[0]] > sizes[3 * len(sizes) // 4])
    rules: list[Rule] = []
    for count in sorted({min(count, len(pairs)) for count in (*_STAGES, len(pairs))}):
        search = _Search(
            table, pairs[:count], rules, distance, deadline, PLAIN if plain else math.inf
        )
        for most_tests in _TESTS[:1] if plain else _TESTS:
            search.improve(most_tests)
        if loose and search.missed() <= _HOPELESS * count:
            # Nearness can mislead: `not(true)` holds `true`, so it looks nearer to it than `false`.
            search.measure, search.harm = operator.ne, 1
            search.improve(_TESTS[0])
        rules = search.rules
        if search.missed() > _HOPELESS * count or time.monotonic() >= deadline:
            break
    rules = search.narrowed_rules()
    ruled = {test.answer for rule in rules for test in rule.tests if names_root(test)}
    labels = search.by_label.keys()
    doubt = gate_doubt(as_test(("label", (), "")).probe, labels - ruled, len(ruled))
    rest = Rule(0, (), Ref(), (doubt._replace(usual=frozenset(labels)),))
    return Pass((*rules, rest), bottom_up=True)


def _price(rule: Rule) -> float:
    """One pair pays for a rule as small as `a * 1 → a`, and a larger rule needs more."""
    return 0.4 * max(rule.size - 3.5, 0.5)


def _may_repeat(rule: Rule) -> bool:
    """Whether `again` is a choice for it. A rule that edits one child always needs it."""
    template = rule.template
    return isinstance(template, Node) and bool(template.children) and template not in _EDITS


class _Search(Trials):
    def __init__(
        self,
        table: SubtreeTable,
        pairs: Pairs,
        rules: list[Rule],
        distance: Distance,
        deadline: float,
        largest: float,
    ) -> None:
        super().__init__(table, pairs, rules, distance)
        self.distance, self.deadline, self.largest, self.harm = distance, deadline, largest, _HARM
        tops = set(map(table.top, self.states)) if distance.loose else set()
        arities = Counter(label for label, _ in tops)
        self.variadic = {label for label, arity in tops if arity > 2 and arities[label] > 1}
        self.facts = functools.cache(functools.partial(facts_about, table))
        self.child_facts = functools.cache(functools.partial(facts_about_child, table))
        self.templates = functools.cache(self._templates)

    def improve(self, most_tests: int) -> None:
        """Add rules with up to so many tests of their own, until rounds stop helping."""
        least, idle = self.missed(), 0
        for _ in range(_MOST_ROUNDS):
            if not least or idle == _PATIENCE or not self._add_rules(most_tests):
                return
            self._set_again(True)  # which can make the rules that spell out two steps needless
            self._prune()
            self._set_again(False)
            self._reorder()
            idle = 0 if (missed := self.missed()) < 0.97 * least else idle + 1
            least = min(least, missed)

    def _add_rules(self, most_tests: int) -> bool:
        """Try rules for the commonest kinds of mistake; return whether any was kept."""
        groups: dict[_Group, Counter[tuple[int, int]]] = defaultdict(Counter)
        mistakes, settled = evidence(self, self.distance)
        smallest = sorted(mistakes.items(), key=lambda item: self.table.sizes[item[0][0]])
        for (seen, wanted), count in smallest[:_MOST_CASES]:
            for template, roams in self.templates(seen, wanted):
                for label in self.table.labels[seen], None:
                    groups[_Group(template, label, roams)][seen, wanted] += count
        ranked = [key for key in groups if self._is_general(key, groups[key])]
        ranked = [key for key in ranked if size_of(key.template) + 2 <= self.largest]
        ranked.sort(key=lambda key: (-groups[key].total(), not key.roams, size_of(key.template)))
        before = self.rules
        for group in ranked[:_MOST_GROUPS]:
            if time.monotonic() < self.deadline:
                self._cover(group, groups[group], settled, most_tests)
        return self.rules != before

    def _prune(self) -> None:
        """Remove the rules, and the tests below their roots, that do not pay for themselves."""
        for rule in sorted(self.rules, key=lambda rule: -rule.size):
            if time.monotonic() >= self.deadline:
                return
            trial = self._try([each for each in self.rules if each is not rule], self._using(rule))
            if trial.worse - self.harm * trial.better <= _price(rule):
                self._accept(trial)
                continue
            paths = dict.fromkeys(test.probe.ref.path for test in rule.tests)
            for path in list(paths)[1:] if len(paths) > 2 else ():
                tests = tuple(test for test in rule.tests if test.probe.ref.path != path)
                if (wider := rule._replace(tests=tests)).roams != rule.roams:
                    continue
                rules = [wider if other is rule else other for other in self.rules]
                trial = self._try(rules, self._taken_by(wider))
                if not trial.worse and trial.better:
                    self._accept(trial)
                    rule = wider

    def _set_again(self, again: bool) -> None:
        """Have each rule's new nodes rewritten again, or not, wherever that does no harm."""
        for rule in self.rules if self.distance.loose else ():
            if _may_repeat(rule) and rule.again != again and time.monotonic() < self.deadline:
                rules = [
                    each._replace(again=again) if each is rule else each for each in self.rules
                ]
                if (trial := self._try(rules, self._using(rule))).better >= self.harm * trial.worse:
                    self._accept(trial)

    def _reorder(self) -> None:
        """Put each rule first if that helps: where two match, an early round may have erred."""
        for rule in self.rules[1:] if self.distance.loose else ():
            if time.monotonic() < self.deadline:
                taken = [
                    n
                    for n in self._taken_by(rule)
                    if self.states[n].steps[1:] or self.states[n].rule is not rule
                ]
                trial = self._try([rule, *(each for each in self.rules if each is not rule)], taken)
                if trial.better > self.harm * trial.worse:
                    self._accept(trial)

    def narrowed_rules(self) -> list[Rule]:
        """Return the rules, each limited to the root arity that all its nodes had, if they did."""
        arities = defaultdict[Rule | None, set[int]](set)
        for seen, rule in (step for state in self.states.values() for step in state.steps):
            arities[rule].add(len(self.table.children[seen]))
        rules = []
        for rule in self.rules:
            is_fixed = len(arities[rule]) == 1 and () not in spread_paths(rule.template)
            more = has_top((), arity=min(arities[rule])) if is_fixed and not rule.roams else ()
            rules.append(rule._replace(tests=tuple(dict.fromkeys(rule.tests + more))))
        return rules

    def _is_general(self, group: _Group, cases: Iterable[tuple[int, int]]) -> bool:
        """Whether the cases have enough root labels for a rule that names none, if it is one."""
        labels = {self.table.labels[seen] for seen, _ in cases}
        return group.label is not None or len(labels) >= _MANY_LABELS[group.roams]

    def _templates(self, seen: int, wanted: int) -> list[tuple[Template, bool]]:
        """Return templates that give what is wanted, each with whether its rule is to roam."""
        table, subtrees = self.table, defaultdict[int, list[Template]](list)
        labels: dict[str, Ref] = {}
        runs: dict[tuple[int, ...], Ref] = {}
        for path, part in table.near(seen, MOVED_DEPTH, _MOVED_FIELDS):
            subtrees[part].append(Ref(path))
            if table.children[part] and len(path) < 2:
                labels.setdefault(table.labels[part], Ref(path, bare=True))
                runs.setdefault(table.children[part], Ref(path))
        materials = (Material(subtrees, a, b) for a in ({}, labels) for b in ({}, runs))
        found = (templates_for(table, wanted, each, _MOST_NEW_NODES) for each in materials)
        options = [(each, False) for some in found for each in some]
        if table.labels[seen] in self.variadic:
            options += [(t, True) for t, _ in options if not any(r.path for r in refs_in(t))]
            options += [(edit, True) for edit in _EDITS if self._heads(edit, seen, wanted)]
        return list(dict.fromkeys(options))

    def _heads(self, template: Template, seen: int, wanted: int) -> list[int]:
        """Return the children for which a roaming template gives, or nears, what is wanted."""
        children, distance = self.table.children[seen], self.distance
        if template not in _EDITS:
            return list(children)
        if not isinstance(fate := distance.alignment(seen, wanted)[1], tuple):
            return []
        heads = []
        for self.builder.head in set(range(len(children))) - dict(fate).keys():
            if distance(self.builder.build(template, seen), wanted) < distance(seen, wanted) - 1e-6:
                heads.append(children[self.builder.head])
        return heads

    def _cover(
        self,
        group: _Group,
        cases: Counter[tuple[int, int]],
        settled: dict[str, dict[int, int]],
        most_tests: int,
    ) -> None:
        """Add rules of this kind for as many of the cases as pay for them."""
        template, index = group.template, RuleIndex(self.rules)
        # An earlier group of this round may have seen to some.
        left = [(seen, wanted) for seen, wanted in cases if self._state(index, seen).made != wanted]
        if not left:
            return
        others = settled.values() if group.label is None else [settled[group.label]]
        unwanted = self._against(group, {seen for seen, _ in cases}, others)
        odds = _ODDS if self.distance.loose else 1
        most_tests += self.distance.loose and group.label is None  # in place of that of the label
        for _ in range(_RULES_PER_GROUP):
            best, most, covered = None, 0.0, left
            wanted = [self._case_facts(group, *case) for case in left]
            for tests, passing in separating_tests(wanted, unwanted, most_tests, odds):
                rule = Rule(0, _completed(tests, passing, template), template)
                if rule.roams != group.roams:
                    continue
                rule, index = rule._replace(again=template in _EDITS), RuleIndex([rule])
                taken = [case for case in left if index.first(self.builder, case[0]) is not None]
                if best is None:
                    covered = taken
                if rule.size > self.largest or not self._is_general(group, taken):
                    continue
                variants = [rule]
                if any(other.again for other in self.rules) and _may_repeat(rule):
                    variants.append(rule._replace(again=True))
                for trial in chain.from_iterable(map(self._placed, variants)):
                    if (gain := trial.better - self.harm * trial.worse - _price(rule)) > most:
                        best, most, covered = trial, gain, taken
            if best is not None:
                self._accept(best)
            if not covered or not (left := sorted(set(left) - set(covered))):
                return

    def _case_facts(self, group: _Group, seen: int, wanted: int) -> frozenset[Fact]:
        if not group.roams:
            return self.facts(seen)
        label, heads = self.table.labels[seen], self._heads(group.template, seen, wanted)
        return frozenset().union(*(self.child_facts(label, head) for head in heads))

    def _against(
        self, group: _Group, cases: set[int], settled: Iterable[dict[int, int]]
    ) -> list[frozenset[Fact]]:
        """Return the facts of the nodes, or children, that a rule of this kind must leave alone."""
        table, build = self.table, functools.partial(self.builder.build, group.template)
        right = (case for some in settled for case in some.items() if case[0] not in cases)
        if not group.roams:
            harmed = (self.facts(seen) for seen, made in right if build(seen) not in (ABSENT, made))
            return list(filter(_spread_leaves(group.template).isdisjoint, harmed))
        kept = (seen for seen, made in right if seen == made)
        children = {(table.labels[seen], c) for seen in kept for c in table.children[seen]}
        return [self.child_facts(*child) for child in children]


def _spread_leaves(template: Template) -> set[Fact]:
    """Return the facts under which a template would spread a leaf out, and so lose it."""
    return {("arity", path, 0) for path in spread_paths(template) if path}


def _completed(
    tests: list[tuple[Fact, bool]], cases: list[frozenset[Fact]], template: Template
) -> tuple[Check, ...]:
    """Add what all the cases share on the way to the parts that are tested or moved."""
    paths = [ref.path for ref in refs_in(template)] + [fact[1] for fact, _ in tests]
    paths += [fact[2] for fact, _ in tests if isinstance(fact[2], tuple)]
    above = {(), *(path[:length] for path in paths for length in range(len(path)))}
    named = {fact[1] for fact, holds in tests if holds and fact[0] == "label"}
    inner = [(fact, False) for fact in _spread_leaves(template) if fact[1] not in named | above]
    named -= spread_paths(template)
    if not all(("arity", (HEAD,), 0) in facts for facts in cases):
        named -= {(HEAD,)}
    shared = [
        (fact, True)
        for fact in frozenset.intersection(*cases)
        if fact[1] in {"label": above, "arity": above | named}.get(fact[0], ())
    ]
    ordered = sorted({*tests, *shared, *inner}, key=lambda test: (len(test[0][1]), repr(test)))
    return tuple(as_test(fact, holds) for fact, holds in ordered)
