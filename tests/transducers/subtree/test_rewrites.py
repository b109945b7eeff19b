"""Rewrites that depend on their children's results, head tables, and the rules as text."""

import random

import pytest

import raam
from raam import Graph
from raam.graph.flatten import flatten
from raam.transducers.subtree.composed import learn_composed
from raam.transducers.subtree.heads import learn_heads
from raam.transducers.subtree.rules import Node, Ref, Spread
from raam.transducers.subtree.running import Builder, apply_passes
from raam.transducers.subtree.table import SubtreeTable
from raam.transducers.subtree.wording import worded

NEVER = float("inf")


def graph(tree):
    return Graph([tree]) if isinstance(tree, str) else Graph.tree(tree[0], *map(graph, tree[1:]))


def paired(task, trees):
    return [graph(tree) for tree in trees], [graph(task(tree)) for tree in trees]


def numbered(table, task, trees):
    return [(table.add(a), table.add(b)) for a, b in zip(*paired(task, trees), strict=True)]


def share_right(table, passes, pairs):
    made = apply_passes(table, passes, [source for source, _ in pairs]).outputs
    return sum(found == target for found, (_, target) in zip(made, pairs, strict=True)) / len(pairs)


def formulas(count, depth, seed):
    chance = random.Random(seed)

    def grow(levels):
        if levels == 0 or (levels < depth and chance.random() < 0.25):
            return chance.choice("xxxy01")
        operator = chance.choice(["+", "*", "sin"])
        return operator, *(grow(levels - 1) for _ in range(1 if operator == "sin" else 2))

    return [grow(depth) for _ in range(count)]


def simplify(tree):
    match tree if isinstance(tree, str) else (tree[0], *map(simplify, tree[1:])):
        case ("*", "0", _) | ("*", _, "0"):
            return "0"
        case ("+", "0", a) | ("+", a, "0") | ("*", "1", a) | ("*", a, "1"):
            return a
        case node:
            return node


def derivative(tree):
    match tree:
        case ("+", u, v):
            return "+", derivative(u), derivative(v)
        case ("*", u, v):
            return "+", ("*", derivative(u), v), ("*", u, derivative(v))
        case ("sin", u):
            return "*", ("cos", u), derivative(u)
    return "1" if tree == "x" else "0"


@pytest.fixture(scope="module")
def simplifier():
    return raam.SubtreeMapper(max_seconds=None).fit(*paired(simplify, formulas(150, 3, 0)))


def test_it_simplifies_all_the_way_up(simplifier):
    assert (simplifier.unexplained, simplifier.conflicts) == ([], [])
    assert simplifier.score(*paired(simplify, formulas(50, 7, 1))) == 1
    rules = "a * 0 → 0", "0 * a → 0", "a * 1 → a", "1 * a → a", "a + 0 → a", "0 + a → a", "a → a"
    assert set(map(str, simplifier.rules)) == {f"bottom up: {rule}" for rule in rules}
    assert simplifier.rules[-1].support == 150
    known, unknown = simplifier.confidence([("*", "x", "1"), ("*", ("tan", "x"), "1")])
    assert known > 0.5 and unknown < 0.75 * known  # a label that it never met lowers the score


def test_it_finds_two_passes_from_the_ends_alone():
    def task(tree):
        return simplify(derivative(tree))

    table = SubtreeTable()
    *_, passes = learn_composed(table, numbered(table, task, formulas(200, 3, 0)), NEVER)
    assert share_right(table, passes, numbered(table, task, formulas(50, 6, 1))) == 1
    texts = set(map(str, worded(passes)))
    assert {"pass 1: f(sin(a)) → cos(a) * f(a)", "pass 2, bottom up: a * 1 → a"} <= texts
    assert share_right(table, passes[:1], numbered(table, task, formulas(50, 3, 1))) < 0.2


def phrases(count, seed, most=4):
    chance = random.Random(seed)

    def grow(levels):
        if levels == 0 or (levels < 3 and chance.random() < 0.6):
            return chance.choice(["N", "NS", "V", "D"]), f"w{chance.randrange(10**5)}"
        label = chance.choice(["NP", "NP-SBJ", "VP"])
        return label, *(grow(levels - 1) for _ in range(chance.randint(1, most)))

    return [("ROOT", grow(3)) for _ in range(count)]


def head(tree):
    labels = [child[0] for child in tree[1:]]
    if tree[0] == "VP":
        return next((labels.index(label) for label in ("V", "VP") if label in labels), 0)
    return max(
        (n for n, label in enumerate(labels) if label in ("N", "NS")), default=len(labels) - 1
    )


def lowest(tree):
    return tree if isinstance(tree[1], str) else lowest(tree[1 + head(tree)])


def marker(mark):
    def task(tree):
        if isinstance(tree[1], str):
            return tree
        return mark(tree[0], *lowest(tree), *map(task, tree[1:]))

    return task


