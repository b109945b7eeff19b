"""Generalising from examples: templates that give a wanted subtree, and tests that sort cases."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, islice, product
from math import log
from typing import Any, NamedTuple

from raam.transducers.subtree.rules import (
    HEAD,
    Answer,
    Check,
    Node,
    Path,
    Probe,
    Ref,
    Spread,
    Template,
    suffix_of,
)
from raam.transducers.subtree.table import SubtreeTable

_MOST_VARIANTS = 6
_TESTED_DEPTH, _TESTED_FIELDS, _COMPARED = 2, 6, 7
_NEGATED = 0.6  # the share of its gain that a negated test is credited with

Fact = tuple[str, Path, Answer | Path]  # what a probe of that kind finds at a path


class Material(NamedTuple):
    """What a template may use instead of spelling a part out, by that part's value."""

    subtrees: Mapping[int, Sequence[Template]]
    labels: Mapping[str, Ref]
    runs: Mapping[tuple[int, ...], Ref]


def templates_for(
    table: SubtreeTable, wanted: int, material: Material, most: int
) -> list[Template]:
    """Return templates that give the wanted subtree with at most so many new inner nodes."""

    def options(node: int) -> list[Any]:
        nonlocal most
        label, children = table.labels[node], table.children[node]
        if known := list(material.subtrees.get(node, ())):
            return known if children else [*known, Node((label,))]
        most -= bool(children)
        parts: list[list[Any]] = []
        while children and most >= 0:
            run = next((run for run in material.runs if run == children[: len(run)]), None)
            parts.append([Spread("inside", material.runs[run])] if run else options(children[0]))
            children = children[len(run) if run else 1 :]
        is_joined = node == wanted and label not in material.labels
        name = joined(label, material.labels) if is_joined else (material.labels.get(label, label),)
        rows = islice(product(*parts), _MOST_VARIANTS)
        return [Node(name, row) for row in rows] if most >= 0 else []

    return options(wanted)


def joined(label: str, pieces: Mapping[str, Ref]) -> tuple[str | Ref, ...]:
    """Return a label as the pieces that it holds, longest first, and the texts between them."""
    known = sorted((text for text in pieces if text and text in label), key=len, reverse=True)
    if not known:
        return (label,)
    parts = re.split(f"({'|'.join(map(re.escape, known))})", label)
    return tuple(pieces[part] if n % 2 else part for n, part in enumerate(parts) if part)


def facts_about(table: SubtreeTable, node: int) -> frozenset[Fact]:
    """Return all that a test could find true of the top of a subtree."""
    near = table.near(node, _TESTED_DEPTH, _TESTED_FIELDS)
    facts: list[Fact] = [("label", path, table.labels[part]) for path, part in near]
    facts += [("arity", path, len(table.children[part])) for path, part in near]
    facts += [("suffix", path, end) for path, n in near if (end := suffix_of(table.labels[n]))]
    for (path, one), (other_path, other) in combinations(near[1:_COMPARED], 2):
        if one == other:
            facts.append(("same", path, other_path))
    return frozenset(facts)


def facts_about_child(table: SubtreeTable, label: str, child: int) -> frozenset[Fact]:
    """Return all that a test could find true of a parent's label and of a child, as its head."""
    facts: list[Fact] = [("label", (), label)]
    for kind, path, value in facts_about(table, child):
        facts.append((kind, (HEAD, *path), (HEAD, *value) if isinstance(value, tuple) else value))
    return frozenset(fact for fact in facts if len(fact[1]) <= _TESTED_DEPTH)


def as_test(fact: Fact, holds: bool = True) -> Check:
    kind, path, value = fact
    if isinstance(value, tuple):
        return Check(Probe(kind, Ref(path), value), 1, holds)
    return Check(Probe(kind, Ref(path)), value, holds)


def separating_tests(
    wanted: list[frozenset[Fact]], unwanted: list[frozenset[Fact]], most: int, odds: int
) -> Iterator[tuple[list[tuple[Fact, bool]], list[frozenset[Fact]]]]:
    """Yield ever narrower tests, each with the wanted cases that pass, if they outweigh the
    unwanted ones when each counts `odds` times.

    Each step adds the test with the highest information gain, as in FOIL (Quinlan 1990).
    """
    tests: list[tuple[Fact, bool]] = []
    while True:
        if odds * len(wanted) > len(unwanted):
            yield list(tests), wanted
        if not unwanted or len(tests) == most:
            return
        good, bad = Counter(chain.from_iterable(wanted)), Counter(chain.from_iterable(unwanted))
        before = log(len(wanted) / (len(wanted) + len(unwanted)))
        options = [(n, bad[fact], 1.0, fact, True) for fact, n in good.items()]
        options += [
            (len(wanted) - good[fact], len(unwanted) - n, _NEGATED, fact, False)
            for fact, n in bad.items()
        ]
        gains = {
            (fact, holds): credit * kept * (log(kept / (kept + left)) - before)
            for kept, left, credit, fact, holds in options
            if kept
        }
        if (top := max(gains.values())) <= 0:
            return
        best = (test for test, gain in gains.items() if gain == top)
        fact, holds = min(best, key=lambda test: (len(test[0][1]), repr(test)))
        tests.append((fact, holds))
        wanted = [facts for facts in wanted if (fact in facts) == holds]
        unwanted = [facts for facts in unwanted if (fact in facts) == holds]
