"""Targets as files hold them: a line an item, or columns beside the structures."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from raam._util.files import PathLike
from raam._util.words import counted
from raam.errors import FormatError, InputError
from raam.formats.syntax import quoted
from raam.formats.table import position_of
from raam.formats.text import decode
from raam.graph import Graph
from raam.predictors.columns import NO_NUMBER

Task = Literal["classify", "regress"]
_FEW_CLASSES = 20
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_WHOLE = re.compile(r"(-?[1-9]\d{0,17}|0)(\.0*)?")
_WITH_COMMA = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Column(NamedTuple):
    """One target: the text for each structure, and where that text stands."""

    name: str
    texts: list[str]
    places: list[str]

    def task(self) -> Task:
        """Say whether the values are classes or numbers, and refuse to guess if that is unclear."""
        texts = [text for text in self._with_points() if text.lower() not in NO_NUMBER]
        numbers = [text for text in texts if _NUMBER.fullmatch(text.replace(",", "", 1))]
        values = {float(text) if _NUMBER.fullmatch(text) else text for text in numbers}
        words = set(texts).difference(numbers)
        fractions = sum(isinstance(value, str) or not value.is_integer() for value in values)
        # Slips, censored values and units must not turn amounts into classes.
        is_numeric = len(numbers) >= 0.8 * len(texts) or 2 * fractions >= len(words)
        is_varied = len(set(texts)) > max(_FEW_CLASSES, len(texts) / 2)
        if words and (is_varied or (is_numeric and len(values) > 2)):
            row = next(row for row, text in enumerate(self.texts) if text in words)
            raise InputError(
                f"{self.places[row]}: {quoted(self.texts[row])} is no number, and the values of "
                f"{quoted(self.name)} do not look like classes; write plain numbers, or give "
                "--task classify"
            )
        if words or len(values) <= 2:
            return "classify"
        if fractions:
            return "regress"
        raise InputError(
            f"{quoted(self.name)} has {len(values):,} whole numbers, which could be classes or "
            "amounts; give --task classify or --task regress"
        )

    def values(self, task: Task) -> list[Any]:
        """Return the classes or the numbers, with None for each that is missing."""
        texts = [None if text.lower() in NO_NUMBER else text for text in self._with_points()]
        if task == "regress":
            for text, place in zip(texts, self.places, strict=True):
                if text and not _NUMBER.fullmatch(text):
                    hint = "; write numbers with a point and no commas" * ("," in text)
                    reason = f"{quoted(self.name)} must be a number, not {quoted(text)}{hint}"
                    raise InputError(f"{place}: {reason}")
            return [text and float(text) for text in texts]
        if any(texts) and all(_WHOLE.fullmatch(text) for text in texts if text):
            return [text and int(text.partition(".")[0]) for text in texts]
        if any(texts) and all(_NUMBER.fullmatch(text) for text in texts if text):
            return texts
        return [text or None for text in self.texts]  # among words, "none" is a class

    def _with_points(self) -> list[str]:
        """Take commas for decimal points if all numbers allow that and one cannot be thousands."""
        given = [text for text in self.texts if text.lower() not in NO_NUMBER]
        decimal = any("," in text and not _THOUSANDS.fullmatch(text) for text in given)
        if decimal and all(map(_WITH_COMMA.fullmatch, given)):
            return [text.replace(",", ".") for text in self.texts]
        return self.texts


def table_column(graphs: Sequence[Graph], name: str) -> Column:
    """Return the cells of this name, in any letter case, that stand beside the structures."""
    rows = [graph.meta.get("cells", {}) for graph in graphs]
    names = list(dict.fromkeys(key for row in rows for key in row))
    if (position := position_of(name, names)) is None:
        found = f"its columns are {', '.join(map(quoted, names[:50]))}"
        advice = found if names else "read a table with --column, or give --targets FILE"
        raise InputError(f"{graphs[0].meta['source']}: has no column {name!r}; {advice}")
    own = names[position]
    positions = (position_of(name, list(row)) for row in rows)  # files may differ in letter case
    texts = [
        "" if n is None else [*row.values()][n] for row, n in zip(rows, positions, strict=True)
    ]
    return Column(own, [str(text).strip() for text in texts], [graph.place for graph in graphs])


def file_column(
    path: PathLike, count: int, skipped: Collection[int] = (), encoding: str | None = None
) -> Column:
    """Return a line for each of `count` structures, without the lines of `skipped` items.

    Blank lines are missing targets if the counts agree only with them, and otherwise are nothing.
    """
    try:
        text = "".join(decode([Path(path).read_bytes()], encoding))
    except FormatError as error:
        raise FormatError(error.reason, error.line, str(path)) from None
    lines = list(enumerate(map(str.strip, text.removesuffix("\n").split("\n")), 1))
    filled, items, gone = [line for line in lines if line[1]], count + len(skipped), set(skipped)
    if items not in (len(filled), len(lines)):
        hint = "; remove its header line, if it has one" * (len(filled) == items + 1)
        hint += "; give one line for each, blank if it is missing" * (len(filled) < items)
        raise InputError(
            f"{path}: has {counted(len(filled), 'target')} for {counted(items, 'structure')}{hint}"
        )
    rows = [row for n, row in enumerate(filled if len(filled) == items else lines) if n not in gone]
    return Column("target", [text for _, text in rows], [f"{path}:{line}" for line, _ in rows])


def attribute_column(graphs: Sequence[Graph], name: str) -> Column:
    """Return this attribute of every node."""
    values = [(node.get(name), graph.place) for graph in graphs for node in graph.attributes]
    texts = ["" if value is None else str(value) for value, _ in values]
    return Column(name, texts, [place for _, place in values])


def inner_label_task(graphs: Sequence[Graph]) -> Task:
    """Labels are text, and so classes, unless they are numbers with fractions."""
    labels = {g.labels[n] for g in graphs for n in range(len(g)) if g.children(n)} - {""}
    numbers = all(map(_NUMBER.fullmatch, labels)) and len(labels) > 2
    return "regress" if numbers and any(float(label) % 1 for label in labels) else "classify"


def common_task(columns: Iterable[Column]) -> Task:
    """Return the one task that suits all the targets."""
    tasks = {column.task(): column.name for column in columns}
    if len(tasks) > 1:
        raise InputError(
            f"{tasks['classify']!r} has classes and {tasks['regress']!r} has numbers; train a "
            "model for each, or give --task"
        )
    return next(iter(tasks))
