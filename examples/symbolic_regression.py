"""Symbolic regression: find the formula behind some measurements by search in the code space.

A variational DeepRAAM learns codes for random formulas, without seeing the measurements. Then an
evolution strategy crosses and shakes the codes of the best formulas so far. Every point of the
space decodes to a well-formed formula, so no candidate is wasted on syntax.
"""

import random

import numpy as np

import raam
from raam import Graph

FUNCTIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "sin": np.sin, "cos": np.cos}
HIDDEN = "x * x * y + sin(y)"


def random_formula(rng: random.Random, depth: int) -> str:
    if depth == 0 or rng.random() < 0.2:
        return rng.choice("xy")
    if rng.random() < 0.3:
        return f"{rng.choice(['sin', 'cos'])}({random_formula(rng, depth - 1)})"
    left, right = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    return f"({left} {rng.choice('+-*')} {right})"


def compute(formula: Graph, variables: dict[str, np.ndarray]) -> np.ndarray:
    """Return the formula's values. Children have higher numbers than their parent."""
    values = {}
    for node in reversed(range(len(formula))):
        label, arguments = formula.labels[node], [values[n] for n in formula.children(node)]
        values[node] = FUNCTIONS[label](*arguments) if arguments else variables[label]
    return values[0]


def search(model: raam.DeepRAAM, variables: dict, measured: np.ndarray, seed: int) -> dict:
    """Return the error of each formula that was tried."""
    rng, errors, by_error = np.random.default_rng(seed), {}, {}
    candidates = model.sample(200, seed=seed)
    for _ in range(100):
        for formula in candidates:
            if formula not in errors:
                errors[formula] = np.abs(compute(formula, variables) - measured).mean()
                # One of each set of equivalent formulas, or they would crowd out all others.
                by_error.setdefault(round(errors[formula], 9), formula)
        if min(by_error) == 0:
            break
        parents = model.encode([by_error[error] for error in sorted(by_error)[:100]], strict=False)
        crossed = rng.choice(parents, 200) + rng.random((200, 1)) * rng.choice(parents, 200)
        candidates = model.decode(crossed + rng.normal(0, 0.8, crossed.shape), strict=False)
    return errors


def main(seed: int = 0) -> None:
    rng, (hidden,) = random.Random(seed), raam.loads(HIDDEN, "infix")
    formulas = raam.loads("\n".join(random_formula(rng, 3) for _ in range(4000)), "infix")
    formulas = [formula for formula in formulas if formula != hidden]
    model = raam.DeepRAAM(32, variational=True, max_steps=250, seed=seed).fit(formulas)

    variables = dict(zip("xy", np.random.default_rng(seed).uniform(-2, 2, (2, 100)), strict=True))
    errors = search(model, variables, compute(hidden, variables), seed)
    best = min(errors, key=errors.get)
    print(f"after {len(errors):,} formulas: {raam.dumps([best], 'infix').strip()}")
    assert errors[best] < 1e-9


if __name__ == "__main__":
    main()
