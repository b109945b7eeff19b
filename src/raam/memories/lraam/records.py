"""Nodes of any out-degree as records with a fixed number of pointer fields.

A node with too many edges becomes a ring of records. The last field of each links to the next,
and the last record's back to the first, so that any of them leads to the node.
"""

from dataclasses import dataclass

import numpy as np

from raam.memories.records import Table

VOID = -1


@dataclass
class Records:
    """One record for each node, then the continuation records.

    Attributes:
        table: the nodes that they stand for.
        owners: shape (records,); the node that each record belongs to.
        symbols: shape (records,); the owner's number in the node vocabulary.
        linked: shape (records,); whether the last field links to the ring's next record.
        targets: shape (records, fields); a record number, or `VOID`.
        edges: shape (records, fields); a number in the edge vocabulary, or `VOID` for no edge.
        positions: shape (records, fields); each edge's place among the record's edges. All 0
            while the fields are in that order.
        nested: shape (records,); the record whose pointer fills the label, or `VOID`.
    """

    table: Table
    owners: np.ndarray
    symbols: np.ndarray
    linked: np.ndarray
    targets: np.ndarray
    edges: np.ndarray
    positions: np.ndarray
    nested: np.ndarray

    def __len__(self) -> int:
        return len(self.symbols)

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return len(self.table.symbols)

    @property
    def fields(self) -> int:
        """The number of pointer fields, the paper's n."""
        return self.targets.shape[1]

    @property
    def slots(self) -> np.ndarray:
        """`targets`, with one more column for the pointers in labels if there are any."""
        if (self.nested == VOID).all():
            return self.targets
        return np.column_stack([self.targets, self.nested])


def ring_lengths(degrees: np.ndarray, fields: int) -> np.ndarray:
    """Return how many records each node needs."""
    return np.where(degrees > fields, -(-degrees // max(1, fields - 1)), 1)


def split(table: Table, fields: int, roles: np.ndarray) -> Records:
    """Lay out a table in records. Where `roles` is true, a node's first edge goes in its label."""
    nodes, degrees = len(table.symbols), table.degrees - roles
    lengths = ring_lengths(degrees, fields)
    owners = np.concatenate([np.arange(nodes), np.repeat(np.arange(nodes), lengths - 1)])
    targets, edges = np.full((2, len(owners), fields), VOID)
    nested, spare = np.full(len(owners), VOID), nodes
    for node, length in enumerate(lengths.tolist()):
        start, stop = table.offsets[node : node + 2]
        if roles[node]:
            nested[node] = table.targets[start]
            start += 1
        ring = [node, *range(spare, spare + length - 1)]
        spare += length - 1
        room = fields if length == 1 else fields - 1
        for page, record in enumerate(ring):
            part = np.arange(start + page * room, min(stop, start + (page + 1) * room))
            targets[record, : len(part)] = table.targets[part]
            edges[record, : len(part)] = table.edge_symbols[part]
            if length > 1:
                targets[record, -1] = ring[(page + 1) % length]
    symbols, linked = table.symbols[owners], lengths[owners] > 1
    return Records(table, owners, symbols, linked, targets, edges, np.zeros_like(edges), nested)
