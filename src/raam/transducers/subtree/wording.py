"""Rules as lines that a person can read."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from raam.graph.flatten import MARK
from raam.transducers.subtree.rules import (
    AS_IS,
    HEAD,
    Check,
    Choice,
    Node,
    Pass,
    Path,
    Ref,
    Rule,
    Spread,
    Template,
    refs_in,
)
from raam.transducers.subtree.table import END, LINK

_OPERATOR = re.compile(r"[-+*/^%&|<>=!]{1,2}")
_NAME, _NUMBER = re.compile(r"\w[\w.-]*"), re.compile(r"-?[0-9]+(\.[0-9]+)?")
_LETTERS = "abcdeijkmnpqrstuvw"
# What the marked labels of a flattened graph stand for.
_MARKS = {"e": "edge:", "a": "@", "b": "edge@", "r": "node#", "d": "roots", "u": "undirected"}


class LearnedRule(NamedTuple):
    """One rule of a `SubtreeMapper`. It prints as its `text`.

    Attributes:
        text: such as `f(sin(a)) → cos(a) * f(a)`.
        support: the training pairs that it helps to get right; None in a model saved by 0.1.0.
        confidence: from 0 to 1. An output has that of the weakest rule behind it.
    """

    text: str
    support: int | None
    confidence: float

    def __str__(self) -> str:
        return self.text


def worded(passes: Sequence[Pass]) -> list[LearnedRule]:
    """Return all rules, in the order in which they are tried."""
    found = []
    for number, rewrite in enumerate(passes, 1):
        notes = [f"pass {number}"] * (len(passes) > 1) + ["bottom up"] * rewrite.bottom_up
        start = ", ".join(notes) + ": " * bool(notes)
        for rule in rewrite.rules:
            text = _Wording(rewrite, rule).line()
            found.append(LearnedRule(start + text, rule.support, rule.confidence))
        for row in rewrite.choices:
            found.append(LearnedRule(start + _choice(row), row.support, row.confidence))
    return found


def _choice(row: Choice) -> str:
    def shown(key: str) -> str:
        return _label(key[1:]) + "*" * (key[0] == "~")

    parent = "any other node" if row.parent is None else shown(row.parent)
    child = " or ".join(map(shown, row.labels)) or "child"
    return f"head of {parent} → the {'last' if row.last else 'first'} {child}"


def _unmarked(text: str) -> str:
    if not text.startswith(MARK):
        return text
    rest = text[2:].replace("=s", "=", 1) if text[1:2] in "ab" else text[2:]
    return _MARKS.get(text[1:2], "") + rest


def _label(label: str) -> str:
    return label if _NAME.fullmatch(label) or _OPERATOR.fullmatch(label) else repr(_unmarked(label))


class _Text(NamedTuple):
    """A term, and whether it needs brackets as an operand."""

    text: str
    loose: bool = False

    @property
    def operand(self) -> str:
        return f"({self.text})" if self.loose else self.text


class _Wording:
    """Turns a rule's tests into a pattern with variables, and the rest into conditions."""

    def __init__(self, rewrite: Pass, rule: Rule) -> None:
        self.rewrite, self.rule = rewrite, rule
        named = {test.answer for test in rule.tests}  # a variable must not look like a label
        names = (a + str(n or "") for n in count() for a in _LETTERS)
        self.names = (name for name in names if name not in named)
        self.known: dict[str, dict[Path, str | int]] = {"label": {}, "arity": {}}
        self.conditions: list[Check] = []
        self.terms: dict[Path, _Text] = {}
        self.labels: dict[Path, str] = {}
        self.insides: dict[Path, str] = {}
        self.leaves: list[str] = []
        for test in rule.tests:
            kind, ref, _ = test.probe
            is_there = test.answer != (0 if kind == "label" else -1)
            if test.equal and kind in self.known and ref.state == AS_IS and is_there:
                self.known[kind][ref.path] = test.answer
            else:
                self.conditions.append(test)
        refs = [*refs_in(rule.template), *(test.probe.ref for test in self.conditions)]
        refs += [other for ref in refs for other in _stand_ins(ref)]
        self.opened = {ref.path for ref in refs if ref.bare}
        self.paths = {ref.path for ref in refs} | {test.probe.other for test in self.conditions}
        self.paths |= {path for known in self.known.values() for path in known}
        if self.known["arity"].get(()) == 1:
            self.paths = {(0,) if path == (HEAD,) else path for path in self.paths}

    def line(self) -> str:
        pattern = self._pattern(()).text
        if not self.rewrite.bottom_up:
            pattern = f"{self.rewrite.states[self.rule.state]}({pattern})"
        conditions = [f"{name} is a leaf" for name in self.leaves]
        conditions += map(self._condition, self.conditions)
        ending = " if " + " and ".join(conditions) if conditions else ""
        ending += ", and again" * self.rule.again
        return f"{pattern} → {self._part(self.rule.template).text}{ending}"

    def _pattern(self, path: Path) -> _Text:
        label, arity = self.known["label"].get(path), self.known["arity"].get(path)
        fields = {each[len(path)] for each in self.paths if each[: len(path)] == path != each}
        if label is None and self.rewrite.listed and (arity == 2 or 1 in fields):
            label, arity = LINK, 2
        if label is None and not fields and not arity and (arity == 0 or path not in self.opened):
            term = _Text("h" if path == (HEAD,) else next(self.names))
            self.labels[path] = term.text
            self.leaves += [term.text] * (arity == 0)
        else:
            name = "$" + next(self.names).upper() if label is None else self._name(str(label))
            self.labels[path] = name if label is None else self._leaf(str(label))
            if HEAD in fields:
                children = [_Text("before..."), self._pattern((HEAD,)), _Text("after...")]
            else:
                arity = {LINK: 2, END: 0}.get(str(label), arity)
                shown = max(fields, default=-1) + 1 if arity is None else int(arity)
                children = [self._pattern((*path, field)) for field in range(shown)]
                children += [_Text(next(self.names) + "...")] if arity is None else []
            term = self._term(name, children) if children else _Text(self.labels[path])
            self.insides[path] = ", ".join(child.text for child in children)
        self.terms[path] = term
        return term

    def _name(self, label: str) -> str:
        if label in (LINK, END):
            return label
        return repr(label) if label in self.rewrite.states else _label(label)

    def _leaf(self, label: str) -> str:
        if label in (LINK, END):
            return "[]" if label == END else "[|]"
        return label if _NUMBER.fullmatch(label) else repr(_unmarked(label))

    def _term(self, name: str, children: list[_Text]) -> _Text:
        fixed = not any(child.text.endswith("...") for child in children)
        if name == LINK and len(children) == 2:
            return _Text(f"[{children[0].text} | {children[1].text}]")
        if _OPERATOR.fullmatch(name) and fixed and len(children) == 2:
            return _Text(f"{children[0].operand} {name} {children[1].operand}", True)
        name = self._leaf(name) if name in (LINK, END) else name
        return _Text(f"{name}({', '.join(child.text for child in children)})")

    def _place(self, ref: Ref) -> Path:
        return ref.path if ref.path in self.terms else (0,)

    def _ref(self, ref: Ref) -> _Text:
        term = _Text(self.labels[self._place(ref)]) if ref.bare else self.terms[self._place(ref)]
        if ref.state != AS_IS:
            term = _Text(f"{self.rewrite.states[ref.state]}({term.text})")
        return (
            _Text(f"{term.operand} or else {self._part(ref.otherwise).text}", True)
            if ref.otherwise
            else term
        )

    def _part(self, part: Template | Spread) -> _Text:
        if isinstance(part, Ref):
            return self._ref(part)
        if isinstance(part, Node):
            children = [self._part(child) for child in part.children]
            name = self._joined(part.label, bool(children))
            return self._term(name, children) if children else _Text(name)
        if part.which != "inside" and part.ref.state == AS_IS:
            return _Text(f"{part.which}...")
        if part.which != "inside":
            return _Text(f"{self.rewrite.states[part.ref.state]}({part.which})...")
        if part.ref.state == AS_IS and self.insides.get(part.ref.path):
            return _Text(self.insides[part.ref.path])
        return _Text(f"children({self._ref(part.ref).text})...")

    def _joined(self, label: tuple[str | Ref, ...], inner: bool) -> str:
        match label:
            case [str(text)]:
                return self._name(text) if inner else self._leaf(text)
            case [Ref(path, True, state, None)] if state == AS_IS:
                known = self.known["label"].get(path)
                is_link = self.rewrite.listed and self.terms[path].text.startswith("[")
                return (
                    LINK
                    if is_link and inner
                    else self.labels[path]
                    if known is None
                    else self._joined((str(known),), inner)
                )
            case [Ref() as ref]:
                return f"{{{self._ref(ref).text}}}"
        return repr("".join(map(self._piece, label)))

    def _piece(self, piece: str | Ref) -> str:
        if isinstance(piece, Ref) and (
            piece.state != AS_IS or piece.path not in self.known["label"]
        ):
            return f"{{{self._ref(piece).text}}}"
        return _unmarked(piece if isinstance(piece, str) else str(self.known["label"][piece.path]))

    def _condition(self, test: Check) -> str:
        (kind, ref, other), answer, equal = test
        term, negation = self._ref(ref).text, "" if equal else " not"
        if kind == "same":
            return f"{term} {'=' if equal == bool(answer) else '≠'} {self.terms[other].text}"
        if kind == "suffix":
            return f"the label of {term} {'ends' if equal else 'does not end'} in {answer!r}"
        if answer == (0 if kind == "label" else -1):
            return f"{term} is{negation} missing"
        if kind == "label":
            return f"{term} is{negation} labelled {self._leaf(str(answer))}"
        return f"{term} is{negation} " + (f"of arity {answer}" if answer else "a leaf")


def _stand_ins(ref: Ref) -> Iterator[Ref]:
    while isinstance(ref := ref.otherwise, Ref):
        yield ref
