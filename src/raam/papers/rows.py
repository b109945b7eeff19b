"""Turning each seed's figures into an experiment's rows."""

from collections.abc import Iterable, Mapping

from raam.papers.runner import Row, Value

Figures = dict[str, Value]


def rows_of(seeds: Iterable[Figures], published: Mapping[str, Value] | None = None) -> list[Row]:
    """Return a row for each figure that any seed has, with None for the seeds that lack it."""
    each = list(seeds)
    names = dict.fromkeys(name for figures in each for name in figures)
    return [Row(n, (published or {}).get(n), [figures.get(n) for figures in each]) for n in names]
