"""One layer applied level by level over trees, with its gradient written by hand.

Autograd would copy every state, and form a whole weight gradient, at each level and field.
"""

from collections import defaultdict
from typing import Any

import torch

from raam.codecs.classic.subtrees import Level

Route = list[tuple[slice, list[tuple[int, torch.Tensor, torch.Tensor]]]]


def make_route(levels: list[Level], device: torch.device) -> Route:
    """Put the levels' indices on the device."""

    def moved(indices: Any) -> torch.Tensor:
        return torch.as_tensor(indices, device=device)

    return [
        (rows, [(field, moved(sources), moved(targets)) for field, sources, targets in links])
        for rows, links in levels
    ]


def sweep(inputs: torch.Tensor, weights: torch.Tensor, route: Route) -> torch.Tensor:
    """Return `x`, where `x[t] = tanh(inputs[t] + Σ x[s] @ weights[field])` over links s → t."""
    return _Sweep.apply(inputs, weights, route)


class _Sweep(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: torch.Tensor, weights: torch.Tensor, route: Route) -> Any:
        states, matrices = inputs.clone(), weights.unbind()
        for rows, links in route:
            for field, sources, targets in links:
                states.index_add_(0, targets, states.index_select(0, sources) @ matrices[field])
            states[rows].tanh_()
        ctx.save_for_backward(states, weights)
        ctx.route = route
        return states

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        states, weights = ctx.saved_tensors
        deltas, matrices = gradients[0].clone(), weights.mT.contiguous().unbind()
        by_field = defaultdict(list)
        for rows, links in reversed(ctx.route):
            deltas[rows] *= 1 - states[rows].square()
            for field, sources, targets in links:
                deltas.index_add_(0, sources, deltas.index_select(0, targets) @ matrices[field])
                by_field[field].append((sources, targets))
        weight_gradients = torch.zeros_like(weights)
        for field, pairs in by_field.items():
            sources, targets = map(torch.cat, zip(*pairs, strict=True))
            weight_gradients[field] = states[sources].T @ deltas[targets]
        return deltas, weight_gradients, None
