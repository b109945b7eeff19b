"""`LinearRAAM` on many structures, many labels and large structures. Each job is a process."""

import filecmp
import tempfile
from pathlib import Path

import numpy as np
from figures import command, run_sections, show

import raam
from raam import Graph

RAAM = "-m", "raam"


def main_job(folder):
    """Run the four commands on `in.ptb`; yield each one's name, CPU seconds and peak megabytes."""
    source, model, vectors, back = (folder / name for name in ("in.ptb", "m", "z.npy", "out.ptb"))
    for line in [
        ("fit", source, "-o", model),
        ("encode", model, source, "-o", vectors),
        ("decode", model, vectors, "-o", back),
        ("evaluate", model, source),
    ]:
        _, seconds, peak = command(*RAAM, *line)
        yield line[0], seconds, peak
    if not filecmp.cmp(source, back, shallow=False):
        raise SystemExit("the decoded file differs from the input")


def report(title, trees, count):
    with tempfile.TemporaryDirectory() as name:
        raam.write(trees, Path(name) / "in.ptb")
        for step, seconds, peak in main_job(Path(name)):
            show(f"{title}: {step}", f"{seconds:.1f}", f"{count / seconds:,.1f}", f"{peak:.0f}")
        show(f"{title}: width", np.load(Path(name) / "z.npy", mmap_mode="r").shape[1])


def reworded(trees, count, new_words, random):
    """Yield GUM's trees over and over, each time with some of their words drawn afresh."""
    shapes = [(tree.labels, np.diff(tree.offsets)) for tree in trees]
    for number in range(count):
        labels, degrees = shapes[number % len(shapes)]
        labels = list(labels)
        for leaf in np.flatnonzero((degrees == 0) & (random.random(len(labels)) < 0.1)):
            labels[leaf] = f"word{random.integers(new_words)}"
        yield Graph.from_degrees(labels, degrees.tolist())


def many_trees(arguments):
    """GUM-sized trees, with a tenth of their words from a large vocabulary, on one core"""
    gum, random = raam.read(arguments.data / "gum/train.ptb"), np.random.default_rng(0)
    show("", "CPU seconds", "trees a second", "peak MB")
    for count in arguments.trees // 20, arguments.trees:
        report(f"{count:,} trees", reworded(gum, count, count // 2, random), count)


def large_structures(arguments):
    """One tree of 10,000 nodes over 1,000 labels, on one core"""
    size, random = 10_000, np.random.default_rng(0)
    labels = [f"w{number}" for number in random.integers(1000, size=size)]
    parents = {
        "deep": lambda node: node - 1,
        "wide": lambda node: 0,
        "binary": lambda node: (node - 1) // 2,
        "random": lambda node: int(random.integers(node)),
    }
    show("", "CPU seconds", "trees a second", "peak MB")
    for name, parent in parents.items():
        report(name, [Graph(labels, [(parent(node), node) for node in range(1, size)])], 1)


if __name__ == "__main__":
    run_sections(__doc__, [large_structures, many_trees], trees=1_000_000)
