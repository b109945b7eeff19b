"""Applying rules: the one interpreter, for prediction and for every search."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from raam.graph.flatten import MARK
from raam.transducers.subtree.rules import (
    AS_IS,
    HEAD,
    Answer,
    Check,
    Node,
    Pass,
    Probe,
    Ref,
    Rule,
    Spread,
    Template,
    label_keys,
    refs_in,
    suffix_of,
)
from raam.transducers.subtree.table import ABSENT, SubtreeTable

MOST_OUTPUT_NODES = 2_000_000
_NEGLIGIBLE = 0.01
MOST_STEPS, _DEEPEST = 2000, 150  # of rewriting again at one node, which need not come to an end
_LABEL, _ARITY = Probe("label"), Probe("arity")
_DECORATIONS = MARK + "e", MARK + "b", MARK + "a"  # `flatten` puts these before other children

Trail = list[tuple[int, int | None]]  # nodes that rules built, each with the rule that took it
CUT_SHORT = ABSENT, None


class Builder:
    """Answers probes and fills templates in.

    Attributes:
        results: for each state, what it made of subtrees. One that is missing stays as it is.
        head: the field that HEAD stands for.
        most_steps: how many nodes `again` rewrites before it gives up.
        consulted: the states and subtrees whose results have been read.
    """

    def __init__(self, table: SubtreeTable, states: int = 1) -> None:
        self.table = table
        self.results: list[dict[int, int]] = [{} for _ in range(states)]
        self.head, self.most_steps = 0, MOST_STEPS
        self.consulted: list[tuple[int, int]] = []

    def read(self, ref: Ref, node: int) -> int:
        path, bare, state, otherwise = ref
        found = node
        for field in path:
            children = self.table.children[found]
            if field >= len(children) or not children:
                return self.build(otherwise, node) if otherwise else ABSENT
            found = children[self.head if field == HEAD else field]
        if state != AS_IS:
            found = self._result(state, self.table.bare[found] if bare else found)
        return self.table.bare[found] if bare else found

    def _result(self, state: int, node: int) -> int:
        self.consulted.append((state, node))
        return self.results[state].get(node, node)

    def ask(self, probe: Probe, node: int) -> Answer:
        kind, ref, other = probe
        found = self.read(ref, node)
        if kind == "label":
            return 0 if found == ABSENT else self.table.labels[found]
        if kind == "arity":
            return -1 if found == ABSENT else len(self.table.children[found])
        if kind == "suffix":
            return suffix_of(self.table.labels[found])
        return int(found == self.read(Ref(other), node))

    def passes(self, tests: Iterable[Check], node: int) -> bool:
        return all((self.ask(probe, node) == answer) == equal for probe, answer, equal in tests)

    def build(self, template: Template, node: int) -> int:
        """Return the template's subtree, or ABSENT if it reads a path that is not there."""
        if isinstance(template, Ref):
            return self.read(template, node)
        label, children = "", list[int]()
        for piece in template.label:
            if isinstance(piece, Ref):
                if (found := self.read(piece, node)) == ABSENT:
                    return ABSENT
                piece = self.table.labels[found]
            label += piece
        for part in template.children:
            if isinstance(part, Spread):
                children = self._spread(part, node, children)
            else:
                children.append(self.build(part, node))
        return ABSENT if ABSENT in children else self.table.node(label, tuple(children))

    def _spread(self, part: Spread, node: int, earlier: list[int]) -> list[int]:
        table = self.table
        if part.which != "inside":
            row = table.children[node]
            row = row[: self.head] if part.which == "before" else row[self.head + 1 :]
            state = part.ref.state
            return earlier + [c if state == AS_IS else self._result(state, c) for c in row]
        if (found := self.read(part.ref, node)) == ABSENT:
            return [ABSENT]
        row = table.children[found]
        leading = sum(table.labels[child].startswith(_DECORATIONS) for child in row)
        return [*row[:leading], *earlier, *row[leading:]]

    def again(self, index: "RuleIndex", part: Any, made: int, trail: Trail, depth: int = 0) -> int:
        """Rewrite the nodes that a template has made, lowest first, and add them to the trail."""
        table = self.table
        while made and isinstance(part, Node):
            if depth > _DEEPEST or len(trail) > self.most_steps:
                trail.append(CUT_SHORT)
                break
            if not any(isinstance(child, Spread) for child in part.children):
                below = zip(part.children, table.children[made], strict=True)
                children = [self.again(index, *each, trail, depth + 1) for each in below]
                made = table.node(table.labels[made], tuple(children))
            trail.append((made, number := index.first(self, made)))
            if number is None:
                break
            rule = index.rules[number]
            built = self.build(rule.template, made)
            made, part = built or made, rule.template if built and rule.again else None
        return made


class RuleIndex:
    """Finds the rules of one state that can take a subtree, by its root."""

    def __init__(self, rules: Sequence[Rule], state: int = 0) -> None:
        self.rules = rules
        self._by_label: dict[Answer | None, list[int]] = defaultdict(list)
        self._by_top: dict[tuple[str, int], list[tuple[int, list[Check], bool]]] = {}
        for number, rule in enumerate(rules):
            if rule.state == state:
                labels = (
                    answer for probe, answer, equal in rule.tests if probe == _LABEL and equal
                )
                self._by_label[next(labels, None)].append(number)

    def first(self, builder: Builder, node: int) -> int | None:
        """Return the number of the first rule whose tests hold. One that roams sets the head."""
        if (top := builder.table.top(node)) not in self._by_top:
            self._by_top[top] = []
            for number in sorted(self._by_label.get(top[0], []) + self._by_label[None]):
                rule = self.rules[number]
                on_top = [test for test in rule.tests if test.probe in (_LABEL, _ARITY)]
                if builder.passes(on_top, node):
                    rest = [test for test in rule.tests if test not in on_top]
                    self._by_top[top].append((number, rest, rule.roams))
        asked, found = None, None  # the branches of a gate follow each other, and share a probe
        for number, rest, roams in self._by_top[top]:
            if roams:
                for builder.head in range(top[1]):
                    if builder.passes(rest, node):
                        return number
                continue
            for probe, answer, equal in rest:
                if probe is not asked:
                    asked, found = probe, builder.ask(probe, node)
                if (found == answer) != equal:
                    break
            else:
                return number
        return None


