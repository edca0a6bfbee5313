"""Qiskit's instructions as our gates."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from math import pi
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ControlFlowOp, ControlledGate, Parameter, ParameterExpression
from qiskit.circuit.library import PauliEvolutionGate, UnitaryGate, get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import SparsePauliOp

from qspeech_core import (
    BASIC_GATES,
    GATES,
    Amplitudes,
    CircuitError,
    Gate,
    angle_from_sympy,
    controlled,
    pauli_rotation,
)

_STANDARD = get_standard_gate_name_mapping()
# Another name for one of our gates, with the angles that come before and after its own.
_ALIASES: dict[str, tuple[str, list[float], list[float]]] = {
    "u1": ("p", [], []),
    "u2": ("u", [pi / 2], []),
    "u3": ("u", [], []),
    "cu1": ("cp", [], []),
    "cu3": ("cu", [], [0.0]),
    "rzx": ("rzx", [], []),
}
_WITHOUT_EFFECT = ("barrier", "delay", "global_phase")
_NOISE = ("kraus", "quantum_channel", "qerror_loc", "roerror", "superop")


class GateReader:
    def __init__(self, roles: Mapping[str, Any]) -> None:
        self.roles = roles
        self.touched: set[int] = set()

    def gates(self, circuit: Any, qubits: list[int]) -> Iterator[Gate]:
        """The gates of a circuit whose qubits are these of ours."""
        for instruction in circuit.data:
            operation = instruction.operation
            own = [qubits[circuit.find_bit(qubit).index] for qubit in instruction.qubits]
            try:
                for gate in self._gates(operation, own):
                    self.touched.update(gate.qubits)
                    yield gate
            except CircuitError as error:
                raise CircuitError(f"{operation.name} cannot be imported: {error}") from None

    def _angle(self, value: Any) -> Any:
        if isinstance(value, Parameter):
            return self.roles[value.name]
        is_symbolic = isinstance(value, ParameterExpression) and value.parameters
        return angle_from_sympy(value.sympify() if is_symbolic else value, self.roles)

    def _named(self, operation: Any, qubits: list[int]) -> Gate | None:
        # A gate of the user's own may have a standard gate's name.
        standard = _STANDARD.get(operation.name)
        if standard is None or getattr(operation, "base_class", None) is not standard.base_class:
            return None
        name, before, after = _ALIASES.get(operation.name, (operation.name, [], []))
        if name not in GATES and operation.name not in _ALIASES:
            return None
        return Gate(name, qubits, [*before, *map(self._angle, operation.params), *after])

    def _gates(self, operation: Any, qubits: list[int]) -> Iterator[Gate]:
        name = operation.name
        if name in _WITHOUT_EFFECT or (name == "reset" and self.touched.isdisjoint(qubits)):
            return
        _check_unitary(operation)
        if gate := self._named(operation, qubits):
            yield gate
        elif isinstance(operation, UnitaryGate):
            yield Gate.from_matrix(qubits[::-1], operation.to_matrix())
        elif name == "ParameterizedInitialize":
            yield Amplitudes(qubits[::-1], map(self._angle, operation.params))
        elif isinstance(operation, PauliEvolutionGate):
            yield from self._evolution(operation, qubits)
        elif gates := self._controlled_rotation(operation, qubits):
            yield from gates
        else:
            yield from self.gates(_definition(operation), qubits)

    def _controlled_rotation(self, operation: Any, qubits: list[int]) -> list[Gate]:
        # A cu gate has a phase beside the angles of its base.
        if (
            not isinstance(operation, ControlledGate)
            or operation.params != operation.base_gate.params
        ):
            return []
        count = operation.num_ctrl_qubits
        base = self._named(operation.base_gate, qubits[count:])
        values = {qubits[bit]: operation.ctrl_state >> bit & 1 for bit in range(count)}
        return controlled(base, values) if base and base.symbols else []

    def _evolution(self, operation: Any, qubits: list[int]) -> Iterator[Gate]:
        parts = operation.operator if isinstance(operation.operator, list) else [operation.operator]
        terms = SparsePauliOp.sum([as_pauli_sum(part) for part in parts])
        if not all(a.commutes(b) for a, b in combinations(terms.paulis, 2)):
            raise CircuitError(
                "its terms do not commute, so no gates equal it; call decompose() on the circuit "
                "to use its product formula"
            )
        time = self._angle(operation.time)
        for word, places, weight in terms.to_sparse_list():
            own = [qubits[place] for place in places]
            yield from pauli_rotation(own, word, 2 * float(np.real(weight)) * time)


def as_pauli_sum(observable: Any) -> Any:
    kind = type(observable).__name__
    if kind == "SparseObservable":
        return SparsePauliOp.from_sparse_observable(observable)
    return (
        SparsePauliOp.from_operator(observable) if kind == "Operator" else SparsePauliOp(observable)
    )


def _check_unitary(operation: Any) -> None:
    if operation.name in ("measure", "reset"):
        raise CircuitError(f"it is a mid-circuit {operation.name}")
    if isinstance(operation, ControlFlowOp):
        raise CircuitError("it is control flow on values")
    if operation.name in _NOISE:
        raise CircuitError(
            "it is noise of the source's own, which would be dropped; remove it, and give the "
            "backend noise="
        )


def _definition(operation: Any) -> Any:
    try:
        if (definition := getattr(operation, "definition", None)) is not None:
            return definition
        alone = QuantumCircuit(operation.num_qubits)
        alone.append(operation, alone.qubits)
        basis = [*BASIC_GATES, "u", "p", "ccx"]
        return transpile(
            alone, basis_gates=basis, optimization_level=0, qubits_initially_zero=False
        )
    except (QiskitError, TypeError) as error:
        raise CircuitError(f"Qiskit has no decomposition for it ({error})") from None