def dependencies(tree, name=lambda tag, word: word):
    if isinstance(tree[1], str):
        return (name(*tree),)
    parts, place = [dependencies(child, name) for child in tree[1:]], head(tree)
    return parts[place][0], *parts[:place], *parts[place][1:], *parts[place + 1 :]


def starred(tree, mark=""):
    if isinstance(tree[1], str):
        return tree[0] + mark, tree[1]
    return tree[0] + mark, *(starred(c, "*" * (n == head(tree))) for n, c in enumerate(tree[1:]))


HEAD_TASKS = {
    "starred": starred,
    "tag": marker(lambda label, tag, word, *rest: (f"{label}/{tag}", *rest)),
    "label": marker(lambda label, tag, word, *rest: (f"{label}[{word}/{tag}]", *rest)),
    "family": marker(lambda label, tag, word, *rest: (f"{label.split('-')[0]}^{word}", *rest)),
    "leaf": marker(lambda label, tag, word, *rest: (label, word, *rest)),
    "node": marker(lambda label, tag, word, *rest: (label, *rest, ("HEAD", word))),
    "dependencies": dependencies,
    "tagged": lambda tree: dependencies(tree, lambda tag, word: f"{word}/{tag}"),
    "rooted": lambda tree: ("ROOT", dependencies(tree[1])),
}


@pytest.mark.parametrize("name", HEAD_TASKS)
def test_it_learns_a_head_table(name):
    table, task = SubtreeTable(), HEAD_TASKS[name]
    rewrite = learn_heads(table, numbered(table, task, phrases(120, 0)), NEVER)
    wider = numbered(table, task, phrases(30, 1, most=7))
    assert share_right(table, [rewrite], wider) == 1
    assert share_right(table, [rewrite._replace(choices=rewrite.choices[-1:])], wider) < 0.3
    assert "head of VP* → the first V*" in set(map(str, worded([rewrite])))


def test_heads_that_make_no_difference_get_no_table():
    def untagged(tree):
        return tree[1] if isinstance(tree[1], str) else (tree[0], *map(untagged, tree[1:]))

    table = SubtreeTable()
    rewrite = learn_heads(table, numbered(table, untagged, phrases(40, 0)), NEVER)
    assert share_right(table, [rewrite], numbered(table, untagged, phrases(30, 1))) == 1
    assert len(rewrite.choices) == 1


def test_head_words_as_attributes_are_learned_and_saved(tmp_path):
    def marked(tree):
        if isinstance(tree[1], str):
            return graph(tree)
        plain = Graph.tree(tree[0], *map(marked, tree[1:]))
        return Graph(
            [(tree[0], {"head": lowest(tree)[1]}), *list(plain.nodes())[1:]], plain.edges()
        )

    seen, unseen = phrases(120, 0), phrases(30, 1)
    model = raam.SubtreeMapper(max_seconds=None).fit(seen, list(map(marked, seen)))
    model.save(tmp_path / "heads.raam")
    again = raam.load(tmp_path / "heads.raam")
    assert again.score(unseen, list(map(marked, unseen))) == 1
    assert again.rules == model.rules
    known, new = again.confidence([("ROOT", (top, ("V", "a"), ("N", "b"))) for top in ("VP", "XP")])
    assert new < 0.5 < known  # no row of the table is for XP
    assert "$A('@head={word(h)}', f(before)..., f(h), f(after)...)" in str(again.rules[2])


def test_a_head_s_attributes_stay_before_the_dependents_that_it_gains():
    table, word = SubtreeTable(), ("saw", {"tense": "past"})
    verb = Graph([word, "it"], [(0, 1)])
    source = table.add(flatten(Graph.tree("S", "we", verb)))
    made = Builder(table).build(Node(("saw",), (Ref((0,)), Spread("inside", Ref((1,))))), source)
    assert table.tree(made) == flatten(Graph([word, "we", "it"], [(0, 1), (0, 2)]))


def test_conflicting_and_unexplained_pairs_are_listed(tmp_path):
    sources = [("f", f"a{n}", f"b{n}") for n in range(20)] + [("f", "a3", "b3")]
    targets = [("g", b, a) for _, a, b in sources]
    targets[7], targets[20] = ("odd", "one", "out"), ("g", "a3", "b3")
    raam.SubtreeMapper().fit(sources, targets).save(tmp_path / "model.raam")
    model = raam.load(tmp_path / "model.raam")
    assert (model.unexplained, model.conflicts) == ([7, 20], [[3, 20]])
    assert (str(model.rules[0]), model.rules[0].support) == ("f($A(b, c)) → g(c, b)", 19)
    assert model.describe()["rules"][0] == "f($A(b, c)) → g(c, b)   (19 pairs)"
    assert model.rules[0].confidence < 19 / 21  # its two misses count against it


def test_confidence_grows_with_support():
    def confidence(count):
        sources = [("f", f"a{n}", f"b{n}") for n in range(count)]
        model = raam.SubtreeMapper().fit(sources, [("g", b, a) for _, a, b in sources])
        return model.confidence(("f", "x", "y"))[0]

    assert confidence(2) < confidence(5) < confidence(40) < 1
