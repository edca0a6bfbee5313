"""Arrays as tensors, copied to each device only once."""

import numpy as np
import torch
from torch import Tensor


def is_traced() -> bool:
    """Whether tensors are stand-ins here, as under `torch.export` or `torch.func`."""
    return torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active()


class Constant:
    """An array of numbers or of indices, for use beside tensors of any device and precision."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = np.ascontiguousarray(array)
        self._holds_indices = self.array.dtype.kind != "f"
        self._tensors: dict[tuple[torch.device, torch.dtype], Tensor] = {}

    def like(self, other: Tensor) -> Tensor:
        """The array on `other`'s device, and in its dtype unless the array holds indices."""
        dtype = torch.int64 if self._holds_indices else other.dtype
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
