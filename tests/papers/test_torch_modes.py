"""The papers' models give the same answers whatever PyTorch mode the caller is in."""

from contextlib import nullcontext
from functools import cache

import numpy as np
import pytest
import torch
from default_dtype import float64

import raam
from raam import LRAAM, RAAM, SequentialRAAM
from raam.memories import lraam
from raam.papers.sperduti import RING


def stepped(model, graphs):
    trainer = model.start(graphs)
    return [trainer.step()["loss"] for _ in range(3)], model.fingerprint


def classic():
    lines = raam.loads("a b\nb a c", "tokens")
    model, stack = RAAM().fit(lines), SequentialRAAM().fit(lines)
    codes = model.encode(lines)
    return [
        stepped(RAAM(), lines),
        codes,
        model.reconstruct(codes[0]),
        model.closure(lines, max_trees=3),
        stack.pop(stack.push(stack.empty, "b")),
    ]


def labeling():
    memory = LRAAM(8, pointers="fixed", hidden=[16]).fit(RING)
    hopfield, root = memory.hopfield, memory.pointer()
    key = hopfield.key("l1")
    return [
        [stepped(LRAAM(**way), RING) for way in ({}, {"dim": 4}, {"rule": "published"})],
        [bool(m) for m in LRAAM(rule="published", copies=2, max_epochs=60).fit_copies(RING)],
        (memory.fingerprint, memory.recall(), memory.follow(root, 0), memory.verify(root)),
        (memory.query("l2"), memory.query("l2", method="relax")),
        (hopfield.relax(key), hopfield.retrieve(key), hopfield.trials(key).pointers),
        memory.store.decode(memory.pointers()).outputs,
        hopfield.subnet(key).encode.biases[0].numpy(),
        lraam.two_network_search(memory, "l4"),
        [lraam.certify_cycle(memory, *cycle) for cycle in lraam.shortest_cycles(memory)],
        lraam.certify_fixed_point(memory, root, key),
    ]


@cache
def answers(work, mode=nullcontext):
    with mode():
        return work()


@pytest.mark.parametrize("work", [classic, labeling])
@pytest.mark.parametrize(
    "mode",
    [float64, torch.inference_mode, lambda: torch.autocast("cpu")],
    ids=["float64", "inference", "autocast"],
)
def test_the_callers_mode_changes_nothing(work, mode):
    np.testing.assert_equal(answers(work, mode), answers(work))
