"""Cirq's operations as our gates."""

from collections.abc import Iterator, Mapping
from math import pi
from typing import Any

import cirq

from qspeech_core import (
    CircuitError,
    Gate,
    MatrixGate,
    angle_from_sympy,
    controlled,
    pauli_rotation,
)

# Each is our rotation by π times its exponent, up to a phase.
_POWERS = {
    **{cirq.XPowGate: "rx", cirq.YPowGate: "ry", cirq.ZPowGate: "rz"},
    **{cirq.XXPowGate: "rxx", cirq.YYPowGate: "ryy", cirq.ZZPowGate: "rzz"},
    **{cirq.CZPowGate: "cp", cirq.ISwapPowGate: "xy"},
}
_WITHOUT_PHASE = cirq.Rx | cirq.Ry | cirq.Rz
_WIDE = {cirq.CCX: "ccx", cirq.CCZ: "ccz", cirq.CSWAP: "cswap"}


class GateReader:
    def __init__(self, roles: Mapping[str, Any], qubits: list[Any]) -> None:
        self.roles, self.qubit = roles, {qubit: number for number, qubit in enumerate(qubits)}

    def gates(self, operations: list[Any]) -> Iterator[Gate]:
        for operation in operations:
            try:
                yield from self._gates(operation.untagged)
            except CircuitError as error:
                raise CircuitError(f"{operation} cannot be imported: {error}") from None

    def _angle(self, value: Any, unit: float = pi) -> Any:
        return angle_from_sympy(value, self.roles) * unit

    def _rotation(self, gate: Any, qubits: list[int]) -> Gate | None:
        if name := next((name for kind, name in _POWERS.items() if isinstance(gate, kind)), None):
            return Gate(name, qubits, self._angle(gate.exponent))
        if isinstance(gate, cirq.FSimGate):
            return Gate("fsim", qubits, [self._angle(gate.theta, 1), self._angle(gate.phi, 1)])
        if isinstance(gate, cirq.PhasedXPowGate):
            return Gate("r", qubits, [self._angle(gate.exponent), self._angle(gate.phase_exponent)])
        if isinstance(gate, cirq.PauliStringPhasorGate):
            word = "".join(map(str, gate.dense_pauli_string))
            angle = self._angle(gate.exponent_neg - gate.exponent_pos)
            return next(iter(pauli_rotation(qubits, word, angle)), None)
        return None

    def _gates(self, operation: Any) -> Iterator[Gate]:
        _check_unitary(operation)
        gate = operation.gate
        if strangers := [qubit for qubit in operation.qubits if qubit not in self.qubit]:
            raise CircuitError(f"it needs the extra qubit {strangers[0]}")
        qubits = [self.qubit[qubit] for qubit in operation.qubits]
        if not qubits or isinstance(gate, cirq.IdentityGate | cirq.WaitGate):
            return
        is_fixed = gate is not None and not cirq.is_parameterized(operation)
        is_narrow = is_fixed and len(qubits) <= 2
        by_matrix = Gate.from_matrix(qubits, cirq.unitary(gate)) if is_narrow else None
        if by_matrix and not isinstance(by_matrix, MatrixGate):
            yield by_matrix
        elif found := self._rotation(gate, qubits) or by_matrix:
            yield found
        elif name := next((name for known, name in _WIDE.items() if gate == known), None):
            yield Gate(name, qubits)
        elif isinstance(gate, cirq.MatrixGate):
            yield MatrixGate(qubits, cirq.unitary(gate))
        elif gates := self._controlled_rotation(gate, qubits):
            yield from gates
        elif (parts := cirq.decompose_once(operation, None)) is not None:
            for part in parts:
                yield from self._gates(part.untagged)
        elif is_fixed:
            yield MatrixGate(qubits, cirq.unitary(operation))
        else:
            raise CircuitError("Cirq has no decomposition for it")

    def _controlled_rotation(self, gate: Any, qubits: list[int]) -> list[Gate]:
        if not (
            isinstance(gate, cirq.ControlledGate) and isinstance(gate.sub_gate, _WITHOUT_PHASE)
        ):
            return []
        count = gate.num_controls()
        base = self._rotation(gate.sub_gate, qubits[count:])
        settings = (dict(zip(qubits, v, strict=False)) for v in gate.control_values.expand())
        return [part for values in settings if base for part in controlled(base, values)]


def _check_unitary(operation: Any) -> None:
    if cirq.is_measurement(operation) or isinstance(operation.gate, cirq.ResetChannel):
        raise CircuitError("it is a mid-circuit measurement or reset")
    if cirq.control_keys(operation):
        raise CircuitError("it is control flow on values")
    # A gate with symbols has no matrix yet. If we do not know it, its parts come here in turn.
    if not (cirq.is_parameterized(operation) or cirq.has_unitary(operation)):
        raise CircuitError(
            "it is not unitary. Noise of the source's own would be dropped; remove it, and give "
            "the backend noise="
        )
