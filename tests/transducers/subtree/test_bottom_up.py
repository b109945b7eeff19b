"""Bottom-up rules that look among any number of children, or are applied again."""

import random

import pytest

import raam
from raam import Graph
from raam.transducers.subtree.bottom_up import learn_bottom_up
from raam.transducers.subtree.rules import Node, Pass, Ref, Rule, has_top
from raam.transducers.subtree.running import apply_passes
from raam.transducers.subtree.table import SubtreeTable
from raam.transducers.subtree.wording import worded


def trees(count, depth, seed, arities, leaves):
    chance = random.Random(seed)

    def grow(levels):
        if levels == 0 or (levels < depth and chance.random() < 0.35):
            return chance.choice(leaves)
        label = chance.choice(list(arities))
        return label, *(grow(levels - 1) for _ in range(chance.choice(arities[label])))

    return [grow(depth) for _ in range(count)]


def graph(tree):
    return Graph([tree]) if isinstance(tree, str) else Graph.tree(tree[0], *map(graph, tree[1:]))


def label(tree):
    return tree if isinstance(tree, str) else tree[0]


def upwards(step):
    def task(tree):
        return tree if isinstance(tree, str) else step(tree[0], *map(task, tree[1:]))

    return task


@upwards
def flatten(top, *children):
    parts = (child[1:] if label(child) == top != "not" else [child] for child in children)
    return top, *(each for part in parts for each in part)


@upwards
def prune(top, *children):
    if top in ("N", "V", "NONE"):
        return top, *children
    rest = [child for child in children if isinstance(child, tuple) and child[0] != "NONE"]
    return (top, *rest) if rest else top


@upwards
def mark(top, *children):
    has = any(label(child) == "V" or label(child).endswith("-V") for child in children)
    return top + "-V" * has, *children


@upwards
def join(top, *children):
    match children:
        case [(below, *rest)]:
            return f"{top}+{below}", *rest
    return top, *children


@upwards
def keep_upper(top, *children):
    is_chain = len(children) == 1 and isinstance(children[0], tuple)
    return top, *(children[0][1:] if is_chain else children)


def product(a, b):
    if label(b) == "+":
        return "+", product(a, b[1]), product(a, b[2])
    return ("+", product(a[1], b), product(a[2], b)) if label(a) == "+" else ("*", a, b)


@upwards
def distribute(top, *children):
    return product(*children) if top == "*" else (top, *children)


@upwards
def push_and_fold(*node):
    match node:
        case ("not", ("not", a)) | ("and", "T", a) | ("and", a, "T") | ("or", "F", a):
            return a
        case ("or", a, "F"):
            return a
        case ("not", ("and" | "or" as top, a, b)):
            return push_and_fold(("or" if top == "and" else "and", ("not", a), ("not", b)))
        case ("not", "T") | ("and", "F", _) | ("and", _, "F"):
            return "F"
        case ("not", "F") | ("or", "T", _) | ("or", _, "T"):
            return "T"
    return node


CHAINS = {"and": (2, 3, 4), "or": (2, 3), "not": (1,)}, "pqrstu"
SUMS = {"+": (2,), "*": (2,), "g": (1,)}, "stuxyz"
LOGIC = {"and": (2,), "or": (2,), "not": (1,)}, "pqrsTF"
PHRASES = (
    dict.fromkeys(["S", "NP", "VP", "PP"], (1, 2, 2, 3, 4)),
    [(tag, f"w{n}") for n in range(9) for tag in ("N", "N", "N", "V", "NONE")],
)
TASKS = {
    "flatten": (flatten, CHAINS, "or(before..., a..., after...), and again"),
    "prune": (prune, PHRASES, "NONE(b...), after...) → $A(before..., after...), and again"),
    "mark": (mark, PHRASES, "if the label of h ends in '-V'"),
    "join": (join, PHRASES, "NP($A(b...)) → 'NP+{$A}'(b...)"),
    "keep_upper": (keep_upper, PHRASES, "NP(a) → NP(children(a)...) if a is not a leaf"),
    "distribute": (distribute, SUMS, "a * (b + c) → (a * b) + (a * c), and again"),
    "push_and_fold": (push_and_fold, LOGIC, "not(or(a, b)) → and(not(a), not(b)), and again"),
}


@pytest.mark.parametrize("name", TASKS)
def test_it_carries_over_to_deeper_and_wider_trees(name):
    task, (arities, leaves), text = TASKS[name]
    table = SubtreeTable()

    def numbered(some):
        return [(table.add(graph(tree)), table.add(graph(task(tree)))) for tree in some]

    rewrite = learn_bottom_up(table, numbered(trees(300, 3, 0, arities, leaves)), float("inf"))
    wider = {top: (*some, 7) if len(some) > 1 else some for top, some in arities.items()}
    sources, targets = zip(*numbered(trees(40, 5, 1, wider, leaves)), strict=True)
    assert apply_passes(table, [rewrite], list(sources)).outputs == list(targets)
    assert any(text in str(rule) for rule in worded([rewrite]))


def test_such_rules_are_saved_and_loaded(tmp_path):
    sources = trees(60, 2, 0, *CHAINS)
    model = raam.SubtreeMapper(max_seconds=None).fit(sources, list(map(flatten, sources)))
    model.save(tmp_path / "model.raam")
    again = raam.load(tmp_path / "model.raam")
    assert (again.unexplained, again.rules) == ([], model.rules)
    wide = [("and", *[("and", "p", "q"), "r"] * 20)]
    assert again.predict(wide) == [graph(("and", *"pqr" * 20))]
    assert again.confidence(wide)[0] > 0.5


@pytest.mark.parametrize("nested", [False, True])
def test_rewriting_that_never_ends_is_stopped_and_has_no_confidence(nested):
    swapped = Node(("+",), (Ref((1,)), Ref((0,))))
    endless = Rule(0, has_top((), "+"), Node(("g",), (swapped,)) if nested else swapped, again=True)
    table, rewrite = SubtreeTable(), Pass((endless, Rule(0, (), Ref())), bottom_up=True)
    outcome = apply_passes(table, [rewrite], [table.add(graph((top, "x", "y"))) for top in "+*"])
    assert (outcome.confidence(0), outcome.confidence(1)) == (0, 1)


def test_what_only_wrong_outputs_held_lowers_confidence(tmp_path):
    # The rare `old` is renamed, but no rule could say to what.
    sources = [("f", f"a{n}", ("old" if n < 4 else "g", f"b{n}")) for n in range(60)]
    targets = [
        ("h", (f"new{n}" if top == "old" else top, b), a)
        for n, (_, a, (top, b)) in enumerate(sources)
    ]
    raam.SubtreeMapper(max_seconds=None).fit(sources, targets).save(tmp_path / "model.raam")
    model = raam.load(tmp_path / "model.raam")
    usual, stray = model.confidence([("f", "x", (top, "y")) for top in ("g", "old")])
    assert stray < 0.5 < usual
