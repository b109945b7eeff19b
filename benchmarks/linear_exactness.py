"""How exact and how safe `LinearRAAM` is, and how well its distances track edit distance."""

import ast
import sysconfig
from functools import cache
from pathlib import Path

import numpy as np
from apted import APTED
from apted.helpers import Tree
from figures import run_sections, show
from scipy.stats import spearmanr

import raam
from raam import Graph, LinearRAAM

SETS = {
    "GUM": ("gum/train.ptb", "gum/test.ptb", "penn"),
    "SST": ("sst/train.txt", "sst/test.txt", "penn"),
    "Bio AMR": ("amr/amr-release-dev-bio.txt", "amr/amr-release-test-bio.txt", "penman"),
    "English EWT": ("ud/en_ewt-ud-dev.conllu", "ud/en_ewt-ud-test.conllu", "conllu"),
}


@cache
def split(data, name):
    train, test, format = SETS[name]
    return raam.read(data / train, format), raam.read(data / test, format)


@cache
def gum_model(data, dim=None, noise=0.0, seed=0):
    return LinearRAAM(dim, noise=noise, seed=seed).fit(split(data, "GUM")[0])


def python_functions():
    """Split the standard library's top-level modules, every fifth held out."""
    parts = [], []
    for number, file in enumerate(sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))):
        if "def " in file.read_text("utf-8"):
            functions = raam.read(file, "python-functions")
            small = [f for f in functions if sum(1 for _ in ast.walk(f.to_ast())) <= 500]
            parts[number % 5 == 0].extend(small)
    return parts


def with_noise(vectors, share, random):
    size = share * np.linalg.norm(vectors, axis=1, keepdims=True) / np.sqrt(vectors.shape[1])
    return vectors + size * random.normal(size=vectors.shape)


def share_equal(found, expected):
    return f"{np.mean([a == b for a, b in zip(found, expected, strict=True)]):.2%}"


def held_out(arguments):
    """Held-out structures, default settings"""
    show("", "width", "items", "exact", "wrong")
    for name in *SETS, "Python functions":
        train, test = split(arguments.data, name) if name in SETS else python_functions()
        result = LinearRAAM().fit(train).evaluate(test)
        show(name, result.dim, result.count, f"{result.exact / result.count:.2%}", result.wrong)


def shapes(arguments):
    """Fitted structures of extreme shapes"""
    sets = {
        "46 automata": raam.read(arguments.data / "graphs/automata", "dot"),
        "a chain of 1,000": raam.loads(" ".join(map(str, range(1000))), "tokens"),
        "a node with 1,000 children": [Graph.tree("hub", *map(str, range(1000)))],
    }
    sets["all of them in one model"] = [graph for graphs in sets.values() for graph in graphs]
    show("", "width", "exact")
    for name, graphs in sets.items():
        model = LinearRAAM().fit(graphs)
        show(name, model.dim, share_equal(model.decode(model.encode(graphs)), graphs))


def noise(arguments):
    """GUM test through imperfect vectors"""
    test, random = split(arguments.data, "GUM")[1], np.random.default_rng(0)
    show("", "width", "best guess", "verified")
    for name, dim, tolerance, spoil in [
        ("unit length", None, 0.0, lambda z: z / np.linalg.norm(z, axis=1, keepdims=True)),
        ("float16, noise=0.001", None, 0.001, lambda z: z.astype(np.float16)),
        ("10% Gaussian, noise=0.1", 4608, 0.1, lambda z: with_noise(z, 0.1, random)),
    ]:
        model = gum_model(arguments.data, dim, tolerance)
        vectors = spoil(model.encode(test, strict=False))
        guesses = share_equal(model.decode(vectors, strict=False), test)
        show(name, model.dim, guesses, f"{model.verify(vectors).mean():.2%}")


def spoiled(kind, z, other, random):
    """Return vectors of one kind, and whether each row's own tree is a right answer."""
    if kind == "zero":  # and nearly zero, since all zero rows are one try
        return z * (random.random(z.shape) < 0.02 * random.random((len(z), 1))), False
    if kind == "random":
        return random.normal(size=z.shape) * 10 ** random.uniform(-3, 3, (len(z), 1)), False
    if kind == "truncated":
        return z * (np.arange(z.shape[1]) < random.integers(z.shape[1], size=(len(z), 1))), True
    if kind == "noisy":
        return with_noise(z, 10 ** random.uniform(-8, 0, (len(z), 1)), random), True
    if kind == "averaged":
        return (z + z[random.permutation(len(z))]) / 2, True
    return other, False


