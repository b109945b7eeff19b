"""Unify terms that are held as pointers into an LRAAM.

Equal subterms are stored once, so comparing two pointers compares two whole terms. The
unification reads nothing but the memory's records.
"""

import numpy as np

from raam import LRAAM, Graph

Term = str | tuple  # a constant, a variable in capitals, or (function, argument, ...)
Bindings = dict[str, np.ndarray]


def share(terms: list[Term]) -> Graph:
    """Return one graph with a node for each distinct subterm, and the terms as its roots."""
    subterms = list(terms)
    edges = []
    for source, term in enumerate(subterms):
        for argument in term[1:] if isinstance(term, tuple) else ():
            if argument not in subterms:
                subterms.append(argument)
            edges.append((source, subterms.index(argument)))
    labels = [term[0] if isinstance(term, tuple) else term for term in subterms]
    return Graph(labels, edges, roots=range(len(terms)))


def look(memory: LRAAM, pointer: np.ndarray, bindings: Bindings) -> tuple:
    """Follow bindings; return the pointer at their end, its label and its arguments."""
    while (record := memory.read(pointer)).label in bindings:
        pointer = bindings[record.label]
    return pointer, record.label, [edge.target for edge in record.edges]


def occurs(memory: LRAAM, variable: str, pointer: np.ndarray, bindings: Bindings) -> bool:
    _, label, arguments = look(memory, pointer, bindings)
    return label == variable or any(occurs(memory, variable, a, bindings) for a in arguments)


def unify(memory: LRAAM, first: np.ndarray, second: np.ndarray) -> Bindings | None:
    """Return the most general unifier, with a pointer for each bound variable, or None."""
    bindings: Bindings = {}
    pending = [(first, second)]
    while pending:
        sides = [look(memory, pointer, bindings) for pointer in pending.pop()]
        sides.sort(key=lambda side: not side[1].isupper())  # a variable first
        (left, label, arguments), (right, other_label, other_arguments) = sides
        if np.array_equal(left, right):
            continue
        if label.isupper():
            if occurs(memory, label, right, bindings):
                return None
            bindings[label] = right
        elif label == other_label and len(arguments) == len(other_arguments):
            pending += zip(arguments, other_arguments, strict=True)
        else:
            return None
    return bindings


def show(memory: LRAAM, pointer: np.ndarray, bindings: Bindings) -> str:
    _, label, arguments = look(memory, pointer, bindings)
    inside = ", ".join(show(memory, argument, bindings) for argument in arguments)
    return f"{label}({inside})" if arguments else label


terms = [
    ("f", "X", ("g", "X", "b"), ("h", "Z")),
    ("f", ("h", "a"), ("g", "Y", "b"), "Y"),
    ("f", "a", ("g", "b", "b"), "Y"),  # X cannot be both a and b
    ("f", ("h", "X"), "Y", "Z"),  # X cannot contain itself
]
memory = LRAAM().fit(share(terms))
first, *others = memory.roots()
results = []
for other in others:
    bindings = unify(memory, first, other)
    results.append(None if bindings is None else show(memory, first, bindings))
    print(show(memory, first, {}), "with", show(memory, other, {}), "gives", results[-1])
assert results == ["f(h(a), g(h(a), b), h(a))", None, None]
