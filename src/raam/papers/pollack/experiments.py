"""Pollack's experiments. Every net that a seed gives is measured, whether or not it learned."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import cdist

from raam.codecs.classic import RAAM, Attractor
from raam.errors import DecodeError
from raam.formats import dumps
from raam.graph import Graph
from raam.papers.pollack import data, nets, pictures
from raam.papers.rows import Figures, rows_of
from raam.papers.runner import Experiment, Result

_TARGET_ERROR = 0.05
_SWAP_EPOCHS = 1500
_PHRASES = {"D": "NP", "A": "AP", "P": "PP", "V": "VP", "": "S"}  # by the first child's label


def _train(make: Callable[..., Any], trees: Sequence[Graph], seed: int, **options: Any) -> Any:
    return make(seed=seed, **options).fit(trees, strict=False)


def _all_exact(model: Any, trees: Sequence[Graph]) -> bool:
    return model.evaluate(trees).exact == len(trees)


def _learning(model: Any, trees: Sequence[Graph], exact: str) -> Figures:
    return {
        exact: _all_exact(model, trees),
        "fresh starts needed": model.restarts,
        "epochs of the last start": len(model.history),
    }


def _syntax(seeds: Sequence[int]) -> Result:
    trees = data.PARSE_TREES
    inner = (tree.subgraph(n) for tree in trees for n in range(len(tree)) if tree.children(n))
    phrases = list(dict.fromkeys(inner))
    kinds = np.array([_PHRASES[phrase.labels[1]] for phrase in phrases])
    models = [_train(nets.syntax_net, trees, seed, target_error=_TARGET_ERROR) for seed in seeds]
    exact, new = "all 7 trees decode exactly", "new trees that decode exactly"
    measured: list[Figures] = []
    for model in models:
        codes = model.encode(phrases, strict=False)
        nearest = cdist(codes, codes).argsort(axis=1)[:, 1]
        measured.append(
            _learning(model, trees, exact)
            | {
                "distinct subtrees": len(phrases),
                "codes nearest to one of their phrase type": int((kinds[nearest] == kinds).sum()),
                new: len(model.closure(trees).trees),
            }
        )
    names = [
        f"{kind} {dumps([p], 'sexpr').strip()}" for kind, p in zip(kinds, phrases, strict=True)
    ]
    codes = models[0].encode(phrases, strict=False)
    return Result(
        rows_of(measured, {exact: True, "distinct subtrees": 15, new: 32}),
        {
            "clusters": partial(pictures.draw_clusters, names=names, codes=codes),
            "training": partial(pictures.draw_training, history=models[0].history),
        },
    )


def _propositions(seeds: Sequence[int]) -> Result:
    trees, loved = data.PROPOSITIONS, data.LOVED
    held, swapped = "(LOVED X Y) that decode exactly, of 16", "unseen swaps decoded right, of 4"
    measured: list[Figures] = []
    for seed in seeds:
        model = _train(
            nets.proposition_net, trees, seed, target_error=_TARGET_ERROR, learning_rate=0.3
        )
        codes = model.encode(loved, strict=False)
        mirror = np.arange(16).reshape(4, 4).T.ravel()
        # Each person is held out once in each role, and no held-out pair is its own swap.
        unseen = np.array([4 * x + (x + 1 + seed % 3) % 4 for x in range(4)])
        seen = np.setdiff1d(range(16), unseen)
        outputs = _associate(codes[seen], codes[mirror[seen]], codes[unseen], seed)
        guesses = model.decode(outputs, strict=False)
        nearest = cdist(outputs, codes).argmin(axis=1)
        measured.append(
            _learning(model, trees, "all 13 propositions decode exactly")
            | {
                held: model.evaluate(loved).exact,
                "the same, rounding without the terminal test": _count_rounded(model, loved),
                "(LOVED X Y) with RAAM's defaults": _train(RAAM, trees, seed).evaluate(loved).exact,
                swapped: sum(loved[i] == g for i, g in zip(mirror[unseen], guesses, strict=True)),
                "unseen swaps nearest the right code, of 4": int((nearest == mirror[unseen]).sum()),
            }
        )
    return Result(rows_of(measured, {held: 16, swapped: 4}))


def _count_rounded(model: Any, triples: Sequence[Graph]) -> int:
    """Count the triples of terminals whose reconstructed fields round to the right patterns."""
    return sum(
        np.array_equal(
            model.reconstruct(code, clean=False)[1].round(),
            model.encode_subtrees(triple, strict=False)[1:],
        )
        for triple, code in zip(triples, model.encode(triples, strict=False), strict=True)
    )


def _associate(
    inputs: np.ndarray, targets: np.ndarray, probes: np.ndarray, seed: int
) -> np.ndarray:
    """Train a 16-8-16 net of logistic units to map inputs to targets, and apply it to probes."""
    generator = torch.Generator().manual_seed(seed)
    shapes = (16, 8), (8,), (8, 16), (16,)
    weights = [(0.1 * torch.randn(shape, generator=generator)).requires_grad_() for shape in shapes]

    def net(codes: np.ndarray) -> torch.Tensor:
        hidden = (torch.from_numpy(codes) @ weights[0] + weights[1]).sigmoid()
        return (hidden @ weights[2] + weights[3]).sigmoid()

    optimizer = torch.optim.Adam(weights, 0.02, fused=True)
    for _ in range(_SWAP_EPOCHS):
        optimizer.zero_grad()
        (net(inputs) - torch.from_numpy(targets)).square().sum().backward()
        optimizer.step()
    return net(probes).detach().numpy()


def _sequences(seeds: Sequence[int]) -> Result:
    measured: list[Figures] = []
    for seed in seeds:
        bits = _train(nets.bit_net, data.BIT_STRINGS, seed)
        words = _train(nets.word_net, data.WORDS, seed)
        measured.append(
            {
                "4-3-4: all 8 bit strings decode exactly": _all_exact(bits, data.BIT_STRINGS),
                "4-3-4: epochs": len(bits.history),
                "30-25-30: all 13 words decode exactly": _all_exact(words, data.WORDS),
                "30-25-30: epochs": len(words.history),
            }
        )
    return Result(rows_of(measured))


def two_unit_attractor(seed: int = 0) -> Attractor:
    """Return the attractor of the smallest Infinite RAAM: two decoders of two units each.

    Each decoder turns the square about its centre by a random angle, shrinks it and shifts it.
    """
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0.4, 2.7, 2)
    turns = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]])
    weights = 2.9 * turns.transpose(2, 0, 1)
    shifts = np.array([[-1.0, 0], [1.0, 0]])
    return Attractor(weights, shifts - weights.sum(axis=1) / 2, samples=20_000, seed=seed)


def _fractal(seeds: Sequence[int]) -> Result:
    trees, attractors = data.PARSE_TREES, [two_unit_attractor(seed) for seed in seeds]
    measured: list[Figures] = []
    for seed, attractor in zip(seeds, attractors, strict=True):
        try:
            shapes = len(set(attractor.transients(pictures.grid(64))))
        except DecodeError:
            shapes = None
        model = _train(nets.syntax_net, trees, seed, terminal_test="attractor", rule="unrolled")
        measured.append(
            {
                "2 units: weights": attractor.weights.size + attractor.biases.size,
                "2 units: distinct trees among 64 x 64 states": shapes,
                "20-10-20, unrolled rule: all 7 trees exact by this test": _all_exact(model, trees),
            }
        )
    return Result(
        rows_of(measured, {"2 units: weights": 12}),
        {"attractor": partial(pictures.draw_attractor, attractor=attractors[0])},
    )


EXPERIMENTS = (
    Experiment(
        "pollack-syntax",
        "seven parse trees in a 20-10-20 net",
        _syntax,
        "The paper's trees and rule; its rate and momentum were not checked. A net starts afresh "
        "if a code passes the terminal test. "
        "We count a new tree only if it decodes exactly; the paper's criterion was not checked.",
    ),
    Experiment(
        "pollack-propositions",
        "propositions in a 48-16-48 net, and swapping roles on their codes",
        _propositions,
        "The propositions and the words' patterns are stand-ins, after Pollack. The rate is 0.3.",
    ),
    Experiment(
        "pollack-sequences",
        "stacks of bits and of letters in a sequential RAAM",
        _sequences,
        "After Pollack: these sizes were not checked against the paper. The words are stand-ins.",
    ),
    Experiment(
        "pollack-fractal",
        "the decoders' attractor, and lying on it as the terminal test",
        _fractal,
        "After Melnik, Levy and Pollack's Infinite RAAM. The 12 weights are random stand-ins.",
    ),
)
