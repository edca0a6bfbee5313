"""A program as one broadcast PennyLane tape for each measurement basis."""

from typing import Any

import numpy as np
import pennylane as qp

from qspeech_core import (
    Backend,
    BackendError,
    Channel,
    Operation,
    Program,
    ProgramExecutable,
    Unitary,
)

_GATES = {
    "h": qp.Hadamard,
    "x": qp.X,
    "y": qp.Y,
    "z": qp.Z,
    "s": qp.S,
    "t": qp.T,
    "sx": qp.SX,
    "cx": qp.CNOT,
    "cz": qp.CZ,
    "swap": qp.SWAP,
    **{name: getattr(qp, name.upper()) for name in ("rx", "ry", "rz", "crx", "cry", "crz")},
    **{f"r{axes.lower()}": getattr(qp, f"Ising{axes}") for axes in ("XX", "YY", "ZZ")},
}


def _operator(operation: Operation, angle: Any, wires: list[Any]) -> Any:
    on = [wires[qubit] for qubit in operation.qubits]
    if isinstance(operation, Channel):
        return qp.QubitChannel(list(operation.kraus), on)
    if isinstance(operation, Unitary):
        return qp.QubitUnitary(operation.matrix, on)
    if operation.name.endswith("dg"):
        return qp.adjoint(_GATES[operation.name.removesuffix("dg")](on))
    return _GATES[operation.name](*([] if angle is None else [angle]), wires=on)


class PennyLaneExecutable(ProgramExecutable):
    def __init__(self, program: Program, backend: Backend, device: Any, takes_seed: bool) -> None:
        super().__init__(program, backend)
        if backend.remote:
            # Vendors' plugins send a task for each row, and lose them all if one fails.
            self.job_rows = 1
        if device is None:
            device = "default.mixed" if program.has_channels else "default.qubit"
        self.name = device if isinstance(device, str) else None
        is_seeded = takes_seed or backend.seed is not None
        self.reseeds = bool(self.name and self.shots and is_seeded)
        self.device = device = self._named() if self.name else device
        self.wires = list(device.wires or range(program.n_qubits))
        if len(self.wires) < program.n_qubits:
            raise BackendError(
                f"the circuit needs {program.n_qubits} qubits; {device.name} has {len(self.wires)}"
            )

    def _named(self, **options: Any) -> Any:
        try:
            return qp.device(self.name, wires=self.program.n_qubits, **options)
        except qp.exceptions.DeviceError as error:
            raise BackendError(f"PennyLane has no device {self.name!r}: {error}") from error

    def distribution(self, basis: int, angles: np.ndarray) -> np.ndarray:
        setting = self.bases[basis]
        if len(angles) > 1 and not angles.size:
            return np.concatenate([self.distribution(basis, row[None]) for row in angles])
        rows, program = len(angles), self.program
        angles, amplitudes = np.split(angles, [len(program.driven)], 1)
        loaded = [self.wires[qubit] for qubit in program.loaded]
        start = [qp.StatePrep(amplitudes, loaded, validate_norm=False)] if loaded else []
        # An angle that all rows share stays a scalar, which PennyLane applies faster. One column
        # must still be a vector, or all rows would get the same samples.
        shared = (angles == angles[0]).all(0)
        if rows > 1 and not loaded:
            shared[0] = False
        columns = [c[0] if same else c for c, same in zip(angles.T, shared, strict=True)]
        read = [self.wires[qubit] for qubit in setting.qubits]
        tape = qp.tape.QuantumScript(
            start + [_operator(*pair, self.wires) for pair in setting.bound(columns)],
            [qp.state() if program.reads_state else qp.probs(wires=read)],
            shots=self.shots,
        )
        # A device's own stream would not follow the backend's through a resume or a fork.
        device = self._named(seed=int(self.rng.integers(2**31))) if self.reseeds else self.device
        try:
            (result,) = qp.execute([tape], device, diff_method=None, cache=False)
        except qp.exceptions.DeviceError as error:
            raise BackendError(f"{self.device.name} cannot run this circuit: {error}") from error
        kind = complex if program.reads_state else float
        return np.ascontiguousarray(result, dtype=kind).reshape(rows, -1).view(float)
