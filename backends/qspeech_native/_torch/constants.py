"""A plan's arrays as tensors, copied to each device only once."""

import numpy as np
import torch
from torch import Tensor

from .._plans.steps import INDEX, OFFSET, SCALE


def is_traced() -> bool:
    """Whether tensors are stand-ins here, as under `torch.export` or `torch.func`."""
    return torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active()


class Constant:
    def __init__(self, array: np.ndarray) -> None:
        self.array = np.ascontiguousarray(array)
        self._tensors: dict[tuple[torch.device, torch.dtype], Tensor] = {}

    def like(self, other: Tensor) -> Tensor:
        """The array on `other`'s device, and in its dtype unless the array holds indices."""
        dtype = other.dtype if self.array.dtype.kind == "f" else torch.int64
        if is_traced():
            return torch.tensor(self.array, dtype=dtype, device=other.device)
        key = other.device, dtype
        if key not in self._tensors:
            with torch.inference_mode(False):
                self._tensors[key] = torch.tensor(self.array, dtype=dtype, device=other.device)
        return self._tensors[key]

    def gather(self, values: Tensor) -> Tensor:
        """Index the last axis of `values` with this array."""
        picked = values.index_select(-1, self.like(values).flatten())
        return picked.reshape(*values.shape[:-1], *self.array.shape)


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
