"""A density matrix for each row, held as its 4ⁿ real Pauli expectation values."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from qspeech_core import MAX_STATE_BYTES, Program, describe_bytes

from .._constants import Constant
from .._method import Method, UnsuitableError
from .._register import Register
from .._targets import outcome_maps
from ._plan import GROUND, merged_maps, pauli_terms, row_arrays


class DensityMatrix(Method):
    name = "density matrix"

    def __init__(self, program: Program) -> None:
        self.n_qubits, self.n_outputs = program.n_qubits, program.circuit.n_outputs
        self.maps = merged_maps(program)
        size = 4**self.n_qubits
        # Noise cannot be undone stably, so the backward pass needs every state on the way.
        self.kernel_values = self.portable_values = size * (len(self.maps) + 3)
        if (needed := 4 * self.portable_values) > MAX_STATE_BYTES:
            raise UnsuitableError(
                f"it needs {describe_bytes(needed)} a row, over the limit of "
                f"{describe_bytes(MAX_STATE_BYTES)}"
            )
        self.terms = pauli_terms(program)
        self.outcome_maps = outcome_maps(program, from_paulis=True)
        self.arrays = row_arrays(self.n_qubits, self.maps, self.terms)
        entries = sum(np.count_nonzero(m.parts.any(0)) / m.parts.shape[1] for m in self.maps)
        self.table_cost, self.block_cost = 0.0, 4.0 * size * (entries + 1)

    def __str__(self) -> str:
        return f"{self.name} ({len(self.maps)} steps)"

    def kernel(self) -> Callable[..., Any]:
        from ._kernel import rows

        return rows

    def tabulate(self, weights: np.ndarray) -> np.ndarray:
        spoilt = np.where(np.isfinite(weights).all(1, keepdims=True), 0.0, np.nan)
        return np.ascontiguousarray(np.concatenate([weights, spoilt], 1))

    def weight_gradient(self, weights: np.ndarray, table_gradient: np.ndarray) -> np.ndarray:
        return table_gradient[:, :-1].copy()

    @cached_property
    def _portable(self) -> tuple[Register, Constant, Constant | None]:
        places, coefficients = self.terms
        sums = None
        if self.outcome_maps is None:
            sums = Constant(np.eye(self.n_outputs)[places[:, 0]] * coefficients[:, None])
        return Register([GROUND] * self.n_qubits, self.maps), Constant(places[:, 1]), sums

    def portable(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        register, picks, sums = self._portable
        final_state = register.at(weights)

        def outputs(inputs: Tensor) -> Tensor:
            values = picks.gather(final_state(inputs).flatten(2))
            return values if sums is None else values @ sums.like(values)

        return outputs
