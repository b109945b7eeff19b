"""Running the searches, choosing among what they find, and counting each rule's support."""

import functools
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from raam._util.progress import progress_bar
from raam.transducers.subtree.bottom_up import learn_bottom_up
from raam.transducers.subtree.composed import learn_composed
from raam.transducers.subtree.heads import learn_heads
from raam.transducers.subtree.rules import AS_IS, Pass, Rule, size_of
from raam.transducers.subtree.running import apply_passes
from raam.transducers.subtree.table import Pairs, SubtreeTable, first_pairs
from raam.transducers.subtree.top_down.search import learn_top_down

_FIRST_NODES, _SEARCHED_NODES = 4000, 200_000
_MOST, _FEW, _FEW_RULES = 0.9, 0.02, 20  # two shares of the pairs, and a number
_MOST_STRAYS = 200
_SURCHARGE = 1.2  # on the price of all but one top-down pass that tests only its source
_RARITY = 0.15  # pairs that a rule needs for each node, and two more, to be half believed

Key = tuple[int, int]  # a pass, and a rule or a row of its head table


class _Candidate:
    """Some passes, what they make of the sources, and their price plus that of their misses."""

    def __init__(self, table: SubtreeTable, pairs: Pairs, passes: list[Pass]) -> None:
        self.passes = passes
        self.outcome = apply_passes(table, passes, [source for source, _ in pairs])
        made = self.outcome.outputs
        self.missed = [item for item, (_, target) in enumerate(pairs) if made[item] != target]
        self.share = 1 - len(self.missed) / len(pairs)
        price = sum(rule.size for rewrite in passes for rule in rewrite.rules + rewrite.choices)
        first = passes[0]
        tests_results = any(t.probe.ref.state != AS_IS for rule in first.rules for t in rule.tests)
        self.is_plain = not (len(passes) > 1 or first.bottom_up or first.choices or tests_results)
        misses = sum(2 * table.sizes[pairs[item][1]] + 6 for item in self.missed)
        self.cost = misses + (price if self.is_plain else _SURCHARGE * price + 2)

    @functools.cached_property
    def uses(self) -> tuple[Counter[Key], list[list[Key]]]:
        """How many right pairs use each rule, and the rules that each miss uses."""
        missed, right, in_misses = set(self.missed), Counter[Key](), []
        for item in range(len(self.outcome.outputs)):
            runs = enumerate(self.outcome.runs)
            used = [(n, rule) for n, (run, roots) in runs for rule in run.used(roots[item])]
            if item in missed:
                in_misses.append(used)
            else:
                right.update(used)
        return right, in_misses

    @property
    def convinces(self) -> bool:
        """Whether it explains every pair, and few of them by a rule of their own."""
        allowed = _FEW * len(self.outcome.outputs)
        return not self.missed and sum(count == 1 for count in self.uses[0].values()) <= allowed


def learn(
    table: SubtreeTable, pairs: Pairs, deadline: float
) -> tuple[list[Pass], list[int], list[tuple[str, str]]]:
    """Return the passes that describe the pairs most briefly, the pairs that they miss, and the
    strays: labels of a parent and a child that several wrong outputs have and no target has."""
    with progress_bar("learning", unit="search") as bar:
        best = next(candidates := _candidates(table, pairs, deadline))
        for found in candidates:
            best = found if found.cost < best.cost else best
            bar.update()
    wrong = (best.outcome.outputs[item] for item in best.missed)
    counts = Counter(edge for output in wrong for edge in table.edges([output]))
    right = table.edges(target for _, target in pairs) if counts else set()
    strays = sorted((-count, edge) for edge, count in counts.items() if edge not in right)
    return _with_support(best), best.missed, [e for n, e in strays[:_MOST_STRAYS] if n < -1]


def _candidates(table: SubtreeTable, pairs: Pairs, deadline: float) -> Iterator[_Candidate]:
    """Yield what each search finds, at least once, until one convinces or time is up."""

    def within(share: float) -> float:
        return (now := time.monotonic()) + share * (deadline - now)

    best = 0.0  # the largest share of the pairs that other searches than the top-down one explain
    if heads := learn_heads(table, pairs, within(0.8)):
        yield (found := _Candidate(table, pairs, [heads]))
        best = found.share
        if best > 1 - _FEW and any(row.labels for row in heads.choices):
            return

    # A top-down pass is the likeliest, but slow to rule out, so a few pairs try it first.
    few, some = first_pairs(table, pairs, _FIRST_NODES), first_pairs(table, pairs, _SEARCHED_NODES)
    whole = few == pairs
    first = learn_top_down(table, few, within(0.6 if whole else 0.15), brief=not whole)
    top_down = _Candidate(table, pairs, [first])
    fits_few = not top_down.missed or top_down.missed[0] >= len(few)
    if not whole and fits_few and top_down.share > _MOST and time.monotonic() < deadline:
        yield top_down
        top_down = _Candidate(table, pairs, [learn_top_down(table, pairs, within(0.7))])
        whole = True
    yield top_down
    if top_down.convinces and top_down.is_plain and len(top_down.passes[0].rules) <= _FEW_RULES:
        return

    def others() -> Iterator[list[Pass]]:
        if best < _MOST:
            yield [learn_bottom_up(table, some, within(0.25))]
        if best < _MOST and not top_down.convinces:
            yield from learn_composed(table, some, within(0.75))

    for passes in others() if time.monotonic() < deadline else ():
        yield (found := _Candidate(table, pairs, passes))
        if found.convinces or time.monotonic() >= deadline:
            return
        best = max(best, found.share)
    if not whole and (best < 1 - _FEW or fits_few) and time.monotonic() < deadline:
        yield (top_down := _Candidate(table, pairs, [learn_top_down(table, pairs, within(0.8))]))
    if top_down.missed and best < _MOST and time.monotonic() < deadline:
        rest = list(zip(top_down.outcome.outputs, (target for _, target in some), strict=False))
        yield _Candidate(table, pairs, [*top_down.passes, learn_bottom_up(table, rest, deadline)])


def _with_support(found: _Candidate) -> list[Pass]:
    """Give each rule its support, and a confidence that weighs this against its size and misses.

    A miss is laid on the one among its rules that has the largest share of misses.
    """
    right, in_misses = found.uses
    wrong = Counter(key for used in in_misses for key in used)
    blamed = Counter(
        max(used, key=lambda key: wrong[key] / (right[key] + 1)) for used in in_misses if used
    )

    def counted(rule: Any, key: Key, nodes: int) -> Any:
        confidence = right[key] / (right[key] + blamed[key] + _RARITY * (nodes + 2))
        return rule._replace(support=right[key], confidence=round(confidence, 4))

    def is_stale(rule: Rule, key: Key) -> bool:
        """Whether it is for a label that the training pairs no longer bring to it."""
        is_for_label = any(test.probe.kind == "label" for test in rule.tests)
        return is_for_label and rule.confidence > 0 and not right[key] + wrong[key]

    passes = []
    for number, rewrite in enumerate(found.passes):
        rules = tuple(
            counted(rule, (number, place), size_of(rule.template))
            for place, rule in enumerate(rewrite.rules)
            if not is_stale(rule, (number, place))
        )
        rows = enumerate(rewrite.choices, len(rewrite.rules))
        choices = tuple(counted(row, (number, place), row.size) for place, row in rows)
        passes.append(rewrite._replace(rules=rules, choices=choices))
    return passes
