"""Untrained nets with the paper's rule. Options override these settings.

The tree nets have the published sizes. The sequential nets' sizes and empty state are after
Pollack, and were not checked against the paper.
"""

from typing import Any

from raam.codecs.classic import RAAM, SequentialRAAM
from raam.papers.pollack import data

_PUBLISHED_RULE: dict[str, Any] = {"rule": "moving", "max_epochs": 10_000, "max_seconds": None}


def syntax_net(**options: Any) -> RAAM:
    """The 20-10-20 net for `PARSE_TREES`."""
    return RAAM(10, terminals=data.PARSE_TERMINALS, **_PUBLISHED_RULE | options)


def proposition_net(**options: Any) -> RAAM:
    """The 48-16-48 net for `PROPOSITIONS`."""
    return RAAM(16, terminals=data.PROPOSITION_TERMINALS, **_PUBLISHED_RULE | options)


def bit_net(**options: Any) -> SequentialRAAM:
    """The 4-3-4 net for `BIT_STRINGS`."""
    patterns = data.BIT_PATTERNS
    return SequentialRAAM(3, label_patterns=patterns, empty=0.5, **_PUBLISHED_RULE | options)


def word_net(**options: Any) -> SequentialRAAM:
    """The 30-25-30 net for `WORDS`."""
    patterns = data.LETTER_PATTERNS
    return SequentialRAAM(25, label_patterns=patterns, empty=0.5, **_PUBLISHED_RULE | options)
