"""Train the network of examples/text_to_tree.py on a codec's loss and on mean squared error.

    python benchmarks/vector_output.py [--steps 500] [--seeds 3]

Every row has the same network, batches and steps, and the learning rate that did best for it on
validation sentences. The figures are the shares of test sentences whose tree is exact.
"""

import argparse
import runpy
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

import raam
from raam.codecs.linear.layout import HEADER

example = SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "examples/text_to_tree.py"))
SENTENCES, TREES = example.corpus(4500)
TRAIN, VALIDATION, TEST = slice(3000), slice(3000, 3500), slice(3500, None)
RATES = 0.003, 0.01, 0.02
LONGER = 4


def squared_error(codec, units=slice(None)):
    vectors = torch.from_numpy(codec.encode(TREES[TRAIN], strict=False))
    targets = dict(zip(TREES[TRAIN], vectors, strict=True))

    def loss(predicted, trees):
        return (predicted - torch.stack([targets[t] for t in trees]))[:, units].square().mean()

    return loss


def trained(codec, loss, rate, steps, seed):
    torch.manual_seed(seed)
    reader = example.Reader(codec.dim)
    example.train(reader, loss, SENTENCES[TRAIN], TREES[TRAIN], steps, rate)
    return reader


def exact(codec, reader, part):
    guesses = codec.decode(reader(SENTENCES[part]), strict=False)
    return np.mean([guess == tree for guess, tree in zip(guesses, TREES[part], strict=True)])


def rows():
    gentle = raam.LinearRAAM(dim=352, decay=0.7).fit(TREES[TRAIN])
    read = np.r_[: gentle.describe()["structure_units"], -HEADER:0]
    yield "LinearRAAM(352, decay=0.7)", gentle, "loss", gentle.loss
    yield "", gentle, "MSE", squared_error(gentle)
    yield "", gentle, "MSE on decoded units", squared_error(gentle, read)
    steep = raam.LinearRAAM(dim=352, decay=0.4).fit(TREES[TRAIN])
    yield "LinearRAAM(352, decay=0.4)", steep, "loss", steep.loss
    yield "", steep, "MSE", squared_error(steep)
    deep = raam.DeepRAAM(dim=64, max_steps=600, max_seconds=None).fit(TREES[TRAIN])
    share = deep.evaluate(TREES[TEST]).exact / len(TREES[TEST])
    yield f"DeepRAAM(64), {share:.1%} alone", deep, "loss", deep.loss
    yield "", deep, "MSE", squared_error(deep)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    steps = options.steps
    print(f"{'codec':<28}{'trained on':<22}{'rate':<7}{steps} steps (range); {LONGER * steps}")
    for title, codec, name, loss in rows():
        train = partial(trained, codec, loss)
        first = {rate: train(rate, steps, 0) for rate in RATES}
        rate = max((exact(codec, reader, VALIDATION), rate) for rate, reader in first.items())[1]
        readers = [first[rate], *(train(rate, steps, seed) for seed in range(1, options.seeds))]
        shares = np.array([exact(codec, reader, TEST) for reader in readers])
        longer = exact(codec, train(rate, LONGER * steps, 0), TEST)
        print(
            f"{title:<28}{name:<22}{rate:<7}"
            f"{shares.mean():.1%} ({shares.min():.1%} to {shares.max():.1%}); {longer:.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
