"""A routed program as the circuits that a device is sent, and their bits as its outputs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import ParameterVector
from torch import Tensor

from qspeech_core import (
    Basis,
    Gate,
    Parameter,
    Program,
    ServiceError,
    Unitary,
    angle_values,
    measurement_bases,
)

from ._device import QiskitDevice
from ._gates import append


class SentCircuits:
    """One circuit for each basis, straight from the route: transpiling again would undo folding.

    Args:
        program: What to run.
        device: Where.
        width: The qubits in each circuit.
        bit_order: From a basis's physical qubits, the one that each classical bit reads.
    """

    def __init__(
        self,
        program: Program,
        device: QiskitDevice,
        width: int,
        bit_order: Callable[[list[int]], list[int]],
    ) -> None:
        self.program, self.device, self.width, self.bit_order = program, device, width, bit_order
        self.bases = measurement_bases(program, joint=False)
        angles = (angle for gate in program.routed for angle in getattr(gate, "angles", ()))
        self.driven = [angle for angle in angles if isinstance(angle, Parameter)]
        self.parameters = ParameterVector("a", len(self.driven))
        self.circuits = list(map(self._circuit, self.bases))

    def _read(self, basis: Basis) -> list[int]:
        return [self.program.physical[qubit] for qubit in basis.qubits]

    def _turns(self, basis: Basis) -> list[Gate | Unitary]:
        by_qubit = defaultdict(list)
        for gate in basis.rotations:
            by_qubit[self.program.physical[gate.qubits[0]]].append(gate)
        return [g for qubit, own in by_qubit.items() for g in self.device.in_own_gates(own, qubit)]

    def _circuit(self, basis: Basis) -> Any:
        outcome, symbols = ClassicalRegister(len(basis.qubits), "outcome"), iter(self.parameters)
        circuit = QuantumCircuit(QuantumRegister(self.width, "q"), outcome)
        for gate in (*self.program.routed, *self._turns(basis)):
            angles = getattr(gate, "angles", ())
            bound = [next(symbols) if isinstance(angle, Parameter) else angle for angle in angles]
            append(circuit, gate, bound, list(gate.qubits))
        circuit.measure(self.bit_order(self._read(basis)), outcome)
        return circuit

    def check_fit(self) -> None:
        """Qiskit never checks this, and a real device would fail only after its queue."""
        target = self.device.backend.target
        for circuit in self.circuits:
            for step in circuit.data:
                qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
                if not target.instruction_supported(step.name, qubits):
                    raise ServiceError(
                        f"{self.device.name} has no {step.name} on qubits {list(qubits)}. If an "
                        "interrupted experiment chose them, name a new journal to start afresh"
                    )

    def angles(self, inputs: Tensor, weights: Tensor) -> np.ndarray:
        """The values of `parameters`, for each of G·R rows."""
        return angle_values(self.driven, inputs.numpy(force=True), weights.numpy(force=True))

    def values(self, basis: Basis, bits: np.ndarray) -> np.ndarray:
        """A basis's outputs, from bits (rows, shots, m) with the highest classical bit first."""
        as_given: Sequence[int] = self.bit_order(self._read(basis))[::-1]
        return basis.values_of_bits(bits[..., list(map(as_given.index, self._read(basis)))])
