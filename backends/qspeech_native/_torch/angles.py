"""A plan's angles in torch."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Constant, Parameter

from .._plans.steps import INDEX, OFFSET, SCALE, angle_table


class Angles:
    """An `angle_table`, evaluated in torch."""

    def __init__(self, table: np.ndarray) -> None:
        index, affine = table[:, INDEX].astype(np.int64), table[:, [SCALE, OFFSET]].T
        self.index, self.affine = Constant(index), Constant(affine)
        self.is_scaled = bool((affine != [[1], [0]]).any())

    @classmethod
    def of(cls, angles: Iterable[Parameter]) -> "Angles":
        return cls(angle_table(angles))

    def __call__(self, values: Tensor) -> Tensor:
        picked = self.index.gather(values)
        if not self.is_scaled:
            return picked
        scale, offset = self.affine.like(values)
        return torch.addcmul(offset, picked, scale)

    def trigonometry(self, values: Tensor, axis: int = -1) -> Tensor:
        """(1, cos θ, sin θ) of each angle, along a new axis."""
        theta = self(values)
        return torch.stack([torch.ones_like(theta), theta.cos(), theta.sin()], axis)

    def factors(self, values: Tensor) -> Tensor:
        """1, cos θ₀, sin θ₀, cos θ₁, … along the last axis."""
        theta = self(values)
        pairs = torch.stack([theta.cos(), theta.sin()], -1).flatten(-2)
        return torch.nn.functional.pad(pairs, (1, 0), value=1.0)
