"""The search for a pass in which each node picks one of its children as its head.

One template serves all inner nodes, whatever their number of children, and says what to do with
the head and with the children before and after it. The heads are not given. For each template in
turn, a chart parser looks for heads with which it turns the sources into their targets. The heads
that it finds are the examples for a head table.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice, product
from typing import Any, NamedTuple

from raam.transducers.subtree.examples import joined
from raam.transducers.subtree.head_table import Example, learn_head_table
from raam.transducers.subtree.rules import (
    HEAD,
    Node,
    Pass,
    Ref,
    Rule,
    Spread,
    has_top,
    label_keys,
    refs_in,
)
from raam.transducers.subtree.running import Builder
from raam.transducers.subtree.table import Pairs, SubtreeTable

# A subtree's result, the leaf that its heads lead to, that leaf's parent, and its label's family.
_STATES = "f", "word", "tag", "family"
_MADE, _WORD, _TAG = (Ref((HEAD,), state=state) for state in range(3))
_OWN, _FAMILY = Ref(bare=True), Ref(bare=True, state=3)
_BEFORE, _AFTER = Spread("before", Ref(state=0)), Spread("after", Ref(state=0))
_INSIDE = Spread("inside", _MADE)
_ORDERS = (
    (_BEFORE, _MADE, _AFTER),
    (_MADE, _BEFORE, _AFTER),
    (_BEFORE, _AFTER, _MADE),
    (_BEFORE, _INSIDE, _AFTER),
    (_INSIDE, _BEFORE, _AFTER),
    (_BEFORE, _AFTER, _INSIDE),
)
_KEPT, _SKIPPED = Node((_OWN,), _ORDERS[0]), Node((_MADE,), _ORDERS[3])
_TRIED, _SMALL, _LARGEST, _AGREEING = 12, 25, 400, 0.7  # pairs that try templates, and their nodes
_MOST_FORMS, _MOST_CHILDREN, _MOST_READINGS = 4, 200, 4

Label = tuple[str | Ref, ...]
Item = tuple[int, int, int]  # what the first three states make of a subtree


class _Scheme(NamedTuple):
    """The templates for a node over one leaf, for a root's own label, and for other nodes."""

    tag: Node
    root: Node
    phrase: Node

    def reads(self, state: int) -> bool:
        return any(ref.state == state for template in self for ref in refs_in(template))


def learn_heads(table: SubtreeTable, pairs: Pairs, deadline: float) -> Pass | None:
    """Return a pass with a head table, if a template of this kind explains most pairs."""
    inside = table.within(child for source, _ in pairs for child in table.children[source])
    labels = {table.labels[node] for node in inside}
    root_labels = {table.labels[source] for source, _ in pairs} - labels
    parser = _Parser(table, root_labels if len(root_labels) == 1 else set())
    tried = [pair for pair in pairs if table.sizes[pair[0]] <= _LARGEST]
    tried = sorted(tried, key=lambda pair: abs(table.sizes[pair[0]] - _SMALL))[:_TRIED]
    best, most = None, _AGREEING * len(tried)
    for scheme in _schemes(parser, tried):
        explained = 0
        for done, pair in enumerate(tried):
            if explained + len(tried) - done <= most:
                break
            explained += parser.examples(scheme, *pair) is not None
        if explained > most:
            best, most = scheme, explained
        if most == len(tried) or time.monotonic() >= deadline:
            break
    if best is None:
        return None
    examples, halfway = Counter[Example](), (time.monotonic() + deadline) / 2
    for pair in pairs:
        examples.update(parser.examples(best, *pair) or ())
        if time.monotonic() >= halfway:
            break
    rules = tuple(_rules(best, parser.root_labels, labels | root_labels))
    states = _STATES[: 1 + max(rule.state for rule in rules)]
    return Pass(rules, states, choices=learn_head_table(examples, deadline))


