"""Train networks whose output is one vector, and count the held-out trees that come out exactly.

    python benchmarks/vector_output.py --data FOLDER [--only generated treebank] [--steps 500]

The rows of a table have the same network, batches and steps. Where there are several learning rates
(for the treebank, `--rates`), each row has the one that did best on validation data.
"""

import runpy
import time
from functools import partial
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import phrase_task
import torch
from figures import run_sections, show

import raam
from raam.codecs.deep import AutoregressiveDecoder, TreeDecoder, Vocabulary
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


def generated(options):
    """The sentences and meanings of examples/text_to_tree.py"""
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


def heads(train):
    """Yield a name, a maker of what reads the network's vector, and its ways to decode."""
    vocabulary, width = Vocabulary.of(train), phrase_task.WIDTH
    beams = {"": {"beam": 1}, ", beam of 5": {"beam": 5}}
    yield "GRU, token by token", partial(phrase_task.TokenWriter, train), beams
    yield "GRU, vector at every step", partial(phrase_task.TokenWriter, train, 32), beams
    for kind, ways in (AutoregressiveDecoder, beams), (TreeDecoder, {"": {}}):
        yield kind.__name__, lambda k=kind: k(vocabulary, width, seed=torch.initial_seed()), ways
    deep = raam.DeepRAAM(width, hidden=64, max_steps=400, max_seconds=None).fit(train)
    title = f"DeepRAAM.loss ({deep.describe()['validation_exact_share']:.0%} alone)"
    yield title, lambda: deep, {"": {"strict": False}}
    linear = raam.LinearRAAM(dim=512, decay=0.7).fit(train, strict=False)
    yield "LinearRAAM.loss", lambda: linear, {"": {"strict": False}}


def treebank(options):
    """GUM's phrases of 4 to 8 words: from the part-of-speech tags to the tree"""
    train, validation, test = phrase_task.splits(options.data)
    print(f"  {len(train):,} to train on, {len(validation):,} to choose by, {len(test):,} to test")
    show("", "rate", "mean of seeds", "range", "CPU seconds")

    def run(make, rate, seed):
        torch.manual_seed(seed)
        head, start = make(), time.process_time()
        reader = phrase_task.train(head, train, options.steps, rate)
        return partial(phrase_task.exact, reader, head), time.process_time() - start

    for title, make, ways in islice(heads(train), options.rows):
        first = {rate: run(make, rate, 0) for rate in map(float, options.rates.split(","))}
        *_, widest = ways.values()
        rate = max((score(validation, **widest), rate) for rate, (score, _) in first.items())[1]
        runs = [first[rate], *(run(make, rate, seed) for seed in range(1, options.seeds))]
        for name, way in ways.items():
            shares = np.array([score(test, **way) for score, _ in runs])
            spread, seconds = f"{shares.min():.1%}-{shares.max():.1%}", runs[0][1]
            show(title + name, rate, f"{shares.mean():.1%}", spread, f"{seconds:.0f}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    run_sections(__doc__, [generated, treebank], steps=500, seeds=3, rows=6, rates="0.008,0.016")
