"""Measure `DeepRAAM`'s single steps on formulas, and its best guesses on Python code.

    python benchmarks/learned_guesses.py --data FOLDER [--only single_steps python_samples]

The Python is this interpreter's standard library. The baseline for best guesses is the same
network, read with no constraint but each label's number of children.
"""

import ast
import random
import sysconfig
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from figures import run_sections, show

import raam
from raam.formats.code.python_trees import from_ast
from raam.graph.flatten import unflatten
from raam.neural.vocabulary import degrees_of

SAMPLES, MOST_NODES, COMMON_LABELS = 1000, 50, 200


def fitted(trees, dim, steps, **options):
    start = time.process_time()
    model = raam.DeepRAAM(dim, max_steps=steps, max_seconds=None, **options).fit(trees)
    print(f"  {len(trees):,} trees, {steps:,} steps, {time.process_time() - start:.0f} CPU seconds")
    return model


def rejoined(model, vector, levels):
    label, children = model.reconstruct(vector, strict=False)
    below = [rejoined(model, child, levels - 1) for child in children] if levels > 1 else children
    return model.compress(label, below, strict=False)


def show_steps(model, trees):
    vectors = model.encode(trees, strict=False)
    show("strict decode", f"{model.evaluate(trees).exact / len(trees):.2%}")
    for levels in 1, 2:
        guesses = model.decode([rejoined(model, z, levels) for z in vectors], strict=False)
        share = fmean(map(raam.Graph.__eq__, guesses, trees))
        show(f"{levels} down and up again", f"{share:.2%}")


def single_steps(arguments):
    """Held-out formulas that come back after reconstruct and compress with strict=False"""
    for name, dim, steps in ("trig5", 32, 1500), ("trig7", 64, 3000):
        if name in arguments.sets.split(","):
            train, test = (
                raam.read(arguments.data / f"expr/{name}.{part}.ptb") for part in ("train", "test")
            )
            print(f"  {name}, width {dim}, {len(test):,} held out")
            show_steps(fitted(train, dim, steps), test)


def library_nodes():
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        yield from ast.walk(ast.parse(path.read_bytes()))


def functions():
    """Return distinct small functions, with each rare name, string or number made a common one."""
    short = (
        n for n in library_nodes() if type(n) is ast.FunctionDef and n.end_lineno - n.lineno < 30
    )
    trees = [tree for tree in map(from_ast, short) if len(tree) <= MOST_NODES]
    counts = Counter(label for tree in trees for label in tree.labels)
    common = {label for label, _ in counts.most_common(COMMON_LABELS)}

    def plain(label, degree):
        if degree or label in common or label.endswith("()"):
            return label
        return "'text'" if label[-1] in "'\"" else "0" if label[0].isdigit() else "name"

    found = {}
    for tree in trees:
        degrees = degrees_of(tree)
        found[raam.Graph.from_degrees([*map(plain, tree.labels, degrees)], degrees)] = None
    kept = list(filter(is_python, found))
    return random.Random(0).sample(kept, len(kept))


def is_python(tree):
    try:
        return raam.loads(raam.dumps([tree], "python"), "python") == [tree]
    except raam.RaamError:
        return False


def show_guesses(name, guesses, train):
    valid = [tree for tree in guesses if is_python(tree)]
    counts = len(valid), len(set(valid)), len(set(valid) - set(train))
    show(name, *(f"{n / len(guesses):.1%}" for n in counts), f"{fmean(map(len, guesses)):.1f}")


def unconstrained(model, points):
    return list(map(unflatten, model.decoder.free_guesses(torch.from_numpy(points))))


def show_python(model, train, test):
    noise = np.random.default_rng(0).standard_normal((SAMPLES, model.dim))
    codes = model.encode(test[:SAMPLES], strict=False)
    points = model._prior["mean"] + noise @ model._prior["axes"]
    show("", "valid", "and distinct", "and new", "mean nodes")
    show_guesses("samples", model.sample(SAMPLES, seed=0), train)
    show_guesses("  unconstrained", unconstrained(model, points), train)
    for name, points in [
        ("midpoints of two codes", (codes + np.roll(codes, 1, axis=0)) / 2),
        ("codes with noise of 0.5", codes + 0.5 * noise[: len(codes)]),
    ]:
        for title, guesses in [
            (name, model.decode(points, strict=False)),
            ("  unconstrained", unconstrained(model, points)),
        ]:
            show_guesses(title, guesses, train)
    show("held out, strict decode", f"{model.evaluate(test).exact / len(test):.1%}")


def python_samples(arguments):
    """Best guesses at functions that can be written as Python and read again as the same tree"""
    trees = functions()
    train, test = trees[500:], trees[:500]
    known = {label for tree in train for label in tree.labels}
    test = [tree for tree in test if known.issuperset(tree.labels)]
    show_python(fitted(train, 64, arguments.steps, variational=True), train, test)


if __name__ == "__main__":
    torch.set_num_threads(1)
    run_sections(__doc__, [single_steps, python_samples], sets="trig5,trig7", steps=800)