def _rules(scheme: _Scheme, root_labels: set[str], labels: set[str]) -> Iterator[Rule]:
    leaf, over_leaf = has_top((), arity=0), has_top((), arity=1) + has_top((0,), arity=0)
    yield Rule(0, leaf, Ref())
    if scheme.tag != scheme.phrase:
        yield Rule(0, over_leaf, _without_siblings(scheme.tag))
    if scheme.root != scheme.phrase:
        yield from (Rule(0, has_top((), label), scheme.root) for label in root_labels)
    yield Rule(0, (), scheme.phrase)
    if scheme.reads(1):
        yield from (Rule(1, leaf, Ref()), Rule(1, (), _WORD))
    if scheme.reads(2):
        yield from (Rule(2, leaf, Ref()), Rule(2, over_leaf, _OWN), Rule(2, (), _TAG))
    if scheme.reads(3):
        for label in sorted(labels):
            if _family(label) != label:
                yield Rule(3, has_top((), label, 0), Node((_family(label),)))
        yield Rule(3, leaf, Ref())


def _without_siblings(template: Node) -> Node:
    """Return what a template comes to for a node over one leaf."""
    parts = (part for part in template.children if not isinstance(part, Spread))
    return Node(template.label, tuple(parts))


def _family(label: str) -> str:
    return label_keys(label)[-1][1:]


class _Parser:
    def __init__(self, table: SubtreeTable, root_labels: set[str]) -> None:
        self.table, self.root_labels = table, root_labels
        self.builder = Builder(table, len(_STATES))

    def kind(self, node: int) -> int:
        """Return which template of a scheme takes an inner node."""
        children = self.table.children[node]
        if len(children) == 1 and not self.table.children[children[0]]:
            return 0
        return 1 if self.table.labels[node] in self.root_labels else 2

    def examples(self, scheme: _Scheme, source: int, target: int) -> list[Example] | None:
        """Return each node's possible heads, if any choice of heads gives the target."""
        table, chart = self.table, self.chart(scheme, source, target)
        pending = [(source, item) for item in chart.get(source, ()) if item[0] == target][:1]
        found: list[Example] | None = [] if pending else None
        for node, item in pending:
            if (children := table.children[node]) and found is not None:
                ways = chart[node][item]
                pending += zip(children, ways[0][1], strict=True)
                if len(heads := frozenset(head for head, _ in ways)) < len(children):
                    labels = tuple(table.labels[child] for child in children)
                    found.append(Example(table.labels[node], labels, heads))
        return found

    def chart(self, scheme: _Scheme, source: int, target: int) -> dict[int, dict[Item, list[Any]]]:
        """Return what each subtree could become, and with which heads and items of its children."""
        table, builder = self.table, self.builder
        wanted = table.within([target])
        chart: dict[int, dict[Item, list[Any]]] = {}
        worded, tagged, by_family = map(scheme.reads, (1, 2, 3))
        builder.consulted = []
        for node in sorted(table.within([source])):
            children, items = table.children[node], defaultdict[Item, list[Any]](list)
            chart[node] = items
            if not children:
                items[node, node * worded, node * tagged] = []
                continue
            if len(children) > _MOST_CHILDREN:
                return {}
            kind = self.kind(node)
            if by_family:
                builder.results[3][table.bare[node]] = table.node(_family(table.labels[node]))
            # Only a head can still change, so each other child's result must be in the target.
            done = [[item for item in chart[child] if item[0] in wanted] for child in children]
            for head, child in enumerate(children):
                builder.head = head
                rows = product(*done[:head], chart[child], *done[head + 1 :])
                for row in islice(rows, _MOST_READINGS * len(chart[child])):
                    builder.results[0].update(zip(children, (item[0] for item in row), strict=True))
                    _, word, tag = row[head]
                    builder.results[1][child], builder.results[2][child] = word, tag
                    made = builder.build(scheme[kind], node)
                    if wanted.issuperset(table.children[made]):  # its label can still change
                        items[made, word, tag if kind else table.bare[node] * tagged].append(
                            (head, row)
                        )
            if not items:
                return {}
        return chart


