"""Backends that take circuits in lowered form, with routing and noise already in place."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor

from .._errors import BackendError
from .._ir.circuit import MAX_JOINT_QUBITS, Circuit
from .._lowering.bases import in_order, measurement_bases
from .._lowering.device import AsSent, Device
from .._lowering.program import Program, lower
from .._memory import MAX_STATE_BYTES, describe_bytes
from .apart import Apart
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

    _places_circuits = True

    @abstractmethod
    def load(self, program: Program) -> Executable:
        """Compile a lowered program."""

    def _lowering_device(self) -> Device | None:
        owner, pinned = _pinned.get() or (None, None)
        device = pinned if owner is self else self.device
        makes_its_own_errors = self.remote or self.connection is not None
        return AsSent(device) if device and makes_its_own_errors else device

    def _lower(self, circuit: Circuit, noise_scale: int = 1) -> Program:
        noise = self._lowering_device() or self.noise
        return lower(circuit, noise, noise_scale, self.capabilities.any_gate)

    def seconds(self, circuit: Circuit, noise_scale: int = 1) -> tuple[float, float] | None:
        device = self._lowering_device()
        if device is None or device.seconds([]) is None:
            return None
        return device.seconds(self._lower(circuit, noise_scale).routed)

    def compile(self, circuit: Circuit) -> Executable:
        return self.compile_folded(circuit, 1)

    def compile_folded(self, circuit: Circuit, noise_scale: int) -> Executable:
        program = self._lower(circuit, noise_scale)
        return Apart(program, self.load) if self.pack and not self.remote else self.load(program)

    def readout_errors(self, circuit: Circuit) -> dict[int, tuple[float, float]]:
        if self.device is None:
            return super().readout_errors(circuit)
        program = self._lower(circuit)
        if self.connection is not None and not np.any(program.readout):
            raise BackendError(
                f"readout mitigation needs calibration data, and {self.qpu} gives no readout errors"
            )
        return {qubit: program.readout[active] for qubit, active in program.measured.items()}


class ProgramExecutable(Executable):
    """An executable for a simulator that gives a distribution over outcomes.

    It works out each gate's angle, the measurement bases, readout error and the outputs.

    Attributes:
        shots: The shots for each row, or None for exact values.
        rng: The source of every sample and seed.
        joint: False in a subclass whose `values` need no distribution, which has no limit on width.
    """

    joint = True

    def __init__(self, program: Program, backend: Backend) -> None:
        self.program = program
        self.shots = backend.shots
        self.rng = backend.rng
        self.bases = measurement_bases(program, self.joint)
        self.max_rows = rows_in_memory(program, backend, self.joint)

    @abstractmethod
    def distribution(self, basis: int, angles: np.ndarray) -> np.ndarray:
        """Probabilities, or with shots frequencies, (rows, 2ᵐ) in `self.bases[basis]`.

        `angles` has one column for each gate that an input or weight drives, in program order.
        Leave readout error out. With the capability `states`, also honour the program's `loaded`
        and `reads_state`.
        """

    def values(self, basis: int, angles: np.ndarray) -> np.ndarray:
        """The outputs of `self.bases[basis]`, a row for each of `angles`."""
        setting = self.bases[basis]
        found = self.distribution(basis, angles)
        return setting.values(setting.misread(found, self.shots, self.rng))

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        angles = self.program.angles(inputs.numpy(force=True), weights.numpy(force=True))
        found = [self.values(basis, angles) for basis in range(len(self.bases))]
        return torch.from_numpy(in_order(self.bases, found)).unflatten(0, inputs.shape[:2])


def rows_in_memory(program: Program, backend: Backend, joint: bool = True) -> int:
    """How many rows' states and samples fit in about 128 MB. Refuses a state over the limit.

    Args:
        program: A lowered circuit.
        backend: Where it runs.
        joint: Whether a state or a distribution is held here, and not only sampled bits.
    """
    shots, read = backend.shots or 0, len(program.measured)
    row_bytes = 16 * (4 if program.has_channels else 2) ** program.n_qubits
    may_be_any_width = backend.pack or read > MAX_JOINT_QUBITS
    if program.strings is not None and (not joint or (backend.remote and may_be_any_width)):
        row_bytes = max(1, shots * read)
    elif backend.remote or not joint:
        row_bytes = 8 * 2**read
    elif row_bytes > MAX_STATE_BYTES:
        raise BackendError(
            f"simulating {program.n_qubits} qubits needs {describe_bytes(row_bytes)} "
            f"for one state, and the limit is {describe_bytes(MAX_STATE_BYTES)}"
        )
    return max(1, min(Executable.max_rows, 2**27 // max(row_bytes, 8 * shots)))
