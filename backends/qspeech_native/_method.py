"""What the executable needs from each way of simulating a program."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

LANES = 16
"""Rows that a kernel handles at once, one in each SIMD lane."""


class UnsuitableError(Exception):
    """A method cannot run this program. The message says why."""


class Method(ABC):
    """A plan, with a numba kernel for the CPU and a portable form in plain torch.

    The kernel works in two parts. `tabulate` does what depends on the weights alone and gives a
    table (G, T), and the row kernel does the rest. Costs are rough nanoseconds for forward plus
    backward, and only their ratios matter.
    """

    name: str
    n_outputs: int
    arrays: tuple[np.ndarray, ...]
    """The plan as the row kernel reads it."""
    outcome_maps: np.ndarray | None
    table_cost: float
    block_cost: float
    kernel_values: int
    """Numbers that the row kernel holds for each lane."""
    portable_values: int
    """Numbers that the portable form keeps for each row until its backward pass."""

    def cost(self, groups: int, blocks: int) -> float:
        return groups * (self.table_cost + blocks * self.block_cost)

    @abstractmethod
    def kernel(self) -> Callable[..., Any]:
        """The row kernel's Python source. Importing it imports numba."""

    @abstractmethod
    def tabulate(self, weights: np.ndarray) -> np.ndarray:
        """The float64 table. Its last column is NaN where a weight is, and otherwise zero."""

    @abstractmethod
    def weight_gradient(self, weights: np.ndarray, table_gradient: np.ndarray) -> np.ndarray:
        """The weights' float64 gradient, from what the row kernel accumulated."""

    @abstractmethod
    def portable(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """The outputs (G, R, O) as a function of the inputs, in differentiable torch operations."""
