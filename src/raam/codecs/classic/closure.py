"""The generalisation closure: the trees that a net can represent, found by trying them."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from raam.codecs.classic.forests import TOP
from raam.codecs.classic.forms import TERMINAL_MARGIN
from raam.codecs.classic.machine import Machine
from raam.codecs.classic.symbols import INNER
from raam.graph import Graph

_AT_ONCE = 2048
Recipe = tuple[int, ...]  # a symbol, then the positions of the children among the known trees


class Closure(NamedTuple):
    """What a search for new trees found."""

    trees: list[Graph]
    """The new trees, each after those it is made of. Each comes back from its code."""
    complete: bool
    """Whether the search ran out of combinations to try, rather than reaching a limit."""


def find_closure(
    machine: Machine, known: list[Graph], tolerance: float | None, max_trees: int, max_tries: int
) -> Closure:
    """Compress every combination of known codes, keep what comes back, and go on with those."""
    vocabulary, labelled = machine.vocabulary, machine.vocabulary.labelled
    table = machine.subtrees(
        known + ([] if labelled else [vocabulary.tree([n], [0]) for n in range(len(vocabulary))])
    )
    recipes = [
        (symbol, *(child for child in children if child >= 0))
        for symbol, children in zip(table.symbols.tolist(), table.children.tolist(), strict=True)
    ]
    codes, given, tried = machine.codes(table), set(recipes), 0
    # Without labels, NIL is just one more terminal, and is only tried if the trees use it.
    degrees = range(machine.network.valence + 1) if labelled else set(table.degrees.tolist()) - {0}
    symbols = [n for s, n in vocabulary.ids.items() if s.label != TOP] if labelled else [INNER]
    trees: list[Graph] = []
    old = 0
    while old < len(recipes):
        count = len(recipes)
        for degree in sorted(degrees):
            candidates = (
                (symbol, *children)
                for children in _combinations(old, count, degree)
                for symbol in symbols
            )
            while batch := list(islice(candidates, _AT_ONCE)):
                if tried >= max_tries:
                    return Closure(trees, False)
                tried += len(batch)
                for recipe, code, tree in _survivors(machine, recipes, codes, batch, tolerance):
                    if recipe in given:
                        continue
                    if len(trees) == max_trees:
                        return Closure(trees, False)
                    recipes.append(recipe)
                    codes = np.vstack([codes, code])
                    trees.append(tree)
        old = count
    return Closure(trees, True)


def _combinations(old: int, count: int, degree: int) -> Iterator[tuple[int, ...]]:
    """Yield the tuples of positions under `count` that are not all under `old`."""
    if not degree and not old:
        yield ()
    for first_new in range(degree):
        after = [range(count)] * (degree - first_new - 1)
        yield from product(*[range(old)] * first_new, range(old, count), *after)


def _survivors(
    machine: Machine,
    recipes: list[Recipe],
    codes: np.ndarray,
    batch: list[Recipe],
    tolerance: float | None,
) -> Iterator[tuple[Recipe, np.ndarray, Graph]]:
    network, labelled = machine.network, machine.vocabulary.labelled
    symbols, children = np.array(batch)[:, 0], np.array(batch)[:, 1:]
    new = machine.compress(machine.symbol_inputs[symbols] if labelled else 0, codes[children])
    reading = machine.form.read(network, new)
    filled = np.arange(network.valence) < children.shape[1]
    kept = reading.sure & (reading.symbols == symbols) & (reading.present == filled).all(axis=1)
    if tolerance is not None:
        errors = abs(network.children(new)[:, filled] - codes[children]).max(axis=2)
        terminal = np.array([not labelled and len(recipe) == 1 for recipe in recipes])[children]
        kept &= (errors <= np.where(terminal, TERMINAL_MARGIN, tolerance) * network.span).all(1)
    rows = np.flatnonzero(kept)
    for part in np.array_split(rows, len(rows) // 64 + 1) if len(rows) else ():
        for row, (tree, verified) in zip(part, machine.decode(new[part]), strict=True):
            if verified and tree == _build(machine, recipes, batch[row]):
                yield batch[row], new[row], tree


def _build(machine: Machine, recipes: list[Recipe], root: Recipe) -> Graph:
    nodes = [root]
    for node in nodes:
        nodes += [recipes[child] for child in node[1:]]
    return machine.vocabulary.tree([node[0] for node in nodes], [len(node) - 1 for node in nodes])
