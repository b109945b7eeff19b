"""The compressor: h(node) = E[token, arity] + Σ g_i R_i h(child_i), summed from the root down."""

import numpy as np

from raam.codecs.linear.code_trees import CodeTrees
from raam.codecs.linear.decay import Decay, node_costs, rate_at
from raam.codecs.linear.waves import Tables, add_wave, descend, new_scratch, unpack_signs
from raam.kernels import inner_kernel, kernel


@inner_kernel
def _write_code(wave: np.ndarray, token: int, arity: int, tables: Tables) -> None:
    layout, rank, row = tables.layout, tables.ranks[token], tables.rows[arity]
    for j in range(len(wave)):
        wave[j] = np.float32(row[j])
    for digit in range(layout.digits):
        row = tables.rows[layout.arities + digit * layout.base + rank % layout.base]
        rank //= layout.base
        for j in range(len(wave)):
            wave[j] += np.float32(row[j])


@kernel
def compose(
    trees: CodeTrees, steps: np.ndarray, decay: Decay, tables: Tables, vectors: np.ndarray
) -> None:
    """Write each tree's structure part into its row of `vectors`."""
    width, scratch = tables.layout.width, new_scratch(tables.layout)
    h = np.empty(width)
    for tree in range(len(steps)):
        first, stop = trees.starts[tree], trees.starts[tree + 1]
        arities, rate = trees.arities[first:stop], rate_at(decay, steps[tree])
        costs = node_costs(arities)
        bits, offsets = np.empty((stop - first, width // 8), np.uint8), np.zeros_like(costs)
        bits[0], h[:], child = 0, 0.0, 1
        for node in range(stop - first):
            _write_code(scratch.wave, trees.tokens[first + node], arities[node], tables)
            unpack_signs(bits[node], scratch)
            add_wave(h, np.exp(-rate * costs[node]) / np.sqrt(width), offsets[node], scratch)
            for field in range(arities[node]):
                descend(bits[node], offsets[node], tables.masks[field], bits[child])
                offsets[child] = (offsets[node] + 1) % width
                child += 1
        for j in range(width):
            vectors[tree, j] = h[j]
