"""The similarity part: hashed features that do not fade with depth, and the seal.

The features are each label, and at half the weight each (label, parent's label, field). The k-th
occurrence of a feature hashes apart from the others, so the squared distance between two trees
counts the features that they do not share. The seal is a direction that hashes the whole tree.
A tree that differs anywhere, however faint the node, has another seal.
"""

import numpy as np

from raam.codecs.linear.vocabulary import Forest
from raam.kernels import kernel, mix

_UNITS_PER_FEATURE = 4
_CONTEXT_WEIGHT = 0.5


@kernel
def _add_features(keys: np.ndarray, weight: float, out: np.ndarray) -> None:
    size = 4
    while size < 2 * len(keys):
        size *= 2
    seen, counts = np.zeros(size, np.uint64), np.zeros(size, np.uint64)
    last, units = np.uint64(size - 1), np.uint64(len(out))
    for key in keys:
        slot = key & last
        while counts[slot] and seen[slot] != key:
            slot = (slot + np.uint64(1)) & last
        seen[slot] = key
        counts[slot] += np.uint64(1)
        bits = mix(key + counts[slot])
        for _ in range(_UNITS_PER_FEATURE):  # sixteen bits each: a sign and a unit
            unit = (bits & np.uint64(0x7FFF)) * units >> np.uint64(15)
            out[unit] += weight - 2 * weight * (bits >> np.uint64(15) & np.uint64(1))
            bits >>= np.uint64(16)


@kernel
def features_and_seals(
    forest: Forest, hashes: np.ndarray, units: int, length: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each tree's features and its seal, both of shape (trees, units).

    A label's feature has this `length`, and a seal has length 1.
    """
    features = np.zeros((len(forest.starts) - 1, units))
    seals, contexts = np.empty_like(features), np.empty_like(hashes)
    weight = length / np.sqrt(_UNITS_PER_FEATURE)
    for tree in range(len(features)):
        first, stop = forest.starts[tree], forest.starts[tree + 1]
        child, whole = first + 1, np.uint64(0)
        for node in range(first, stop):
            whole = mix(mix(whole ^ hashes[node]) + np.uint64(forest.degrees[node]))
            for field in range(forest.degrees[node]):
                contexts[child] = mix(mix(hashes[node] + np.uint64(field)) ^ hashes[child])
                child += 1
        _add_features(hashes[first:stop], weight, features[tree])
        _add_features(contexts[first + 1 : stop], _CONTEXT_WEIGHT * weight, features[tree])
        energy = 0.0
        for unit in range(units):
            seals[tree, unit] = np.int64(mix(whole + np.uint64(unit))) / 2.0**63
            energy += seals[tree, unit] ** 2
        for unit in range(units):
            seals[tree, unit] /= np.sqrt(energy)
    return features, seals
