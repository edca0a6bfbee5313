"""A program as one broadcast PennyLane tape for each measurement basis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pennylane as qp
import torch

from qspeech_core import (
    BackendError,
    Channel,
    Operation,
    Program,
    ProgramExecutable,
    Unitary,
    as_parities,
    from_parities,
)

_MOST_JOINT_QUBITS = 12
"""From a wider circuit, a remote device is asked for its samples and not their distribution."""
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
    def __init__(
        self, program: Program, backend: Any, device: Any, options: Mapping[str, Any]
    ) -> None:
        if backend.remote:
            # Vendors' plugins send a task for each row, and lose them all if one fails.
            self.job_rows, self.joint = 1, len(program.measured) <= _MOST_JOINT_QUBITS
        super().__init__(program, backend)
        if device is None:
            device = "default.mixed" if program.has_channels else "default.qubit"
        self.name, self.options = device if isinstance(device, str) else None, options
        is_seeded = backend.is_pennylanes_own or backend.seed is not None
        self.reseeds = bool(self.name and self.shots and is_seeded)
        self.device = device = self._named() if self.name else device
        self.wires = list(device.wires or range(program.n_qubits))
        if len(self.wires) < program.n_qubits:
            raise BackendError(
                f"the circuit needs {program.n_qubits} qubits; {device.name} has {len(self.wires)}"
            )

    def _named(self, **options: Any) -> Any:
        try:
            return qp.device(
                self.name, **{"wires": self.program.n_qubits, **self.options} | options
            )
        except (qp.exceptions.DeviceError, TypeError, ImportError) as error:
            raise BackendError(f"PennyLane has no device {self.name!r}: {error}") from error

    def _execute(self, basis: int, angles: np.ndarray, measurements: list[Any]) -> Any:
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
        gates = [_operator(*pair, self.wires) for pair in self.bases[basis].bound(columns)]
        tape = qp.tape.QuantumScript(start + gates, measurements, shots=self.shots)
        # A device's own stream would not follow the backend's through a resume or a fork.
        device = self._named(seed=int(self.rng.integers(2**31))) if self.reseeds else self.device
        try:
            return qp.execute([tape], device, diff_method=None, cache=False)[0]
        except qp.exceptions.DeviceError as error:
            raise BackendError(f"{self.device.name} cannot run this circuit: {error}") from error

    def _read(self, basis: int) -> list[Any]:
        return [self.wires[qubit] for qubit in self.bases[basis].qubits]

    def distribution(self, basis: int, angles: np.ndarray) -> np.ndarray:
        is_state = self.program.reads_state
        result = self._execute(
            basis, angles, [qp.state() if is_state else qp.probs(wires=self._read(basis))]
        )
        found = np.ascontiguousarray(result, dtype=complex if is_state else float)
        return found.reshape(len(angles), -1).view(float)

    def values(self, basis: int, angles: np.ndarray) -> np.ndarray:
        if len(angles) > 1 and not angles.size:
            return np.concatenate([self.values(basis, row[None]) for row in angles])
        return super().values(basis, angles) if self.joint else self._marginals(basis, angles)

    def _marginals(self, basis: int, angles: np.ndarray) -> np.ndarray:
        bits = self._execute(basis, angles, [qp.sample(wires=self._read(basis))])
        by_shot = np.asarray(bits, np.uint8).reshape(len(angles), self.shots or 1, -1)
        return self.bases[basis].values_of_bits(by_shot)


class MeansExecutable(PennyLaneExecutable):
    """For tensor networks, which give exact expectation values and no probabilities."""

    joint = False

    def _marginals(self, basis: int, angles: np.ndarray) -> np.ndarray:
        circuit, setting = self.program.circuit, self.bases[basis]
        of_outcomes = circuit.measurement.strings is None
        strings = (as_parities(circuit) if of_outcomes else circuit).measurement.strings or ()
        wanted = strings if of_outcomes else [strings[output] for output in setting.outputs]
        read = ([self.wires[self.program.measured[q]] for q, _ in string] for string in wanted)
        parities = [qp.expval(qp.prod(*map(qp.Z, wires))) for wires in read]
        rows = [self._execute(basis, row[None], parities) for row in angles]
        means = np.array(rows, float).reshape(len(angles), -1)
        return from_parities(torch.from_numpy(means)).numpy() if of_outcomes else means
