"""The reconstructor: soft interference cancellation.

Read alone, a node is drowned by all the others. So the decoder keeps a tentative tree, with a
belief about each node's arity and digits, and the residual: the vector minus that tree's expected
code. It sweeps from the loudest node to the faintest. Each node is read from the residual plus its
own share, and its new expected code is subtracted, which quietens the residual for the next.
"""

import heapq
from typing import NamedTuple

import numpy as np

from raam.codecs.linear.decay import LEVEL_COST, ROUNDING, Decay, rate_at
from raam.codecs.linear.layout import Layout
from raam.codecs.linear.vocabulary import SPELLED
from raam.codecs.linear.waves import (
    Scratch,
    Tables,
    add_wave,
    descend,
    new_scratch,
    read_wave,
    transform,
    unpack_signs,
)
from raam.kernels import inner_kernel, kernel

_GROW, _PRUNE = 0.7, 0.3  # on P(the child exists); the gap stops children flickering
_MIN_SIGNAL = 3.0  # a new node is not read while its power is under this times the noise
_CAUTION = 1.5  # the residual understates the noise, as beliefs have been fitted to it
_DECISIVE = 12.0  # a lead in log odds at which the other rows count for nothing
_GRAIN = 4096.0  # beliefs are multiples of 1/4096, so float32 cancels them exactly
_PATIENCE, _MAX_SWEEPS = 12, 2000
_ABSENT, _UNSURE, _SURE = 0, 1, 2


class Nodes(NamedTuple):
    """The tentative tree. Node 0 is the root; a child of 0 means none."""

    state: np.ndarray
    amplitude: np.ndarray
    doubt: np.ndarray  # the variance of the node's share of the residual
    offset: np.ndarray
    bits: np.ndarray  # (nodes, width / 8): its signs
    belief: np.ndarray  # (nodes, order): a distribution over each section's rows
    children: np.ndarray  # (nodes, fields)


