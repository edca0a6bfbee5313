"""Methods whose table comes from a second, scalar numba kernel."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ._method import Method

_NO_GRADIENT = np.empty((0, 0))


class TabulatedMethod(Method):
    table_arrays: tuple[np.ndarray, ...]

    @abstractmethod
    def table_kernel(self) -> Callable[..., Any]:
        """The table kernel's Python source."""

    @cached_property
    def _table_kernel(self) -> Callable[..., np.ndarray]:
        from ._jit import compile_table

        return compile_table(self.table_kernel(), self.table_arrays)

    def tabulate(self, weights: np.ndarray) -> np.ndarray:
        return self.weight_gradient(weights, _NO_GRADIENT)

    def weight_gradient(self, weights: np.ndarray, table_gradient: np.ndarray) -> np.ndarray:
        weights = weights.astype(np.float64, order="C")
        return self._table_kernel(*self.table_arrays, weights, table_gradient)
