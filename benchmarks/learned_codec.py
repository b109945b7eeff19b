"""Measure `DeepRAAM` on HVAE's expression sets, beside HVAE's published figures and HVAE itself.

    python benchmarks/learned_codec.py --data FOLDER [--sets ae4 trig7] [--seeds 0 1 2] [--hvae]

FOLDER holds expr/NAME.train.ptb and expr/NAME.test.ptb. Everything runs on one thread, and times
are wall times. `--hvae` needs `pip install "symbolic-regression-toolkit[approaches]"`, which is
under the GPL and no dependency of raam.
"""

import argparse
import contextlib
import io
import time
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from figures import rate, show

import raam
from raam import Graph

# The width, the time allowed, and the mean Levenshtein distance in Mežnar et al. (2023).
SETS = {
    "ae4": (32, 60, 0.076),
    "trig4": (32, 60, 0.119),
    "ae5": (32, 120, 0.079),
    "trig5": (32, 120, 0.093),
    "trig7": (64, 300, 0.530),
}
HVAE_DIM = 128  # as in its published configuration
HVAE_EPOCHS = 40  # its package's default of 20 leaves it far short of the published figures


def postfix(tree):
    strings = {}
    for node in reversed(range(len(tree))):
        below = [token for child in tree.children(node) for token in strings[child]]
        strings[node] = [*below, tree.labels[node]]
    return strings[0]


def levenshtein(first, second):
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        above, row = row, [i]
        for j, b in enumerate(second):
            row.append(min(row[j] + 1, above[j + 1] + 1, above[j] + (a != b)))
    return row[-1]


class Hvae:
    """HVAE with its package's training loop."""

    def __init__(self, seed):
        self.api = import_module("SRToolkit.approaches.EDHiE")
        self.utils = import_module("SRToolkit.utils")
        torch.manual_seed(seed)
        np.random.seed(seed)

    def nodes(self, trees):
        roots = []
        for tree in trees:
            made = {}
            for node in reversed(range(len(tree))):
                sides = zip(("left", "right"), map(made.get, tree.children(node)), strict=False)
                made[node] = self.utils.Node(tree.labels[node], **dict(sides))
            roots.append(made[0])
        return roots

    def fit(self, trees):
        arities = {t.labels[n]: len(t.children(n)) for t in trees for n in range(len(t))}
        self.library = self.utils.SymbolLibrary()
        for label, arity in sorted(arities.items()):
            self.library.add_symbol(label, ("lit", "fn", "op")[arity], 0, "")
        self.model = self.api.HVAE(len(arities), HVAE_DIM, self.library)
        data = self.api.TreeDataset(self.nodes(trees))
        with contextlib.redirect_stderr(io.StringIO()):  # its progress bars
            self.api.train_hvae(self.model, data, self.library, HVAE_EPOCHS, verbose=False)
        return self

    @torch.no_grad()
    def encode(self, trees):
        batch = self.api.create_batch(self.nodes(trees), self.library.symbols2index())
        return self.model.encode(batch)[0]

    def decode(self, vectors, batch=128):
        return [root for part in vectors.split(batch) for root in self.model.decode(part)]

    def guesses(self, trees):
        graphs = []
        for root in self.decode(self.encode(trees)):
            order, degrees = [root], []
            for node in order:
                children = [child for child in (node.left, node.right) if child is not None]
                order += children
                degrees.append(len(children))
            graphs.append(Graph.from_degrees([node.symbol for node in order], degrees))
        return graphs


def fitting_time(model, trees):
    start = time.perf_counter()
    model.fit(trees)
    return time.perf_counter() - start


def mean_distance(guesses, trees):
    return fmean(map(levenshtein, map(postfix, guesses), map(postfix, trees)))


def measure_deep(train, test, dim, seconds, seed):
    """Return the exact share, the distance, the time to fit, trees decoded a second, wrong ones."""
    model = raam.DeepRAAM(dim, max_seconds=seconds, seed=seed)
    spent = fitting_time(model, train)
    result, vectors = model.evaluate(test), model.encode(test, strict=False)
    distance = mean_distance(model.decode(vectors, strict=False), test)
    speed = rate(lambda: model.decode(vectors, strict=False), len(test), time.perf_counter)
    return result.exact / len(test), distance, spent, speed, result.wrong


def measure_hvae(train, test, seed):
    """As `measure_deep`. HVAE has no check, so each inexact answer is a wrong one."""
    peer = Hvae(seed)
    spent = fitting_time(peer, train)
    guesses, vectors = peer.guesses(test), peer.encode(test)
    wrong = sum(map(Graph.__ne__, guesses, test))
    speed = max(
        rate(lambda size=size: peer.decode(vectors, size), len(test), time.perf_counter)
        for size in (32, 128, 1024)
    )
    return 1 - wrong / len(test), mean_distance(guesses, test), spent, speed, wrong


def time_to_reach(share, train, test, dim, seed, limit):
    """Return the time of the shortest whole fit that is as exact, trying ever more steps."""
    for power in count():
        steps = 20 * 2**power
        model = raam.DeepRAAM(dim, max_steps=steps, max_seconds=limit, seed=seed)
        spent = fitting_time(model, train)
        if model.evaluate(test).exact >= round(share * len(test)):
            return spent
        if model.describe()["steps"] < steps:
            return float("inf")


def show_row(name, exact, distance, seconds, speed, wrong):
    show(name, f"{exact:.2%}", f"{distance:.4f}", f"{seconds:.1f}", f"{speed:,.0f}", f"{wrong:g}")


def measure_set(name, arguments):
    dim, allowed, published = SETS[name]
    seconds = min(allowed, arguments.max_seconds)
    train, test = (raam.read(arguments.data / f"expr/{name}.{p}.ptb") for p in ("train", "test"))
    print(f"\n{name}: width {dim}, at most {seconds:g} s, {len(test):,} held-out trees")
    show("", "exact", "Levenshtein", "seconds to fit", "decoded a s", "silently wrong")
    ours, theirs = [], []
    for seed in arguments.seeds:
        ours.append(measure_deep(train, test, dim, seconds, seed))
        show_row(f"DeepRAAM, seed {seed}", *ours[-1])
        if arguments.hvae:
            theirs.append(measure_hvae(train, test, seed))
            show_row(f"HVAE at width {HVAE_DIM}, seed {seed}", *theirs[-1])
            reached = time_to_reach(theirs[-1][0], train, test, dim, seed, seconds)
            ratios = f"{reached / theirs[-1][2]:.1%} of its", f"{ours[-1][3] / theirs[-1][3]:.1f} x"
            show("  DeepRAAM to HVAE's exactness", "", "", f"{reached:.1f}")
            show("  DeepRAAM against HVAE", "", "", *ratios)
    show_row("DeepRAAM, mean", *np.mean(ours, axis=0))
    if theirs:
        show_row("HVAE, mean", *np.mean(theirs, axis=0))
    show("HVAE, published", "", f"{published:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--max-seconds", type=float, default=300, help="a lower limit for a fit")
    parser.add_argument("--hvae", action="store_true", help="also train HVAE")
    arguments = parser.parse_args()
    if arguments.hvae and not find_spec("SRToolkit"):
        parser.error('--hvae needs: pip install "symbolic-regression-toolkit[approaches]"')
    torch.set_num_threads(1)
    for name in arguments.sets:
        measure_set(name, arguments)


if __name__ == "__main__":
    main()
