"""A traced PennyLane tape as a circuit of ours."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pennylane as qp

from qspeech_core import (
    Amplitudes,
    CircuitError,
    Expression,
    Gate,
    MatrixGate,
    Measurement,
    controlled,
    pauli_rotation,
    pauli_sum,
)

from ._traced_operations import Unknown
from ._tracing import Tracer

_NAMES = {
    **{getattr(qp, n.upper()): n for n in ("rx", "ry", "rz", "crx", "cry", "crz")},
    **{getattr(qp, f"Ising{axes}"): f"r{axes.lower()}" for axes in ("XX", "YY", "ZZ")},
    **{qp.PhaseShift: "p", qp.U1: "p", qp.ControlledPhaseShift: "cp", qp.IsingXY: "xy"},
    **{qp.Rot: "rot", qp.CRot: "crot", qp.U3: "u"},
    **{qp.Toffoli: "ccx", qp.CCZ: "ccz", qp.CSWAP: "cswap"},
    **{qp.SingleExcitation: "single_excitation", qp.DoubleExcitation: "double_excitation"},
}
_WITHOUT_EFFECT = (qp.Barrier, qp.WireCut, qp.Identity, qp.GlobalPhase)
_MAX_MATRIX_WIRES = 8
"""For an observable that is only known by its matrix, which may have 4ⁿ Pauli terms."""


class TapeReader:
    """Reads operations and measurements while the tracer that saw them made is still active.

    Attributes:
        loads_as_given: Whether the tape loads amplitudes without normalising them.
    """

    def __init__(self, tracer: Tracer, wires: list[Any]) -> None:
        self.tracer, self.qubit = tracer, {wire: qubit for qubit, wire in enumerate(wires)}
        self.touched: set[int] = set()
        self.loads_as_given = False

    def gates(self, operations: list[Any]) -> Iterator[Gate]:
        for operation in operations:
            try:
                for gate in self._gates(operation):
                    self.touched.update(gate.qubits)
                    yield gate
            except CircuitError as error:
                raise CircuitError(f"{operation.name} cannot be imported: {error}") from None

    def _qubits(self, wires: Any) -> list[int]:
        if strangers := [wire for wire in wires if wire not in self.qubit]:
            raise CircuitError(f"the device has no wire {strangers[0]!r}")
        return [self.qubit[wire] for wire in wires]

    def _is_driven(self, operator: Any) -> bool:
        return any(map(self.tracer.is_driven, operator.data))

    def _values(self, parameter: Any, count: int) -> list[Any]:
        values = self.tracer.angles(parameter).ravel().tolist()
        if len(values) != count:
            raise CircuitError("it is broadcast over something other than the rows")
        for value in values:
            if isinstance(value, Unknown):
                raise CircuitError(f"its parameter comes from {value.cause}, which no angle can")
        return [v.real if isinstance(v, complex) and not v.imag else v for v in values]

    def _angles(self, operation: Any) -> list[Any]:
        return [self._values(parameter, 1)[0] for parameter in operation.data]

    def _gates(self, operation: Any) -> Iterator[Gate]:
        _check_unitary(operation)
        kind, qubits = type(operation), self._qubits(operation.wires)
        if isinstance(operation, _WITHOUT_EFFECT):
            return
        if (gate := self._named(operation)) is not None:
            yield gate
        elif isinstance(operation, qp.StatePrep) and self._is_loadable(operation):
            yield self._amplitudes(operation)
        elif isinstance(operation, qp.BasisState) and self._is_driven(operation):
            raise CircuitError("it needs its inputs as bits, which is control flow on values")
        elif not self._is_driven(operation) and _is_best_as_matrix(operation):
            yield Gate.from_matrix(qubits, qp.math.toarray(operation.matrix()))
        elif kind is qp.ops.Evolution:
            yield from self._generated(operation)
        elif gates := self._controlled_rotation(operation):
            yield from gates
        elif operation.has_decomposition:
            for part in operation.decomposition():
                yield from self._gates(part)
        elif not self._is_driven(operation) and operation.has_matrix:
            yield MatrixGate(qubits, qp.math.toarray(operation.matrix()))
        elif operation.has_generator:
            yield from self._generated(operation)
        else:
            raise CircuitError(f"{operation.name} has no decomposition into gates")

    def _named(self, operation: Any) -> Gate | None:
        kind, qubits = type(operation), self._qubits(operation.wires)
        if kind in _NAMES:
            return Gate(_NAMES[kind], qubits, self._angles(operation))
        if kind is qp.U2:
            return Gate("u", qubits, [np.pi / 2, *self._angles(operation)])
        if kind in (qp.PauliRot, qp.MultiRZ):
            word = operation.hyperparameters.get("pauli_word", "Z" * len(qubits))
            return next(iter(pauli_rotation(qubits, word, *self._angles(operation))), None)
        return None

    def _controlled_rotation(self, operation: Any) -> list[Gate]:
        base = self._named(operation.base) if isinstance(operation, qp.ops.Controlled) else None
        if base is None or not base.symbols:
            return []
        controls = self._qubits(operation.control_wires)
        return controlled(base, dict(zip(controls, operation.control_values, strict=True)))

    def _is_loadable(self, operation: Any) -> bool:
        is_real = (
            self._is_driven(operation) or not np.imag(qp.math.toarray(operation.data[0])).any()
        )
        return is_real and self.touched.isdisjoint(self._qubits(operation.wires))

    def _amplitudes(self, operation: Any) -> Gate:
        values = self._values(operation.data[0], 2 ** len(operation.wires))
        numerators = _over_common_divisor(values)
        self.loads_as_given |= numerators is None and self._is_driven(operation)
        return Amplitudes(self._qubits(operation.wires), numerators or values)

    def _generated(self, operation: Any) -> Iterator[Gate]:
        """exp(i·time·generator), as a rotation about each of the generator's Pauli words."""
        (time,), generator = self._values(operation.data[0], 1), operation.generator()
        words = generator.pauli_rep or qp.pauli_decompose(
            qp.math.toarray(qp.matrix(generator)), pauli=True, wire_order=generator.wires
        )
        if not all(a.commutes_with(b) for a, b in combinations(words, 2)):
            raise CircuitError("its terms do not commute; choose a product formula, TrotterProduct")
        for word, coefficient in words.items():
            angle = -2 * self._values(coefficient, 1)[0] * time
            yield from pauli_rotation(self._qubits(word), "".join(word.values()), angle)

    def measurement(self, processes: list[Any]) -> Measurement:
        first = processes[0]
        if len(processes) == 1 and _is_probabilities(first):
            return Measurement.probabilities(self._qubits(first.wires) or None)
        return Measurement([each for process in processes for each in self._observables(process)])

    def _observables(self, process: Any) -> list[dict[str, float]]:
        qubits, observable = self._qubits(process.wires or self.qubit), process.obs
        if _is_probabilities(process):
            _check_matrix_width(process, qubits)
            return [_terms(qubits, pauli_sum(np.diag(row))) for row in np.eye(2 ** len(qubits))]
        if not isinstance(process, qp.measurements.ExpectationMP) or observable is None:
            raise CircuitError(
                f"the measurement {process} cannot be imported; measure qp.expval of an "
                "observable, or qp.probs of wires"
            )
        if self._is_driven(observable):
            raise CircuitError(
                f"the observable {observable.name} cannot be imported, since its coefficients "
                "depend on inputs or weights; weigh the outputs in torch instead"
            )
        if (words := observable.pauli_rep) is None:
            _check_matrix_width(process, qubits)
            return [_terms(qubits, pauli_sum(qp.math.toarray(observable.matrix())))]
        sums = (
            _terms(self._qubits(word), {"".join(word.values()): complex(weight).real})
            for word, weight in words.items()
        )
        return [{name: weight for terms in sums for name, weight in terms.items()}]


