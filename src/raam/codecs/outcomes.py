"""What came of encoding or decoding, and the errors that tell it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from raam.errors import CapacityError, DecodeError
from raam.graph import Graph
from raam.words import counted


class Guess(NamedTuple):
    """A decoder's complete best guess, and whether its encoding matches the vector."""

    graph: Graph
    verified: bool


class Failure(NamedTuple):
    """A structure that did not come back. It is `wrong` if another one passed the check."""

    item: int
    reason: str
    wrong: bool = False
    name: str = ""  # a phrase by which a user can find it


@dataclass(frozen=True)
class Evaluation:
    """The outcome of encoding unchecked, decoding strictly and comparing with the input."""

    count: int
    exact: int
    refused: int
    wrong: int
    dim: int
    failures: tuple[Failure, ...]


def name_item(graph: Graph, item: int) -> str:
    """Return a phrase by which a user can find an item."""
    return f"item {item} ({graph.place + ', ' if graph.place else ''}{counted(len(graph), 'node')})"


def unfit_error(
    graphs: Sequence[Graph] | Mapping[int, Graph], failures: Sequence[Failure], advice: str = ""
) -> CapacityError:
    """Return the error that names the first failure and counts the rest."""
    first, others = failures[0], len(failures) - 1
    rest = f" ({others:,} more failed too)" if others else ""
    message = f"{name_item(graphs[first.item], first.item)} does not fit: {first.reason}{rest}"
    return CapacityError(message + advice, sorted(failure.item for failure in failures))


def undecodable_error(rows: Sequence[int]) -> DecodeError:
    """Return the error for vectors that failed the check."""
    rest = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
    return DecodeError(
        f"no structure encodes to vector {rows[0]}{rest}: it is altered, from another "
        "model, or of a structure that did not fit; strict=False (--best-guess) guesses",
        rows,
    )
