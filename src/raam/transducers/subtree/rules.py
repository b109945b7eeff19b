"""The language of rules, which is all that a fitted model holds, and its form in a file.

A model is a sequence of passes, each of which rewrites the whole tree. A pass has one or more
states, which are functions from subtrees to subtrees, and its result is what state 0 makes of the
root. In each state the first rule whose tests hold builds the result from its template.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

AS_IS = -1  # in place of a state: the subtree is not rewritten
HEAD = -1  # in place of a field of a path: the child that a head table or a rule's tests pick
_SUFFIX = re.compile(r"(?<=.)\W\w*$")
_FAMILY = re.compile(r"[^\W_]+(?=[-=:_^|/+]|$)")

Path = tuple[int, ...]
Answer = str | int


class Ref(NamedTuple):
    """The subtree at a path, or its `bare` label as a leaf, as it is or as a state rewrites it.

    `otherwise` stands in if there is no such path.
    """

    path: Path = ()
    bare: bool = False
    state: int = AS_IS
    otherwise: Any = None


class Spread(NamedTuple):
    """Any number of children: those "inside" the `ref`, or those "before" or "after" the head,
    each in the state of the `ref`."""

    which: str
    ref: Ref


class Node(NamedTuple):
    """A new node. Its label is joined from texts and from the root labels of refs."""

    label: tuple[str | Ref, ...]
    children: tuple[Any, ...] = ()  # each a Ref, a Spread or a Node


Template = Ref | Node


class Probe(NamedTuple):
    """A question about a ref: its "label", its "arity", its label's "suffix", or whether it is the
    "same" subtree as that at another path. Where there is no such path, the label is 0 and the
    arity -1."""

    kind: str
    ref: Ref = Ref()
    other: Path = ()


class Check(NamedTuple):
    """A test that a probe gives an answer, or that it does not."""

    probe: Probe
    answer: Answer
    equal: bool = True


class Doubt(NamedTuple):
    """The share of its confidence that a rule keeps when a probe's answer is none of the usual."""

    probe: Probe
    usual: frozenset[Answer]
    share: float


class Rule(NamedTuple):
    """One rewrite of the top of a subtree. `support` counts the training pairs that it helps to
    get right. With `again`, in a bottom-up pass, the nodes that it builds are rewritten too."""

    state: int
    tests: tuple[Check, ...]
    template: Template
    doubts: tuple[Doubt, ...] = ()
    confidence: float = 1.0
    support: int | None = None
    again: bool = False

    @property
    def size(self) -> int:
        return len(self.tests) + size_of(self.template)

    @property
    def roams(self) -> bool:
        """Whether it looks among any number of children for the first that passes its tests."""
        return any(HEAD in test.probe.ref.path for test in self.tests)


class Choice(NamedTuple):
    """One row of a head table: under this parent, the first or last child with one of the labels.

    Labels are given as `label_keys`; None, and no labels, stand for any.
    """

    parent: str | None
    last: bool
    labels: tuple[str, ...]
    confidence: float = 1.0
    support: int | None = None

    @property
    def size(self) -> int:
        return 1 + len(self.labels)

    def pick(self, keys: list[tuple[str, ...]]) -> int | None:
        """Return the field of the head among children with these `label_keys`, if it has one."""
        labels = self.labels
        for field in reversed(range(len(keys))) if self.last else range(len(keys)):
            if not labels or keys[field][-1] in labels or keys[field][0] in labels:
                return field
        return None


class Pass(NamedTuple):
    """One rewrite of the whole tree. A subtree that no rule takes stays as it is.

    Attributes:
        states: their names.
        bottom_up: a node's children are rewritten first, and the rules see what they became.
        listed: the rules see each node's children as one linked list.
        choices: the head table. The first row that picks a child counts.
    """

    rules: tuple[Rule, ...]
    states: tuple[str, ...] = ("f",)
    bottom_up: bool = False
    listed: bool = False
    choices: tuple[Choice, ...] = ()


def label_keys(label: str) -> tuple[str, ...]:
    """Return "=" and the label, then "~" and its family, such as NP for NP and NP-SBJ, if any."""
    family = _FAMILY.match(label)
    return ("=" + label, "~" + family[0]) if family else ("=" + label,)


def suffix_of(label: str) -> str:
    """Return a label from its last sign on, such as -SBJ for NP-SBJ, or else nothing."""
    return found[0] if (found := _SUFFIX.search(label)) else ""


def has_top(path: Path, label: str | None = None, arity: int | None = None) -> tuple[Check, ...]:
    """Return tests for the label and the arity at a path, as far as they are given."""
    asked = ("label", label), ("arity", arity)
    return tuple(Check(Probe(kind, Ref(path)), each) for kind, each in asked if each is not None)


def refs_in(part: Template | Spread) -> Iterator[Ref]:
    """Yield all that a template reads."""
    if isinstance(part, Node):
        yield from (piece for piece in part.label if isinstance(piece, Ref))
        for child in part.children:
            yield from refs_in(child)
    else:
        yield part.ref if isinstance(part, Spread) else part


def size_of(part: Template | Spread) -> int:
    return 1 + sum(map(size_of, part.children)) if isinstance(part, Node) else 1


def to_json(value: Any) -> Any:
    """Return passes, or any part of them, as lists."""
    if isinstance(value, Rule) and not (value.again or value.roams):
        value = value[:-1]  # keeps the fingerprints of models that were saved without that field
    if isinstance(value, frozenset):
        return sorted(value, key=repr)
    return [to_json(part) for part in value] if isinstance(value, tuple | list) else value


def pass_from_json(entry: list[Any]) -> Pass:
    """Invert `to_json` for one pass."""
    rules, states, bottom_up, listed, choices = entry
    table = tuple(Choice(parent, last, tuple(keys), *rest) for parent, last, keys, *rest in choices)
    return Pass(tuple(_rule(*rule) for rule in rules), tuple(states), bottom_up, listed, table)


def _rule(state: int, tests: list[Any], template: list[Any], doubts: list[Any], *rest: Any) -> Rule:
    return Rule(
        state,
        tuple(Check(_probe(*probe), answer, equal) for probe, answer, equal in tests),
        _part(template),
        tuple(Doubt(_probe(*probe), frozenset(usual), share) for probe, usual, share in doubts),
        *rest,
    )


def _probe(kind: str, ref: list[Any], other: list[int]) -> Probe:
    return Probe(kind, _part(ref), tuple(other))


def _part(entry: Any) -> Any:
    match entry:
        case [path, bare, state, otherwise]:
            return Ref(tuple(path), bare, state, _part(otherwise))
        case [str(which), ref]:
            return Spread(which, _part(ref))
        case [label, children]:
            return Node(tuple(map(_part, label)), tuple(map(_part, children)))
    return entry


def spread_paths(part: Template | Spread) -> set[Path]:
    """Return the paths of the nodes whose children a template spreads out."""
    if isinstance(part, Node):
        return {path for child in part.children for path in spread_paths(child)}
    return {part.ref.path} if isinstance(part, Spread) else set()
