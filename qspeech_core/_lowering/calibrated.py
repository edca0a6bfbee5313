"""The noise and the durations that a `Calibration` describes."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import product

import numpy as np
from scipy.linalg import schur

from .._ir.gates import Gate
from .._ir.noise import Noise, depolarizing, infidelity
from .._ir.operations import Channel, Unitary, compose_kraus
from .calibration import Calibration, GateCalibration, QubitCalibration
from .device import Device


def _relaxation(qubit: QubitCalibration, seconds: float) -> np.ndarray:
    t1 = qubit.t1 or math.inf
    kraus = Noise.thermal(t1, min(qubit.t2 or math.inf, 2 * t1), seconds).kraus(1)
    return np.eye(2)[None] if kraus is None else kraus


def _depolarizing_strength(error: float, relaxation: np.ndarray) -> float:
    """What must be added to `relaxation` for the gate's average infidelity to be `error`."""
    size, fidelity = relaxation.shape[-1], 1 - infidelity(relaxation)
    missing = min(error, size / (size + 1)) - (1 - fidelity)
    if missing <= 0:
        return 0.0
    return min(size * missing / (size * fidelity - 1), size**2 / (size**2 - 1))


def _power(unitary: np.ndarray, exponent: float) -> np.ndarray:
    triangle, vectors = schur(unitary.astype(complex), output="complex")
    # A half turn counts as +π, on whichever side of −1 rounding has left it.
    phases = np.angle(triangle.diagonal() * np.exp(-1e-9j)) + 1e-9
    return vectors * np.exp(1j * exponent * phases) @ vectors.conj().T


class CalibratedDevice(Device):
    """All of a device but its routing, from a `Calibration`."""

    def __init__(self, calibration: Calibration) -> None:
        self.name, self._calibration = calibration.name, calibration
        self._channels: dict[tuple[str, tuple[int, ...]], list[Channel]] = {}

    def calibration(self) -> Calibration:
        return self._calibration

    def _entry(self, gate: Gate | Unitary) -> GateCalibration | None:
        # Folding undoes a gate with its adjoint, which is as noisy as the gate itself.
        name = gate.name.removesuffix("_dg")
        return self._calibration.native.get((name, gate.qubits))

    def performed(self, gate: Gate | Unitary) -> Gate | Unitary:
        entry = self._entry(gate)
        if entry is None or not entry.over_rotation:
            return gate
        if isinstance(gate, Gate) and gate.angles:
            turn, *axis = gate.angles
            return gate.with_angles([turn * (1 + entry.over_rotation), *axis])
        return Unitary("u", gate.qubits, _power(gate.matrix, 1 + entry.over_rotation))

    def channels(self, gate: Gate | Unitary) -> Sequence[Channel]:
        key = gate.name, gate.qubits
        if key not in self._channels:
            entry = self._entry(gate)
            self._channels[key] = [] if entry is None else self._noise(entry, gate.qubits)
        return self._channels[key]

    def _noise(self, entry: GateCalibration, qubits: tuple[int, ...]) -> list[Channel]:
        each = [_relaxation(self._calibration.qubits[qubit], entry.seconds) for qubit in qubits]
        relaxation = np.array([reduce(np.kron, operators) for operators in product(*each)])
        strength = _depolarizing_strength(entry.error, relaxation)
        if len(relaxation) == 1 and not entry.error and entry.kraus is None:
            return []
        further = [] if entry.kraus is None else [entry.kraus]
        kraus = compose_kraus([depolarizing(len(qubits), strength), relaxation, *further])
        return [Channel(qubits, kraus)]

    def readout(self, qubit: int) -> tuple[float, float]:
        return self._calibration.qubits[qubit].readout

    def couplings(self) -> Mapping[tuple[int, int], float]:
        errors: dict[tuple[int, int], float] = {}
        for (_, qubits), entry in self._calibration.native.items():
            if len(qubits) == 2:
                pair = min(qubits), max(qubits)
                errors[pair] = min(entry.total_error, errors.get(pair, 1.0))
        return errors

    def seconds(self, gates: Sequence[Gate | Unitary]) -> tuple[float, float] | None:
        data = self._calibration
        if data.shot_seconds is None:
            return None
        busy_until: dict[int, float] = defaultdict(float)
        for gate in gates:
            start, entry = max(busy_until[qubit] for qubit in gate.qubits), self._entry(gate)
            busy_until.update(dict.fromkeys(gate.qubits, start + (entry.seconds if entry else 0)))
        ends = (time + data.qubits[qubit].readout_seconds for qubit, time in busy_until.items())
        return data.job_seconds, max(data.shot_seconds, data.reset_seconds + max(ends, default=0))
