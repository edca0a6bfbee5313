"""A plan's angles in torch."""

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Constant

from .._plans.steps import INDEX, OFFSET, SCALE


class Angles:
    """An `angle_table`, evaluated in torch."""

    def __init__(self, table: np.ndarray) -> None:
        self.index = Constant(table[:, INDEX].astype(np.int64))
        self.affine = Constant(table[:, [SCALE, OFFSET]].T)

    def trigonometry(self, values: Tensor) -> Tensor:
        """(1, cos θ, sin θ) of each angle, shaped (..., angles, 3)."""
        scale, offset = self.affine.like(values)
        theta = self.index.gather(values) * scale + offset
        return torch.stack([torch.ones_like(theta), theta.cos(), theta.sin()], -1)
