"""Backends that take circuits in lowered form, with routing and noise already in place."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor

from .._errors import BackendError
from .._ir.circuit import Circuit
from .._lowering.bases import assemble, measurement_bases
from .._lowering.device import Device
from .._lowering.program import Program, lower
from .._memory import MAX_STATE_BYTES, describe_bytes
from .backend import Backend
from .executable import Executable

_pinned: ContextVar[tuple[Backend, Device | None] | None] = ContextVar("pinned", default=None)


@contextmanager
def lowering_on(backend: Backend, device: Device | None) -> Iterator[None]:
    """Within this block, a `ProgramBackend` lowers circuits on `device` in place of its own."""
    token = _pinned.set((backend, device))
    try:
        yield
    finally:
        _pinned.reset(token)


class ProgramBackend(Backend):
    """A backend that takes circuits in lowered form, with routing and noise already in place."""

    @abstractmethod
    def load(self, program: Program) -> Executable:
        """Compile a lowered program."""

    def _lower(self, circuit: Circuit, noise_scale: int = 1) -> Program:
        owner, pinned = _pinned.get() or (None, None)
        noise = (pinned if owner is self else self.device) or self.noise
        return lower(circuit, noise, noise_scale, self.capabilities.any_gate)

    def compile(self, circuit: Circuit) -> Executable:
        return self.compile_folded(circuit, 1)

    def compile_folded(self, circuit: Circuit, noise_scale: int) -> Executable:
        return self.load(self._lower(circuit, noise_scale))

    def readout_errors(self, circuit: Circuit) -> dict[int, tuple[float, float]]:
        if self.device is None:
            return super().readout_errors(circuit)
        program = self._lower(circuit)
        return {qubit: program.readout[active] for qubit, active in program.measured.items()}


class ProgramExecutable(Executable):
    """An executable for a simulator that gives a distribution over outcomes.

    It works out each gate's angle, the measurement bases, readout error and the outputs.
    """

    def __init__(self, program: Program, backend: Backend) -> None:
        self.program = program
        self.shots = backend.shots
        self.rng = backend.rng
        self.bases = measurement_bases(program)
        self.max_rows = rows_in_memory(program, backend)

    @abstractmethod
    def distribution(self, basis: int, angles: np.ndarray) -> np.ndarray:
        """Probabilities, or with shots frequencies, (rows, 2ᵐ) in `self.bases[basis]`.

        `angles` has one column for each gate that an input or weight drives, in program order.
        Leave readout error out. With the capability `states`, also honour the program's `loaded`
        and `reads_state`.
        """

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        angles = self.program.angles(inputs.numpy(force=True), weights.numpy(force=True))
        found = [
            basis.misread(self.distribution(number, angles), self.shots, self.rng)
            for number, basis in enumerate(self.bases)
        ]
        return torch.from_numpy(assemble(self.bases, found)).unflatten(0, inputs.shape[:2])


def rows_in_memory(program: Program, backend: Backend) -> int:
    """How many rows' states and samples fit in about 128 MB. Refuses a state over the limit."""
    row_bytes = 16 * (4 if program.has_channels else 2) ** program.n_qubits
    if backend.remote:
        row_bytes = 8 * 2 ** len(program.measured)
    elif row_bytes > MAX_STATE_BYTES:
        raise BackendError(
            f"simulating {program.n_qubits} qubits needs {describe_bytes(row_bytes)} "
            f"for one state, and the limit is {describe_bytes(MAX_STATE_BYTES)}"
        )
    return max(1, min(Executable.max_rows, 2**27 // max(row_bytes, 8 * (backend.shots or 0))))
