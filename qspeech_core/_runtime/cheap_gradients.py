"""Gradients for a device that cost less than shifting each angle in turn."""

import math

import torch
from torch import Tensor

from .._plugins.executable import Executable, Wrapper
from .shift import ParameterShift

SPSA_STEP = 0.1
"""In radians. A slope shrinks by cos(step), 0.5%, for each other angle that it depends on."""


class TwinGradients(Wrapper):
    """The device's values, with the gradients of its twin. They cost no shots."""

    def __init__(self, device: Executable, twin: Executable) -> None:
        self.inner, self.twin = device, twin

    def explain(self, groups: int, rows: int) -> str:
        return f"{self.inner.explain(groups, rows)}, with its twin's gradients"

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        values = self.inner.forward(inputs.detach(), weights.detach())
        if not (torch.is_grad_enabled() and (inputs.requires_grad or weights.requires_grad)):
            return values
        modelled = self.twin.forward(inputs, weights)
        return values + (modelled - modelled.detach())


class Spsa(ParameterShift):
    """Moves all of a row's angles at once, each up or down at random, and then the other way.

    That is two evaluations a row for any number of angles (Spall, 1992). Each row draws its own
    signs, from torch's generator, so the error of a weight's gradient falls with the batch.
    """

    def explain(self, groups: int, rows: int) -> str:
        return f"{self.inner.explain(groups, rows)}, with SPSA gradients"

    def gradients(
        self, x: Tensor, w: Tensor, grad: Tensor, wants_x: bool, wants_w: bool
    ) -> tuple[Tensor | None, Tensor | None]:
        groups, rows = x.shape[:2]
        at = x, w[:, None].expand(-1, rows, -1)
        signs = [
            (2 * torch.randint_like(angles, 2) - 1) * is_wanted
            for angles, is_wanted in zip(at, (wants_x, wants_w), strict=True)
        ]
        steps = x.new_tensor([[SPSA_STEP], [-SPSA_STEP]])
        moved_x, moved_w = (
            (angles[:, :, None] + steps * sign[:, :, None]).flatten(0, 2)
            for angles, sign in zip(at, signs, strict=True)
        )
        y = self._at_shifted_inputs(moved_x[:, None], moved_w)
        up, down = y.reshape(groups, rows, 2, grad.shape[-1]).unbind(2)
        slopes = ((up - down) * grad).sum(-1, keepdim=True) / (2 * math.sin(SPSA_STEP))
        of_inputs, of_weights = (slopes * sign for sign in signs)
        return of_inputs if wants_x else None, of_weights.sum(1) if wants_w else None