def _schemes(parser: _Parser, pairs: Pairs) -> Iterator[_Scheme]:
    """Yield, simplest first, the schemes whose outputs have as many nodes as the targets."""
    table, fitting = parser.table, Counter[tuple[int, ...]]()
    for source, target in pairs:
        nodes = (node for _, node in table.near(source, _LARGEST))
        kinds = Counter(parser.kind(node) if table.children[node] else 3 for node in nodes)
        for added in product(range(4), repeat=3):
            size = kinds[3] + sum(kinds[kind] * more for kind, more in enumerate(added))
            fitting[added] += size == table.sizes[target]
    sizes = [added for added, count in fitting.items() if count > _AGREEING * len(pairs)]
    if not sizes:
        return
    templates = defaultdict[int, list[Node]](list)
    for template in _templates(*_new_labels(table, pairs)):
        templates[_added(template)].append(template)
    for for_tags, for_root, for_phrases in sizes:
        tags = {_without_siblings(each): each for each in reversed(templates[for_tags])}
        possible = [each for each in reversed(tags.values()) if _fits_tags(parser, each, pairs)]
        for phrase in templates[for_phrases]:
            roots = [phrase, _KEPT, _SKIPPED] if parser.root_labels else [phrase]
            for root in dict.fromkeys(each for each in roots if _added(each) == for_root):
                own = [phrase] if for_tags == for_phrases else []
                for tag in dict.fromkeys([*own, *possible]):
                    yield _Scheme(tag, root, phrase)


def _added(template: Node) -> int:
    """Return how many more nodes a template gives than the children's results have."""
    inner = sum(_added(part) for part in template.children if isinstance(part, Node))
    return 1 + inner - (_INSIDE in template.children)


def _fits_tags(parser: _Parser, template: Node, pairs: Pairs) -> bool:
    """Whether some of what it makes of the nodes over one leaf is found in the targets."""
    table, scheme = parser.table, _Scheme(template, template, template)
    found = total = 0
    for source, target in pairs[:3]:
        for node in table.within([source]):
            if table.children[node] and parser.kind(node) == 0:
                items = parser.chart(scheme, node, target).get(node, ())
                found += any(item[0] in table.within([target]) for item in items)
                total += 1
    return found > 0.25 * total


def _templates(forms: list[Label], constants: list[str]) -> Iterator[Node]:
    """Yield each order of the children under each label, alone, with one more node, or with a
    mark on the head's label."""
    marks = [Node(form, (_INSIDE,)) for form in forms if _MADE in form]
    forms = [form for form in forms if _MADE not in form]
    labels: list[Label] = [(_OWN,), *forms, (_WORD,), (_FAMILY,)]
    extras = [Node(label) for label in labels]
    extras += [Node((label,), (Node((_WORD,)),)) for label in constants]
    for order in _ORDERS:
        rows: list[tuple[Any, ...]] = [order]
        rows += [row for extra in extras for row in ((extra, *order), (*order, extra))]
        if _MADE in order:
            for marked in *marks, *(Node((label,), (_MADE,)) for label in constants):
                rows.append(tuple(marked if part == _MADE else part for part in order))
        for row in rows:
            yield from (Node(each, row) for each in [(_MADE,)] * (_INSIDE in order) + labels)


def _new_labels(table: SubtreeTable, pairs: Pairs) -> tuple[list[Label], list[str]]:
    """Return the commonest ways to join new labels from the sources', and some whole new labels."""
    forms, constants = Counter[Label](), Counter[str]()
    for source, target in pairs[: _TRIED // 2]:
        pieces: dict[tuple[tuple[str, Ref], ...], None] = {}
        nodes = sorted(table.within([source]))
        for node in nodes:
            own = table.labels[node]
            if table.children[node]:
                pieces[((own, _MADE),)] = None
            for below in sorted(table.within([node])):
                for leaf in (c for c in table.children[below] if not table.children[c]):
                    word = (table.labels[leaf], _WORD)
                    tag = [(table.labels[below], _TAG)] * (below != node)
                    pieces[(*tag, (own, _OWN), word)] = None
                    pieces[(*tag, (_family(own), _FAMILY), word)] = None
        new = {table.labels[node] for node in table.within([target])}
        for label in sorted(new - {table.labels[node] for node in nodes}):
            constants[label] += 1
            found = dict.fromkeys(joined(label, dict(each)) for each in pieces)
            forms.update(form for form in found if {_WORD, _TAG, _MADE}.intersection(form))
    frequent = [label for label, count in constants.most_common(2) if count > 1]
    return [form for form, count in forms.most_common(_MOST_FORMS) if count > 1], frequent
