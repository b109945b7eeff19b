"""`LinearRAAM(embedder=)` on the Stanford Sentiment Treebank, with a default classifier."""

import time
from functools import cache

import numpy as np
from figures import run_sections, table
from sklearn.neighbors import KNeighborsClassifier

import raam
from raam import Graph, LinearRAAM

NEIGHBOURS = 25
HEADINGS = "Euclidean", "cosine", "width", "exact", "wrong", "decoded/s"


def without_targets(tree):
    """The inner labels are the targets, and the structure part would carry them."""
    labels = ["" if tree.children(node) else label for node, label in enumerate(tree.labels)]
    return Graph.from_degrees(labels, np.diff(tree.offsets).tolist())


@cache
def sst(data, part):
    """Return the trees as they are, the trees without their targets, and the roots' classes."""
    trees = raam.read(data / f"sst/{part}.txt", "penn")
    return trees, list(map(without_targets, trees)), np.array([tree.labels[0] for tree in trees])


def measure(data, embedder, seed):
    """Return a row under `HEADINGS`, for vectors that are stored as float16."""
    (_, train, known), (_, test, right) = sst(data, "train"), sst(data, "test")
    model = LinearRAAM(embedder=embedder, seed=seed).fit(train)
    result = model.evaluate(test, dtype="float16")
    stored, queries = (model.encode(part, strict=False, dtype="float16") for part in (train, test))
    voters = (KNeighborsClassifier(NEIGHBOURS, metric=metric) for metric in ("euclidean", "cosine"))
    votes = [100 * v.fit(stored.astype("f4"), known).score(queries, right) for v in voters]
    start = time.process_time()
    model.verify(queries)
    speed = len(test) / (time.process_time() - start)
    return *votes, model.dim, 100 * result.exact / result.count, result.wrong, speed


def embedded(arguments):
    """Five classes, in percent: the classifier, and the vote of the 25 nearest whole vectors"""

    def runs():
        for seed in range(arguments.seeds):
            predictor = raam.RecursiveClassifier(node_targets=True, seed=seed)
            predictor.fit(sst(arguments.data, "train")[0])
            score = predictor.score(*sst(arguments.data, "test")[1:])
            yield f"seed {seed}", (100 * score, *measure(arguments.data, predictor, seed))

    table(["classifier", *HEADINGS], runs())


def plain(arguments):
    """The baseline: the same vote without an embedder"""
    seeds = range(arguments.seeds)
    table(HEADINGS, ((f"seed {seed}", measure(arguments.data, None, seed)) for seed in seeds))


if __name__ == "__main__":
    run_sections(__doc__, [embedded, plain], seeds=3)