class Step(NamedTuple):
    """How one result came about: the rule, the results that it read, the least confidence, and
    what became of the nodes that were rewritten again."""

    rule: int | None
    consulted: list[tuple[int, int]]
    confidence: float
    trail: Trail


NO_STEP = Step(None, [], 0.0, [])


class Run(Builder):
    """What one pass makes of subtrees.

    Attributes:
        steps: for each state, how each result came about.
        chosen: for each subtree, the row of the head table that picked its head.
    """

    def __init__(self, table: SubtreeTable, rewrite: Pass) -> None:
        super().__init__(table, len(rewrite.states))
        self.rewrite = rewrite
        self.steps: list[dict[int, Step]] = [{} for _ in rewrite.states]
        self.chosen: dict[int, int] = {}
        self._indexes = [RuleIndex(rewrite.rules, state) for state in range(len(rewrite.states))]
        refs = (ref for rule in rewrite.rules for ref in refs_in(rule.template))
        self._renames = any(ref.bare and ref.state != AS_IS for ref in refs)
        self._rows: dict[str | None, list[int]] = defaultdict(list)
        for number, choice in enumerate(rewrite.choices):
            self._rows[choice.parent].append(number)

    def result(self, root: int) -> int:
        """Return what state 0 makes of a subtree."""
        nodes = self.table.within([root], self.results[0])
        if self._renames:
            nodes |= self.table.within([self.table.bare[node] for node in nodes], self.results[0])
        self.fill(sorted(nodes))
        return self.results[0][root]

    def fill(self, nodes: Iterable[int]) -> None:
        """Rewrite these subtrees in every state. Each must come after all that it reads."""
        table, rewrite, steps = self.table, self.rewrite, self.steps
        for node in nodes:
            seen, children = node, table.children[node]
            if rewrite.bottom_up:
                seen = table.node(table.labels[node], tuple([self.results[0][c] for c in children]))
            most = self._choose_head(node) if rewrite.choices and len(children) > 1 else 1.0
            for state, index in enumerate(self._indexes):
                self.consulted = [(0, child) for child in children] if rewrite.bottom_up else []
                made, confidence = ABSENT, most
                trail: Trail = []
                if (number := index.first(self, seen)) is not None:
                    rule = rewrite.rules[number]
                    made = self.build(rule.template, seen)
                    confidence = min(most, self._trust(rule, seen))
                    if rule.again:
                        made = self.again(index, rule.template, made, trail)
                        later = (0 if n is None else rewrite.rules[n].confidence for _, n in trail)
                        confidence = min([confidence, *later])
                    for other, below in self.consulted:
                        if (theirs := steps[other].get(below, NO_STEP).confidence) < confidence:
                            confidence = theirs
                self.results[state][node] = made or seen
                steps[state][node] = Step(
                    number, self.consulted, confidence if made else 0.0, trail
                )
            self.head = 0
        self.consulted = []

    def _trust(self, rule: Rule, node: int) -> float:
        confidence = rule.confidence
        for probe, usual, share in rule.doubts:
            if self.ask(probe, node) not in usual:
                confidence *= share
                if confidence < _NEGLIGIBLE:  # a rule from a wide node has hundreds of doubts
                    break
        return confidence

    def _choose_head(self, node: int) -> float:
        labels = self.table.labels
        keys = [label_keys(labels[child]) for child in self.table.children[node]]
        for parent in (*label_keys(labels[node]), None):
            for number in self._rows.get(parent, ()):
                choice = self.rewrite.choices[number]
                if (field := choice.pick(keys)) is not None:
                    self.head, self.chosen[node] = field, number
                    return choice.confidence
        return 0.0

    def used(self, root: int) -> set[int]:
        """Return the rules behind a result. Rows of the head table are numbered after them."""
        found: set[int] = set()
        met, pending = set(), [(0, root)]
        while pending:
            if (place := pending.pop()) not in met:
                met.add(place)
                step = self.steps[place[0]].get(place[1], NO_STEP)
                pending += step.consulted
                if step.rule is not None:
                    found.update([step.rule], (n for _, n in step.trail if n is not None))
                if place[1] in self.chosen:
                    found.add(len(self.rewrite.rules) + self.chosen[place[1]])
        return found


class Outcome(NamedTuple):
    """What some passes made of some trees, and each pass's run with the trees that it was given.

    An output of over MOST_OUTPUT_NODES nodes may be unfinished.
    """

    outputs: list[int]
    runs: list[tuple[Run, list[int]]]

    def confidence(self, item: int) -> float:
        return min(run.steps[0][roots[item]].confidence for run, roots in self.runs)


def apply_passes(table: SubtreeTable, passes: Sequence[Pass], roots: list[int]) -> Outcome:
    """Run each pass on the results of the one before."""
    runs = []
    for rewrite in passes:
        run, given = Run(table, rewrite), table.as_lists(roots) if rewrite.listed else roots
        runs.append((run, given))
        roots = [run.result(root) for root in given]
        if rewrite.listed:
            sizes = table.sizes
            roots = [r if sizes[r] > MOST_OUTPUT_NODES else table.from_lists(r) for r in roots]
    return Outcome(roots, runs)
