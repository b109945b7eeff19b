"""What `SparseLRAAM` is measured against: holographic reduced representations, and a dictionary."""

import math
import pickle
from collections import defaultdict
from itertools import product

import numpy as np

from raam.memories.sparse.kernels import CHECK_BITS, scramble


class Dictionary:
    """The records, and indexes by label, edge label and target."""

    def __init__(self, graph):
        self.records = [
            (label, [(edge.label, edge.target) for edge in graph.edges(node)])
            for node, label in enumerate(graph.labels)
        ]
        self.by_label, self.by_edge, self.by_target = (defaultdict(list) for _ in range(3))
        for node, (label, edges) in enumerate(self.records):
            self.by_label[label].append(node)
            for edge, target in edges:
                self.by_edge[edge].append(node)
                self.by_target[graph.labels[target]].append((node, edge))

    @property
    def nbytes(self):
        return len(pickle.dumps(vars(self)))

    def read(self, nodes):
        return [(label, list(edges)) for label, edges in map(self.records.__getitem__, nodes)]

    def query(self, label, edge, to):
        if label is not None:
            return {n for n in self.by_label.get(label, ()) if self._has_edge(n, edge, to)}
        if to is not None:
            return {node for node, said in self.by_target.get(to, ()) if edge in (None, said)}
        return set(self.by_edge.get(edge, ()))

    def _has_edge(self, node, edge, to):
        return edge is to is None or any(
            edge in (None, said) and to in (None, self.records[target][0])
            for said, target in self.records[node][1]
        )


def brute_force(graph):
    """Return a function that answers a query by testing every node or every edge."""
    names = {text: n for n, text in enumerate(dict.fromkeys(graph.labels + graph.edge_labels))}
    labels = np.array([names[label] for label in graph.labels])
    sources = np.repeat(np.arange(len(graph)), np.diff(graph.offsets))
    columns = (
        labels[sources],
        np.array([names[e] for e in graph.edge_labels]),
        labels[[*graph.targets]],
    )

    def query(label, edge, to):
        if edge is to is None:
            return np.flatnonzero(labels == names.get(label, -1))
        pairs = zip(columns, (label, edge, to), strict=True)
        tests = [column == names.get(text, -1) for column, text in pairs if text is not None]
        return np.unique(sources[np.logical_and.reduce(tests)])

    return query


def random_keys(graph, count, rng):
    """Return keys of every mix: from one edge, from unrelated edges, and with an unknown label."""
    edges = [(graph.labels[e.source], e.label, graph.labels[e.target]) for e in graph.edges()]
    mixes = [mix for mix in product((False, True), repeat=3) if any(mix)]
    keys = []
    for number in range(count):
        picks = rng.integers(len(edges), size=3) if number % 3 else [rng.integers(len(edges))] * 3
        parts = [edges[pick][part] for part, pick in enumerate(picks)]
        mix = mixes[number % len(mixes)]
        if number % 3 == 2:
            parts[rng.choice(np.flatnonzero(mix))] = f"absent {number}"
        keys.append(tuple(part if used else None for part, used in zip(parts, mix, strict=True)))
    return keys


class Holographic:
    """The entries of a sparse memory as Plate's HRRs from torchhd, in as many bytes.

    An entry's value is the sum of one codebook vector for each of its bytes. It is bound to a
    random key for its address, and added to the trace that the address hashes to. Traces are int8,
    as the sparse memory's weights are. The codebooks and keys are not counted in its bytes.
    """

    DIM, BATCH = 1024, 512

    def __init__(self, entries, weights):
        import torch
        import torchhd

        torch.set_num_threads(1)
        self.torch, self.torchhd = torch, torchhd
        generator = torch.Generator().manual_seed(0)
        self.bits = (weights.shape[1] - CHECK_BITS) // 2
        self.digits = math.ceil(2 * self.bits / 8)
        self.codebook = torchhd.random(256 * self.digits, self.DIM, "HRR", generator=generator)
        self.keys = torchhd.random(1024, self.DIM, "HRR", generator=generator)
        self.signs = torch.randint(2, (1024, self.DIM), generator=generator) * 2.0 - 1
        self.weights = np.zeros((max(1, weights.nbytes // self.DIM), self.DIM), np.int8)
        order = np.argsort(self._traces(entries.addresses))
        traces = self._traces(entries.addresses[order])
        for start in range(0, len(self.weights), self.BATCH):
            rows = slice(*np.searchsorted(traces, [start, start + self.BATCH]))
            part = self.weights[start : start + self.BATCH]
            self._store(part, traces[rows] - start, *(column[order[rows]] for column in entries))

    def read(self, addresses):
        """Return the nearest values, of shape (entries, 2). Nothing says whether they are right."""
        payloads = []
        for part in np.array_split(addresses, math.ceil(len(addresses) / self.BATCH)):
            traces = self.torch.from_numpy(self.weights[self._traces(part)]).float()
            key = self.torchhd.inverse(self._keys(part))
            noisy = self.torchhd.bind(traces.as_subclass(self.torchhd.HRRTensor), key)
            scores = self.torchhd.dot_similarity(noisy, self.codebook)
            digits = scores.reshape(len(part), self.digits, 256).argmax(2).numpy()
            payloads.append((digits << 8 * np.arange(self.digits)).sum(axis=1))
        payload = np.concatenate(payloads)
        return np.stack([payload & (1 << self.bits) - 1, payload >> self.bits], axis=1)

    def _store(self, weights, traces, addresses, values):
        if not len(traces):
            return
        payload = values[:, 0] | values[:, 1] << self.bits
        words = [256 * d + (payload >> 8 * d & 255) for d in range(self.digits)]
        fillers = self.codebook[words[0]]
        for word in words[1:]:
            fillers = self.torchhd.bundle(fillers, self.codebook[word])
        bound = self.torchhd.bind(self._keys(addresses), fillers)
        sums = self.torch.zeros(weights.shape).index_add_(0, self.torch.from_numpy(traces), bound)
        scale = 127 / sums.abs().amax(1, keepdim=True).clamp_min(1e-9)
        weights[:] = (sums * scale).round().numpy()

    def _traces(self, addresses):
        return (scramble(addresses.view(np.uint64)) % np.uint64(len(self.weights))).astype(np.int64)

    def _keys(self, addresses):
        # Random signs on a Gaussian vector give another, so two small tables yield a million keys.
        codes = (scramble(~addresses.view(np.uint64)) >> np.uint64(44)).astype(np.int64)
        return self.keys[codes >> 10] * self.signs[codes & 1023]