def safety(arguments):
    """Wrong structures that pass strict decode"""
    train, test = split(arguments.data, "GUM")
    kinds = "zero", "random", "truncated", "noisy", "averaged", "another model"
    random = np.random.default_rng(0)
    show("", "tries", "accepted", "wrong")
    for dim, tolerance, tries in (None, 0.0, arguments.tries), (4608, 0.1, arguments.tries // 10):
        model = gum_model(arguments.data, dim, tolerance)
        stranger = gum_model(arguments.data, model.dim, tolerance, seed=1)
        trees = train + test
        z, other = model.encode(trees, strict=False), stranger.encode(trees, strict=False)
        for kind in kinds:
            share = len(trees) if kind == "another model" else tries // (len(kinds) - 1)
            accepted = wrong = 0
            for start in range(0, share, 1000):
                rows = np.arange(start, min(start + 1000, share)) % len(trees)
                vectors, may_pass = spoiled(kind, z[rows], other[rows], random)
                passed = model.verify(vectors)
                for row, answer in zip(rows[passed], model.decode(vectors[passed]), strict=True):
                    wrong += not (may_pass and answer == trees[row])
                accepted += passed.sum()
            show(f"{kind}, noise={tolerance}", share, accepted, wrong)


def edit_distance(first, second):
    def nested(tree):
        nodes = [Tree(label) for label in tree.labels]
        for number, node in enumerate(nodes):
            node.children = [nodes[child] for child in tree.children(number)]
        return nodes[0]

    return APTED(nested(first), nested(second)).compute_edit_distance()


def disguised(tree, vocabulary, random):
    labels = list(tree.labels)
    for node in random.choice(len(tree), round(len(tree) / 5), replace=False):
        while labels[node] == tree.labels[node]:
            labels[node] = vocabulary[random.integers(len(vocabulary))]
    return Graph.tree("TOP", Graph.from_degrees(labels, np.diff(tree.offsets).tolist()))


def similarity(arguments):
    """Distances among GUM test trees of over 10 nodes"""
    model, random = gum_model(arguments.data), np.random.default_rng(0)
    trees = [tree for tree in dict.fromkeys(split(arguments.data, "GUM")[1]) if len(tree) > 10]
    vocabulary = [label for tree in trees for label in tree.labels]
    copies = [disguised(tree, vocabulary, random) for tree in trees]
    sizes = np.array([len(tree) for tree in trees])
    pairs = np.argwhere(np.triu(np.ones((len(trees),) * 2), 1))
    alike = pairs[sizes[pairs[:, 0]] == sizes[pairs[:, 1]]]
    samples = [random.permutation(found)[: arguments.pairs] for found in (pairs, alike)]
    edits = [np.array([edit_distance(trees[a], trees[b]) for a, b in found]) for found in samples]
    show("", "original found", "Spearman", "at one size")
    for name, vectors_of in ("whole vector", model.transform), ("embed", model.embed):
        z = vectors_of(trees)
        nearest = [np.linalg.norm(z - copy, axis=1).argmin() for copy in vectors_of(copies)]
        anyhow, within = (np.linalg.norm(z[p[:, 0]] - z[p[:, 1]], axis=1) for p in samples)
        # Taking out each size's mean leaves only what differs among trees of that size.
        size = sizes[samples[1][:, 0]]
        same = (size[:, None] == size) / (size[:, None] == size).sum(axis=1, keepdims=True)
        show(
            name,
            share_equal(nearest, range(len(trees))),
            f"{spearmanr(anyhow, edits[0])[0]:.3f}",
            f"{spearmanr(within - same @ within, edits[1] - same @ edits[1])[0]:.3f}",
        )


if __name__ == "__main__":
    run_sections(__doc__, [held_out, shapes, noise, similarity, safety], tries=100_000, pairs=500)