def _check_unitary(operation: Any) -> None:
    if isinstance(operation, qp.operation.Channel):
        raise CircuitError(
            f"{operation.name} is noise of the source's own, which would be dropped; "
            "remove it, and give the backend noise="
        )
    if isinstance(operation, qp.ops.MidMeasure | qp.ops.Conditional):
        raise CircuitError("it is a mid-circuit measurement (qp.measure), or depends on one")


def _is_best_as_matrix(operation: Any) -> bool:
    is_narrow = len(operation.wires) <= 2
    return operation.has_matrix and (is_narrow or type(operation) is qp.QubitUnitary)


def _is_probabilities(process: Any) -> bool:
    is_of_wires = process.obs is None and process.mv is None
    return isinstance(process, qp.measurements.ProbabilityMP) and is_of_wires


def _check_matrix_width(process: Any, qubits: list[int]) -> None:
    if len(qubits) > _MAX_MATRIX_WIRES:
        raise CircuitError(
            f"the measurement {process} would become a sum of Pauli strings, which is limited to "
            f"{_MAX_MATRIX_WIRES} wires"
        )


def _terms(qubits: list[int], words: dict[str, float]) -> dict[str, float]:
    return {
        " ".join(f"{p}{q}" for p, q in zip(word, qubits, strict=True) if p != "I") or "I": weight
        for word, weight in words.items()
    }


def _over_common_divisor(values: list[Any]) -> list[Any] | None:
    """The numerators, if the values share a divisor, which `Amplitudes` would cancel anyway."""
    quotients = [value for value in values if value != 0]
    if not all(
        isinstance(v, Expression) and v.function == "divide" and not v.offset for v in quotients
    ):
        return None
    if len({quotient.operands[1] for quotient in quotients}) != 1:
        return None
    return [value if value == 0 else value.operands[0] * value.scale for value in values]
