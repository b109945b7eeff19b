"""Measure the codecs on GUM's trees without their words, in narrow vectors with noise added.

    python benchmarks/narrow_codes.py --data FOLDER [--dim 256] [--noise 0.01] [--models ...]

FOLDER holds gum/train.ptb, dev.ptb and test.ptb. Every share is of all held-out trees, including
those that a model has no vector for. Times are CPU times.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from figures import without_words

import raam


def encodable(model, trees):
    """Return the trees that have a vector, and their unchecked vectors."""
    try:
        return trees, model.encode(trees, strict=False)
    except raam.CapacityError as error:
        return encodable(model, [tree for i, tree in enumerate(trees) if i not in error.items])


def measure(model, train, test, noise):
    start = time.process_time()
    model.fit(train, strict=False)
    fitting = time.process_time() - start
    trees, vectors = encodable(model, test)
    errors = np.random.default_rng(model.seed).normal(size=vectors.shape) / np.sqrt(model.dim)
    vectors = vectors + noise * np.linalg.norm(vectors, axis=1, keepdims=True) * errors
    start = time.process_time()
    guesses = model.decode(vectors, strict=False)
    speed = len(trees) / (time.process_time() - start)
    right = np.array([guess == tree for guess, tree in zip(guesses, trees, strict=True)])
    verified = model.verify(vectors)
    print(
        f"{type(model).__name__:<12}{model.seed:>5}{right.sum() / len(test):>12.1%}"
        f"{(right & verified).sum() / len(test):>9.1%}{(verified & ~right).sum():>7}"
        f"{len(test) - len(trees):>11}{fitting:>8.1f}{speed:>9,.0f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--dim", type=int, default=256)
    parser.add_argument("--noise", type=float, default=0.01)
    parser.add_argument("--seeds", type=int, default=3, help="DeepRAAM runs the first only")
    parser.add_argument("--deep-seconds", type=float, default=180)
    names = ["narrow", "linear", "deep"]
    parser.add_argument("--models", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    train, test = (
        [without_words(tree) for tree in raam.read(options.data / "gum" / f"{split}.ptb")]
        for split in ("train", options.split)
    )
    print(f"{len(test)} trees of up to {max(map(len, test))} nodes")
    print("model        seed  best guess   strict  wrong  no vector   fit s  trees/s")
    for name, codec in ("narrow", raam.NarrowRAAM), ("linear", raam.LinearRAAM):
        if name in options.models:
            codec().fit(train[:5])  # compiles the kernels
            for seed in range(options.seeds):
                model = codec(options.dim, noise=options.noise, seed=seed)
                measure(model, train, test, options.noise)
    if "deep" in options.models:
        model = raam.DeepRAAM(options.dim, max_seconds=options.deep_seconds)
        measure(model, train, test, options.noise)


if __name__ == "__main__":
    main()
