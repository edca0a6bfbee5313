"""A state vector for each row, with adjoint gradients."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from torch import Tensor

from qspeech_core import MAX_STATE_BYTES, Program, Unitary, describe_bytes

from .._method import LANES, UnsuitableError
from .._tabulated import TabulatedMethod
from .._targets import outcome_maps
from ._plan import CZ, Planner
from ._portable import PortableStateVector


class StateVector(TabulatedMethod):
    name = "state vector"

    def __init__(self, program: Program) -> None:
        if program.has_channels:
            raise UnsuitableError("gate noise makes the state mixed")
        if any(isinstance(op, Unitary) and len(op.qubits) > 1 for op in program.operations):
            raise UnsuitableError("the program has a two-qubit gate outside the IR's set")
        size = 2**program.n_qubits
        self.kernel_values = 4 * size
        if (needed := 4 * LANES * self.kernel_values) > MAX_STATE_BYTES:
            raise UnsuitableError(
                f"it needs {describe_bytes(needed)}, over the limit of "
                f"{describe_bytes(MAX_STATE_BYTES)}"
            )
        self.program = program
        self.n_outputs = program.circuit.n_outputs
        self.outcome_maps = outcome_maps(program, from_paulis=False)
        planner = Planner(program)
        self.arrays, self.table_arrays = planner.row_arrays(), planner.table_arrays()
        passes, angles, terms = self.arrays[:3]
        amplitudes = sum(active * (1 if kind == CZ else 5) for kind, *_, active in passes.tolist())
        self.table_cost = 80.0 * len(self.table_arrays[0])
        self.block_cost = amplitudes + 2.0 * size * (len(terms) + 2) + 70.0 * len(angles)
        self.portable_values = 4 * size * (len(program.operations) // 2 + program.n_qubits)

    def __str__(self) -> str:
        return f"{self.name} ({len(self.arrays[0])} fused gates)"

    def kernel(self) -> Callable[..., Any]:
        from ._kernel import rows

        return rows

    def table_kernel(self) -> Callable[..., Any]:
        from ._quaternions import fuse

        return fuse

    @cached_property
    def _portable(self) -> PortableStateVector:
        return PortableStateVector(self.program)

    def portable(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        return self._portable.at(weights)
