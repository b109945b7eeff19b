"""The experiments. Each seed draws its own split and its own starting weights."""

from collections.abc import Sequence
from typing import Any

import raam
from raam.papers.runner import Experiment, Result, Row
from raam.papers.transformations.data import Pairs, parses, passives, split, translations


def percent_exact(model: Any, pairs: Pairs) -> float:
    """Return `score` as a percentage. A source that is refused for an unknown word is a miss."""
    sources, targets = pairs
    try:
        return 100 * model.score(sources, targets)
    except raam.CapacityError as error:
        kept = [
            pair for item, pair in enumerate(zip(*pairs, strict=True)) if item not in error.items
        ]
        guesses = model.predict([source for source, _ in kept])
        return 100 * sum(a == b for a, (_, b) in zip(guesses, kept, strict=True)) / len(sources)


def _chalmers(seeds: Sequence[int]) -> Result:
    corpus, few, many = passives(), [], []
    for seed in seeds:
        seen, unseen = split(corpus, 40, seed, 40)
        mapper = raam.CodeMapper(raam.RAAM(seed=seed), seed=seed).fit(*seen)
        few.append(percent_exact(mapper, unseen))
        seen, unseen = split(corpus, 75, seed)
        codec = raam.RAAM(seed=seed).fit(corpus[0] + corpus[1])
        many.append(percent_exact(raam.CodeMapper(codec, seed=seed).fit(*seen), unseen))
    return Result(
        [
            Row("both nets trained on 40 pairs: % exact of 40 others", 65, few),
            Row("RAAM trained on all, map on 75: % exact of the other 50", 100, many),
        ]
    )


def _chrisman(seeds: Sequence[int]) -> Result:
    there, back = [], []
    for seed in seeds:
        seen, (english, spanish) = split(translations(), 108, seed)
        model = raam.DualRAAM(max_seconds=None, seed=seed).fit(*seen)
        there.append(percent_exact(model, (english, spanish)))
        back.append(percent_exact(model.reversed(), (spanish, english)))
    return Result(
        [
            Row("English to Spanish: % exact of 108 unseen", None, there),
            Row("Spanish to English: % exact of 108 unseen", None, back),
        ]
    )


def _forcada(seeds: Sequence[int]) -> Result:
    shares = []
    for seed in seeds:
        seen, unseen = split(passives(), 40, seed, 40)
        model = raam.RHAM(32, steps=150, max_seconds=None, seed=seed).fit(*seen)
        shares.append(percent_exact(model, unseen))
    return Result([Row("trained on 40 pairs: % exact of 40 others", None, shares)])


def _kwasny(seeds: Sequence[int]) -> Result:
    corpus, shares = parses(4000, longest=7), []
    for seed in seeds:
        seen, unseen = split(corpus, 3500, seed)
        model = raam.ElmanParser(units=192, steps=450, max_seconds=None, seed=seed).fit(*seen)
        shares.append(percent_exact(model, unseen))
    return Result([Row("trained on 3,500 sentences: % exact parses of 500 others", None, shares)])


EXPERIMENTS = (
    Experiment(
        "transformations-chalmers",
        "active to passive, by a feed-forward net on RAAM codes",
        _chalmers,
        "The words and the trees' shape are after Chalmers (1990). The RAAM has the library's "
        "defaults, 64 or 96 units and the unrolled rule, so it is no replica of his.",
    ),
    Experiment(
        "transformations-chrisman",
        "English and Spanish through one shared code",
        _chrisman,
        "The corpus of 216 pairs is ours, after Chrisman (1991), and the RAAMs have DeepRAAM's "
        "layers. The paper's figure was not checked, so none is shown.",
    ),
    Experiment(
        "transformations-forcada",
        "active to passive, by a recursive hetero-associative memory",
        _forcada,
        "Forcada and Ñeco's (1997) method with DeepRAAM's layers, on the sentences after Chalmers. "
        "No published figure was available.",
    ),
    Experiment(
        "transformations-kwasny",
        "an Elman net outputs the code of a sentence's parse tree",
        _kwasny,
        "The recursive grammar is ours, after Kwasny and Kalman (1995); sentences have up to 7 "
        "words. The net and the RAAM are trained together. No published figure was available.",
    ),
)