@kernel
def _new_nodes(most: int, layout: Layout) -> Nodes:
    return Nodes(
        np.empty(most, np.int8),
        np.empty(most),
        np.empty(most),
        np.empty(most, np.int64),
        np.empty((most, layout.width // 8), np.uint8),
        np.empty((most, layout.order), np.float32),
        np.empty((most, layout.arities - 1), np.int32),
    )


@inner_kernel
def _soften(logits: np.ndarray, posterior: np.ndarray) -> float:
    """Write the softmax of one section; return Σp², which is 1 only if the lead is decisive."""
    best = logits[0]
    for k in range(len(logits)):
        best = logits[k] if logits[k] > best else best
    cut, rivals = best - np.float32(_DECISIVE), np.int32(0)
    for k in range(len(logits)):
        posterior[k] = np.float32(logits[k] >= cut)
        rivals = np.int32(rivals + np.int32(logits[k] >= cut))
    if rivals == 1:
        return 1.0
    total, squares = 0.0, 0.0
    for k in range(len(logits)):
        if posterior[k]:
            posterior[k] = np.exp(logits[k] - best)
            total += posterior[k]
            squares += posterior[k] ** 2
    scale, grain = np.float32(_GRAIN / total), np.float32(1 / _GRAIN)
    for k in range(len(logits)):
        posterior[k] = np.rint(posterior[k] * scale) * grain
    return min(squares / total**2, 1 - 1e-6)


@inner_kernel
def _infer(belief: np.ndarray, precision: float, tables: Tables, scratch: Scratch) -> float:
    """Turn the folded residual in `wave` into a posterior in `spare`; return its variance."""
    layout, logits, posterior, prior = tables.layout, scratch.wave, scratch.spare, tables.log_prior
    transform(logits, posterior)
    weight = np.float32(precision)
    for k in range(len(logits)):
        logits[k] = (logits[k] + belief[k]) * weight + prior[k]
        posterior[k] = 0
    variance = 1 - _soften(logits[: layout.arities], posterior)
    for digit in range(layout.digits):
        start = layout.arities + digit * layout.base
        variance += 1 - _soften(logits[start : start + layout.base], posterior[start:])
    return variance


@inner_kernel
def _adopt(belief: np.ndarray, tables: Tables, scratch: Scratch) -> bool:
    """Move `belief` to the posterior in `spare`; if that is a change, put its code in `wave`."""
    wave, posterior, changed = scratch.wave, scratch.spare, np.int32(0)
    for k in range(len(wave)):
        wave[k] = posterior[k] - belief[k]
        belief[k] = posterior[k]
        changed = np.int32(changed + np.int32(wave[k] != 0))
    if changed:
        transform(wave, posterior)
    return changed > 0


@kernel
def _drop(top: int, nodes: Nodes, residual: np.ndarray, tables: Tables, scratch: Scratch) -> None:
    """Give the share of a node and of all below it back to the residual."""
    pending = [top]
    while pending:
        node = pending.pop()
        scratch.spare[:] = 0
        _adopt(nodes.belief[node], tables, scratch)
        unpack_signs(nodes.bits[node], scratch)
        gain = -nodes.amplitude[node] / np.sqrt(len(residual))
        add_wave(residual, gain, nodes.offset[node], scratch)
        nodes.state[node], nodes.doubt[node] = _ABSENT, 0.0
        for child in nodes.children[node]:
            if child and nodes.state[child] != _ABSENT:
                pending.append(np.int64(child))


@inner_kernel
def _dot(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * y[j]
    return total


@inner_kernel
def _rescale(h: np.ndarray, residual: np.ndarray) -> None:
    """Correct h's scale if the residual clearly lies along what has been explained."""
    along, explained = 0.0, 0.0
    for j in range(len(h)):
        along += residual[j] * (h[j] - residual[j])
        explained += (h[j] - residual[j]) ** 2
    if along**2 * len(h) > 16 * explained * _dot(residual, residual):
        correction = 1 / (1 + min(max(along / explained, -0.2), 0.2)) - 1
        for j in range(len(h)):
            residual[j] += correction * h[j]
            h[j] += correction * h[j]


@inner_kernel
def _add_child(nodes: Nodes, parent: int, field: int, child: int, tables: Tables) -> None:
    descend(nodes.bits[parent], nodes.offset[parent], tables.masks[field], nodes.bits[child])
    nodes.offset[child] = (nodes.offset[parent] + 1) % tables.layout.width
    nodes.children[parent, field] = child
    _clear(nodes, child)


@inner_kernel
def _clear(nodes: Nodes, node: int) -> None:
    nodes.state[node], nodes.doubt[node] = _ABSENT, 0.0
    for k in range(nodes.belief.shape[1]):
        nodes.belief[node, k] = 0
    for field in range(nodes.children.shape[1]):
        nodes.children[node, field] = 0


@inner_kernel
def _chance(nodes: Nodes, parent: int, field: int) -> float:
    """Return P(arity > field), or -1 if the field is neither likely nor taken."""
    if field == nodes.children.shape[1]:
        return -1.0
    chance = 1.0
    for arity in range(field + 1):
        chance -= nodes.belief[parent, arity]
    child = nodes.children[parent, field]
    return chance if chance > _GROW or (child and nodes.state[child] != _ABSENT) else -1.0


@kernel
def _explain(h: np.ndarray, rate: float, nodes: Nodes, tables: Tables, scratch: Scratch) -> bool:
    """Grow `nodes` until they explain h or stop improving; return False if they ran out."""
    width, residual = len(h), h.copy()
    energy = _dot(h, h)
    floor = ROUNDING**2 * energy + 1e-30
    _clear(nodes, 0)
    nodes.bits[0], nodes.offset[0], nodes.amplitude[0] = 0, 0, 1.0
    count, least, most_sure, stalled = 1, np.inf, 0, 0
    for _ in range(_MAX_SWEEPS):
        doubt = 0.0  # summed afresh, as a running sum would lose the faint nodes
        unsure, sure, changes = 0, 0, 0
        for node in range(count):
            doubt += nodes.doubt[node]
        queue = [(0, -1, 0)]  # cost, parent, field; a node queues its first child and next sibling
        while queue:
            cost, parent, field = heapq.heappop(queue)
            node = 0
            noise = (_CAUTION * energy + doubt + floor) / width
            if parent >= 0:
                node = nodes.children[parent, field]
                if _chance(nodes, parent, field + 1) > -1:
                    heapq.heappush(queue, (cost + 1, parent, field + 1))
                if node == 0 or nodes.state[node] == _ABSENT:
                    amplitude = np.exp(-rate * cost)
                    if amplitude**2 < _MIN_SIGNAL * noise:
                        unsure += 1
                        continue
                    if node == 0:
                        if count == len(nodes.state):
                            return False
                        node, count = count, count + 1
                        _add_child(nodes, parent, field, node, tables)
                        nodes.amplitude[node] = amplitude
                elif _chance(nodes, parent, field) < _PRUNE:
                    _drop(node, nodes, residual, tables, scratch)
                    energy, changes = _dot(residual, residual), changes + 1
                    continue
            amplitude = nodes.amplitude[node]
            # One wrong row would leave twice the node's power in the residual.
            if nodes.state[node] != _SURE or (stalled and amplitude**2 < energy):
                unpack_signs(nodes.bits[node], scratch)
                read_wave(residual, 1 / (amplitude * np.sqrt(width)), nodes.offset[node], scratch)
                variance = _infer(nodes.belief[node], amplitude**2 / noise, tables, scratch)
                if _adopt(nodes.belief[node], tables, scratch):
                    gain = -amplitude / np.sqrt(width)
                    energy = add_wave(residual, gain, nodes.offset[node], scratch)
                    changes += 1
                doubt = max(doubt + amplitude**2 * variance - nodes.doubt[node], 0.0)
                nodes.doubt[node] = amplitude**2 * variance
                nodes.state[node] = _UNSURE if variance else _SURE
            sure += nodes.state[node] == _SURE
            unsure += nodes.state[node] != _SURE
            if _chance(nodes, node, 0) > -1:
                heapq.heappush(queue, (cost + LEVEL_COST, np.int64(node), 0))
        if (energy < floor and not unsure) or (stalled and not changes):
            break
        stalled = 0 if energy < 0.95 * least or sure > most_sure else stalled + 1
        if stalled > _PATIENCE:
            break
        if stalled:
            _rescale(h, residual)
            energy = _dot(residual, residual)
        else:
            least, most_sure = min(least, energy), max(most_sure, sure)
    return True


@inner_kernel
def _likeliest(belief: np.ndarray) -> int:
    best = 0
    for k in range(len(belief)):
        if belief[k] > belief[best]:
            best = k
            if belief[k] > 0.5:
                break
    return best


@kernel
def _read_off(nodes: Nodes, tables: Tables, found: list[tuple[int, int]]) -> None:
    """Append the likeliest tree's tokens and arities, leaving out children that were not heard."""
    layout, queue = tables.layout, [0]
    for node in queue:
        belief, rank, length = nodes.belief[node], 0, len(queue)
        for digit in range(layout.digits - 1, -1, -1):
            start = layout.arities + digit * layout.base
            rank = rank * layout.base + _likeliest(belief[start : start + layout.base])
        for field in range(_likeliest(belief[: layout.arities])):
            child = nodes.children[node, field]
            if child and nodes.state[child] != _ABSENT:
                queue.append(np.int64(child))
        token = tables.ranked[rank] if rank < len(tables.ranked) else SPELLED
        found.append((token, len(queue) - length))


@kernel
def cancel(
    structures: np.ndarray, steps: np.ndarray, decay: Decay, tables: Tables, max_nodes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the `CodeTrees` that best explain the rows of `structures` (float64, width)."""
    scratch = new_scratch(tables.layout)
    nodes = _new_nodes(min(1024, max_nodes), tables.layout)
    starts, found = np.zeros(len(steps) + 1, np.int64), [(0, 0) for _ in range(0)]
    for row in range(len(steps)):
        rate = rate_at(decay, steps[row])
        while not _explain(structures[row], rate, nodes, tables, scratch):
            if len(nodes.state) == max_nodes:
                break
            nodes = _new_nodes(min(4 * len(nodes.state), max_nodes), tables.layout)
        _read_off(nodes, tables, found)
        starts[row + 1] = len(found)
    tokens, arities = np.empty(len(found), np.int64), np.empty(len(found), np.int64)
    for node in range(len(found)):
        tokens[node], arities[node] = found[node]
    return starts, tokens, arities
