"""The access procedures that training prepares a net for."""

from collections import Counter, defaultdict
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from raam.memories.lraam.layout import Layout
from raam.memories.lraam.records import VOID, Records

_Asked = tuple[tuple[str, int], ...]  # such as (("edge", 3), ("to", 17))


class Keys(NamedTuple):
    """Key `n` clamps the units `masks[kinds[n]]` of record `records[n]`, and should find it."""

    records: Tensor
    kinds: Tensor
    masks: Tensor


class _Collector:
    def __init__(self, records: Records, layout: Layout) -> None:
        self.records, self.layout = records, layout
        self._pairs: list[tuple[int, int]] = []
        self._kinds: dict[tuple[int, ...], int] = {}

    def add(self, record: int, *parts: np.ndarray) -> None:
        units = tuple(np.concatenate([np.ravel(part) for part in parts]).tolist())
        self._pairs.append((record, self._kinds.setdefault(units, len(self._kinds))))

    def label_units(self, record: int) -> np.ndarray:
        role_bit = self.layout.void[self.layout.fields :]
        is_role = self.records.nested[record] != VOID
        return role_bit if is_role else np.concatenate([self.layout.label, role_bit])

    def add_children(self) -> None:
        """Add each record's pointer fields, unless another record holds the same and more."""
        targets = self.records.targets
        holders: dict[tuple[int, int], set[int]] = defaultdict(set)
        for record, field in np.argwhere(targets != VOID).tolist():
            holders[field, targets[record, field]].add(record)
        for record, row in enumerate(targets):
            if (fields := np.flatnonzero(row != VOID)).size:
                rivals = set.intersection(*(holders[p, int(row[p])] for p in fields.tolist()))
                if len(rivals) == 1:
                    self.add(record, self.layout.pointer[fields])

    def keys(self, device: torch.device) -> Keys:
        masks = torch.zeros(len(self._kinds), self.layout.width, dtype=torch.bool)
        for kind, units in enumerate(self._kinds):
            masks[kind, list(units)] = True
        records, kinds = torch.tensor(self._pairs, dtype=torch.long).reshape(-1, 2).T
        return Keys(records.to(device), kinds.to(device), masks.to(device))


def paper_keys(records: Records, layout: Layout, device: torch.device) -> Keys:
    """Return the paper's procedures, by label and by children, where only one record fits.

    A label counts once with its void bits and once without.
    """
    keys, labels = _Collector(records, layout), layout.nodes.labels[records.symbols]
    counts = Counter(labels.tolist())
    for record, label in enumerate(labels.tolist()):
        if counts[label] == 1:
            keys.add(record, keys.label_units(record))
            keys.add(record, keys.label_units(record), layout.void)
    keys.add_children()
    return keys.keys(device)


def query_keys(records: Records, layout: Layout, device: torch.device) -> Keys:
    """Return enough procedures for every query that has a match to find one, and whole records.

    A query by relaxation also tries each part of its key, so a key is left out when one of its
    parts already leads to a node that fits it.
    """
    labels = layout.nodes.labels[records.symbols].tolist()
    edge_labels, owners = layout.edges.labels[records.edges].tolist(), records.owners.tolist()
    first: dict[_Asked, tuple[int, int]] = {}
    matches: dict[_Asked, set[int]] = defaultdict(set)
    for node in range(records.nodes):
        first.setdefault((("label", labels[node]),), (node, VOID))
    for record, field in np.argwhere(records.edges != VOID).tolist():
        target = int(records.targets[record, field])
        fact = ("label", labels[record]), ("edge", edge_labels[record][field]), ("to", target)
        for asked in [*_parts(fact), fact]:
            first.setdefault(asked, (record, field))
            matches[asked].add(owners[record])

    keys = _Collector(records, layout)
    leads_to: dict[_Asked, int] = {}
    for asked in sorted(first, key=len):
        if any(leads_to.get(part) in matches[asked] for part in _parts(asked)):
            continue
        record, field = first[asked]
        leads_to[asked] = owners[record]
        units = {
            "label": [keys.label_units(record)],
            "edge": [layout.edge_label[field], layout.void[field]],
            "to": [layout.pointer[field], layout.void[field]],
        }
        keys.add(record, *(part for name, _ in asked for part in units[name]))
    keys.add_children()
    for record in range(len(records)):
        keys.add(record, np.arange(layout.width))
    return keys.keys(device)


def _parts(asked: _Asked) -> list[_Asked]:
    return [part for size in range(1, len(asked)) for part in combinations(asked, size)]
