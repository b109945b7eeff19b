"""How records and their indexes are laid out as entries.

Everything is a list. Slot 0 is its header, (length, note), and its items follow:

    list           key         note            item
    OUTGOING       node        node's symbol   (target, edge's symbol + 1), or (0, 0) if removed
    INCOMING       node        0               (source, slot in the source's OUTGOING list)
    BY_EDGE        edge label  0               (source, slot)
    BY_LABEL       node label  0               (node, 0)

Each node and each label in the vocabulary has its headers, so nothing ever reads an address that
was not written. A failed check therefore always means damage, and never the end of a list.
"""

from typing import NamedTuple

import numpy as np

from raam.memories.sparse.matrix import Entries, Matrix

OUTGOING, INCOMING, BY_EDGE, BY_LABEL = range(4)
NUMBER_BITS = 30


class Edges(NamedTuple):
    """Edges as parallel int64 arrays; `slots` say where each stands in its source's list."""

    sources: np.ndarray
    slots: np.ndarray
    targets: np.ndarray
    symbols: np.ndarray

    def where(self, chosen: np.ndarray) -> "Edges":
        return Edges(*(column[chosen] for column in self))


def address(kind: int, keys: np.ndarray, slots: np.ndarray | int = 0) -> np.ndarray:
    """Return addresses. The three parts keep their own bits, so no two entries share one."""
    return (kind << 2 * NUMBER_BITS) | (keys << NUMBER_BITS) | slots


def spread(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each item of lists this long, its list's position and its slot."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(1, len(owners) + 1) - (np.cumsum(lengths) - lengths)[owners]


def lengths(matrix: Matrix, kind: int, keys: np.ndarray) -> np.ndarray:
    """Return the lists' lengths."""
    return matrix.values(address(kind, keys))[:, 0]


def places(matrix: Matrix, kind: int, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the key and the slot of every item of these lists."""
    owners, slots = spread(lengths(matrix, kind, keys))
    return keys[owners], slots


def items(matrix: Matrix, kind: int, keys: np.ndarray) -> np.ndarray:
    """Return every item of these lists, of shape (items, 2)."""
    return matrix.values(address(kind, *places(matrix, kind, keys)))


def edges_in(matrix: Matrix, kind: int, keys: np.ndarray) -> Edges:
    """Return the edges that these lists hold or index; a removed one has the symbol -1."""
    sources, slots = places(matrix, kind, keys) if kind == OUTGOING else items(matrix, kind, keys).T
    targets, symbols = matrix.values(address(OUTGOING, sources, slots)).T
    return Edges(sources, slots, targets, symbols - 1)


def append(
    matrix: Matrix | None,
    kind: int,
    keys: np.ndarray,
    new_items: tuple[np.ndarray, np.ndarray],
    opened: np.ndarray,
    notes: np.ndarray | int = 0,
) -> tuple[Entries, np.ndarray]:
    """Return the entries that append one item for each of `keys`, and the items' slots.

    `opened` are the distinct keys whose lists do not exist yet, and `notes` go in their headers.
    """
    touched, owners = np.unique(np.concatenate([opened, keys]), return_inverse=True)
    fresh, owners = owners[: len(opened)], owners[len(opened) :]
    headers = np.zeros((len(touched), 2), np.int64)
    headers[fresh, 1] = notes
    if matrix is not None:
        existing = np.delete(np.arange(len(touched)), fresh)
        headers[existing] = matrix.values(address(kind, touched[existing]))
    added = np.bincount(owners, minlength=len(touched))
    slots = headers[owners, 0]
    slots[np.argsort(owners, kind="stable")] += spread(added)[1]
    headers[:, 0] += added
    written = Entries(address(kind, keys, slots), np.stack(new_items, axis=1))
    return Entries.join(Entries(address(kind, touched), headers), written), slots
