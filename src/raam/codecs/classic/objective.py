"""The unrolled rule's loss: how far decoded states are from being read as the right nodes."""

import numpy as np
import torch
from torch.nn import functional

from raam.codecs.classic.forms import TERMINAL_MARGIN, Form, LabelledForm, TerminalForm
from raam.codecs.classic.parameters import Parameters, Weights
from raam.codecs.classic.settings import Settings
from raam.codecs.classic.subtrees import Subtrees

_REAL_LABEL_ERROR = 0.05
_STEEPNESS = 4
_FAR = 1e4  # stands for infinity, whose gradient would be NaN


class Objective:
    """Scores the states decoded at some nodes; returns a loss and a verdict for each."""

    def __init__(
        self, settings: Settings, form: Form, table: Subtrees, parameters: Parameters
    ) -> None:
        self._settings, self._form, self._parameters = settings, form, parameters
        self._symbols = torch.as_tensor(table.symbols, device=parameters.device)
        self._children = torch.as_tensor(table.children, device=parameters.device)
        if isinstance(form, LabelledForm):
            self._units = form.watched
            corners = parameters.centred(form.missing_regions[:, :, self._units])
            walls = np.where(np.isfinite(corners), np.arctanh(corners.clip(-0.999, 0.999)), corners)
            widths = walls[:, 1] - walls[:, 0]
            self._walls = parameters.tensor(walls.clip(-_FAR, _FAR))
            least = 1 if settings.flagged else _STEEPNESS
            self._steepness = parameters.tensor(np.maximum(least, 3 * _STEEPNESS / widths))
        else:
            self._units = slice(None)
            self._ends = parameters.tensor(parameters.centred(form.ends))

    def __call__(
        self, weights: Weights, states: torch.Tensor, subtrees: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the summed loss, and for each node whether it would be misread."""
        symbols, children = self._symbols[subtrees], self._children[subtrees]
        if isinstance(self._form, TerminalForm):
            return self._terminals(weights, states, symbols, children)
        loss, wrong = self._labels(self._form, weights, states, symbols)
        fields = self._fields(weights, states)
        margins = torch.minimum(fields - self._walls[:, 0], self._walls[:, 1] - fields)
        margins = margins * self._steepness
        more, misread = _in_or_out(margins, margins, children < 0)
        return loss + more, wrong | misread

    def _fields(self, weights: Weights, states: torch.Tensor) -> torch.Tensor:
        """Return the net input of the units that the tests read, as (nodes, valence, units)."""
        net_input = torch.einsum("nd,vdu->nvu", states, weights["decoder"][:, :, self._units])
        return net_input + weights["decoder_bias"][:, self._units]

    def _labels(
        self, form: LabelledForm, weights: Weights, states: torch.Tensor, symbols: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        parameters = self._parameters
        net_input = torch.addmm(weights["label_bias"], states, weights["label_decoder"])
        if parameters.patterns is None:
            losses = functional.cross_entropy(net_input, symbols, reduction="none")
            return losses.sum(), losses > 0.6  # under log 2, the right label has most of the mass
        outputs = net_input if form.real else net_input.tanh()
        errors = outputs - parameters.patterns[symbols]
        labels = outputs.detach().cpu().numpy() * parameters.label_spread + parameters.label_centre
        named, sure = (torch.as_tensor(each, device=states.device) for each in form.name(labels))
        wrong = (named != symbols) | ~sure
        if form.real:
            wrong |= errors.abs().amax(dim=1) > (self._settings.target_error or _REAL_LABEL_ERROR)
        return _STEEPNESS * errors.square().sum(), wrong

    def _terminals(
        self, weights: Weights, states: torch.Tensor, symbols: torch.Tensor, children: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        inner = symbols < 0
        fields = self._fields(weights, states[inner])
        below = torch.where(children < 0, len(self._ends) - 1, self._symbols[children])[inner]
        wall = float(np.arctanh(1 - 2 * TERMINAL_MARGIN))
        inside = _STEEPNESS * (fields * self._ends[below].sign() - wall)
        loss, misread = _in_or_out(inside, _STEEPNESS * (fields.abs() - wall), below >= 0)
        if self._settings.test == "attractor":
            # Terminals lie on the attractor if every decoder maps each to itself, firmly.
            held = self._fields(weights, self._ends) * self._ends.sign()[:, None]
            loss = loss + functional.softplus(_STEEPNESS * (2 - held)).sum()
        return loss, torch.zeros_like(inner).masked_scatter(inner, misread)


def _in_or_out(
    own: torch.Tensor, any_end: torch.Tensor, ends: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Score fields: an end needs all its `own` margins positive, a child one `any_end` negative.

    The margins have the shape (nodes, valence, units), and `ends` the shape (nodes, valence).
    """
    escape = any_end.amin(dim=2)
    losses = torch.where(ends, functional.softplus(-own).sum(dim=2), functional.softplus(escape))
    return losses.sum(), torch.where(ends, own.amin(dim=2) <= 0, escape >= 0).any(dim=1)
