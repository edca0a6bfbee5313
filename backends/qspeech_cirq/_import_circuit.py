"""The importer of Cirq's circuits."""

import re
from collections.abc import Iterable
from typing import Any

import cirq
import numpy as np

from qspeech_core import CircuitError, Imported, Measurement, assign_roles

from ._import_gates import GateReader


def import_cirq(
    source: Any,
    inputs: Iterable[Any] | None = None,
    weights: Iterable[Any] | None = None,
    observables: Any = None,
) -> Imported:
    """A `cirq.Circuit`. Its qubits are numbered in Cirq's order.

    Args:
        source: The circuit.
        inputs: The symbols that are inputs, in order. By default, those that are not weights,
            sorted by name with "x2" before "x10".
        weights: Likewise.
        observables: Pauli strings or sums whose expectation values are the outputs, in place of
            any final measurements. Without them the outputs are the probabilities of the measured
            qubits, or if nothing is measured, ⟨Z⟩ of each qubit.
    """
    if not isinstance(source, cirq.AbstractCircuit):
        raise CircuitError(f"Cirq's {type(source).__name__} is no Circuit")
    roles = assign_roles(sorted(cirq.parameter_names(source), key=_natural), inputs, weights)
    operations, measured = _without_final_measurements(source)
    sums = _sums(observables)
    qubits = sorted(source.all_qubits().union(*(each.qubits for each in sums)))
    if qudits := [qubit for qubit in qubits if qubit.dimension != 2]:
        raise CircuitError(f"{qudits[0]} cannot be imported: it is no qubit")
    reader = GateReader(roles, qubits)
    gates = list(reader.gates(operations))
    if not (sums or measured):
        sums = _sums([cirq.Z(qubit) for qubit in qubits])
    read = [reader.qubit[qubit] for qubit in measured]
    terms = [_terms(each, reader.qubit) for each in sums]
    measurement = Measurement(terms) if terms else Measurement.probabilities(read)

    def outputs(named: dict[str, float]) -> Any:
        bound = cirq.resolve_parameters(cirq.Circuit(operations), named)
        state = bound.final_state_vector(qubit_order=qubits, dtype=np.complex128)
        if sums:
            return [each.expectation_from_state_vector(state, reader.qubit).real for each in sums]
        by_qubit = np.abs(state.reshape([2] * len(qubits))) ** 2
        return np.moveaxis(by_qubit, read, range(len(read))).reshape(2 ** len(read), -1).sum(1)

    return Imported.row_by_row(len(qubits), gates, measurement, roles, outputs)


def _natural(name: str) -> list[Any]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]


def _without_final_measurements(circuit: Any) -> tuple[list[Any], list[Any]]:
    """The other operations, and the measured qubits in order."""
    kept, measured, used_later = [], list[Any](), set[Any]()
    for operation in reversed(list(circuit.all_operations())):
        gate = operation.gate
        if isinstance(gate, cirq.MeasurementGate) and used_later.isdisjoint(operation.qubits):
            if any(gate.invert_mask) or gate.confusion_map:
                raise CircuitError(f"{operation} cannot be imported: it changes the bits it reads")
            measured[:0] = operation.qubits
        else:
            kept.append(operation)
        used_later.update(operation.qubits)
    return kept[::-1], measured


def _sums(observables: Any) -> list[Any]:
    if observables is None:
        return []
    listed = observables if isinstance(observables, list | tuple) else [observables]
    if not listed or not all(isinstance(each, cirq.PauliSum | cirq.PauliString) for each in listed):
        raise CircuitError(f"observables are Cirq's Pauli strings or sums, got {observables!r}")
    return list(map(cirq.PauliSum.wrap, listed))


def _terms(observable: Any, number: dict[Any, int]) -> dict[str, float]:
    if any(
        cirq.is_parameterized(term) or abs(term.coefficient.imag) > 1e-10 for term in observable
    ):
        raise CircuitError(f"the observable {observable} must have real, fixed coefficients")
    return {
        " ".join(f"{pauli}{number[qubit]}" for qubit, pauli in term.items())
        or "I": term.coefficient.real
        for term in observable
    }
