"""The optimizer of wide nets."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM, _SQUARES_DECAY, _COVARIANCE_DECAY = 0.9, 0.99, 0.95
_WARM_UP, _REFRESH = 10, 25
_DECAY_BELOW, _LEAST_DECAY = 0.2, 0.05


class RotatedAdam:
    """Adam, run on each weight matrix in the eigenbasis of its gradient's input covariance.

    This is the one-sided form of SOAP (Vyas et al., 2024). The units of a ReLU layer are strongly
    correlated, which makes plain Adam slow to memorise; in this basis they are not.
    """

    def __init__(self, parameters: Sequence[Tensor], rate: float) -> None:
        self.rate, self._steps, self._lowest = rate, 0, math.inf
        self._states = [_State(parameter) for parameter in parameters]

    def step(self, loss: Tensor) -> float:
        """Take one step down `loss`, whose least value is 0, and return its value."""
        self._steps += 1
        self._lowest = min(self._lowest, loss.item())
        gradients = torch.autograd.grad(loss, [state.parameter for state in self._states])
        # The number of steps is not known beforehand, so the rate falls with the loss.
        decay = max(_LEAST_DECAY, math.sqrt(self._lowest / _DECAY_BELOW))
        rate = self.rate * min(1, self._steps / _WARM_UP, decay)
        with torch.no_grad():
            for state, gradient in zip(self._states, gradients, strict=True):
                state.parameter.sub_(state.direction(gradient, self._steps), alpha=rate)
        return loss.item()


class _State:
    def __init__(self, parameter: Tensor) -> None:
        self.parameter = parameter
        self.mean, self.squares = torch.zeros_like(parameter), torch.zeros_like(parameter)
        self.basis = torch.eye(len(parameter), device=parameter.device)
        self.covariance = torch.zeros_like(self.basis)

    def direction(self, gradient: Tensor, step: int) -> Tensor:
        if step < _WARM_UP or step % 2:
            self.covariance.addmm_(gradient, gradient.T, beta=_COVARIANCE_DECAY)
        if step in (1, 4, _WARM_UP) or step % (_REFRESH * (1 + step // 200)) == 0:
            self._refresh()
        rotated = self.basis.T @ gradient
        self.mean.lerp_(rotated, 1 - _MOMENTUM)
        self.squares.lerp_(rotated.square(), 1 - _SQUARES_DECAY)
        scale = (self.squares / (1 - _SQUARES_DECAY**step)).sqrt_().add_(1e-12)
        return self.basis @ (self.mean / scale).clamp_(-1, 1)

    def _refresh(self) -> None:
        matrix = self.covariance / self.covariance.trace().clamp(min=1e-30)
        # Dead units give many equal eigenvalues, on which the solver can fail; this parts them.
        matrix.diagonal().add_(torch.linspace(1e-7, 2e-7, len(matrix), device=matrix.device))
        try:
            basis = torch.linalg.eigh(matrix).eigenvectors
        except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
            return  # the old basis is only a little slower
        turn = basis.T @ self.basis
        self.basis, self.mean, self.squares = basis, turn @ self.mean, turn.square() @ self.squares
