"""Each plan's two kernels, compiled when they are first called."""

from collections.abc import Callable
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import numpy as np

from .._plans.density import DensityMatrix
from .._plans.heisenberg import Heisenberg
from .._plans.plan import Plan
from .._plans.statevector import StateVector
from .._plans.sweep import Sweep

NO_GRADIENT = np.empty((0, 0))
"""What a forward pass gives a kernel in place of the table's gradient."""
# The table kernel and the row kernel, by name, since importing them imports numba.
_SOURCES: dict[type[Plan], tuple[str, str]] = {
    Heisenberg: ("heisenberg:coefficients", "heisenberg:rows"),
    Sweep: ("density:weights_as_table", "sweep:rows"),
    StateVector: ("quaternions:fuse", "statevector:rows"),
    DensityMatrix: ("density:weights_as_table", "density:rows"),
}


class Kernels:
    """`jit` describes the calling conventions."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._table_source, self._row_source = (
            f"{__package__}.{name}" for name in _SOURCES[type(plan)]
        )
        self._rows: dict[np.dtype, Callable[..., None]] = {}

    def rows(self, dtype: np.dtype) -> Callable[..., None]:
        if dtype not in self._rows:
            from .jit import compile_rows

            source = resolve_name(self._row_source)
            self._rows[dtype] = compile_rows(source, self.plan.row_arrays, dtype)
        return self._rows[dtype]

    @cached_property
    def _table(self) -> Callable[..., Any]:
        from .jit import compile_table

        return compile_table(resolve_name(self._table_source), self.plan.table_arrays)

    def tabulate(self, weights: np.ndarray) -> np.ndarray:
        """The float64 table. Its last column is NaN where a weight is, and otherwise zero."""
        weights = np.ascontiguousarray(weights, np.float64)
        return self._table(*self.plan.table_arrays, weights, NO_GRADIENT, False)

    def weight_gradient(self, weights: np.ndarray, table_gradient: np.ndarray) -> np.ndarray:
        """The weights' float64 gradient, from what the row kernel accumulated."""
        weights = np.ascontiguousarray(weights, np.float64)
        return self._table(*self.plan.table_arrays, weights, table_gradient, True)
