"""The importer of Qiskit's circuits."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit.transpiler.passes import UnrollForLoops

from qspeech_core import CircuitError, Imported, Measurement, assign_roles

from ._import_gates import GateReader, as_pauli_sum


def import_qiskit(
    source: Any,
    inputs: Iterable[Any] | None = None,
    weights: Iterable[Any] | None = None,
    observables: Any = None,
) -> Imported:
    """A `QuantumCircuit`.

    Args:
        source: The circuit.
        inputs: The parameters that are inputs, in order. By default, those that are not weights.
        weights: Likewise.
        observables: Operators whose expectation values are the outputs, in place of any final
            measurements. Without them the outputs are the probabilities of the measured bits, in
            Qiskit's order, or if nothing is measured, ⟨Z⟩ of each qubit.
    """
    if not isinstance(source, QuantumCircuit):
        raise CircuitError(f"Qiskit's {type(source).__name__} is no QuantumCircuit")
    names = [parameter.name for parameter in source.parameters]
    return imported(source, assign_roles(names, inputs, weights), observables)


def imported(source: Any, roles: dict[str, Any], observables: Any) -> Imported:
    unitary, measured = _without_final_measurements(
        UnrollForLoops()(source) if source.has_control_flow_op() else source
    )
    n_qubits = unitary.num_qubits
    gates = list(GateReader(roles).gates(unitary, list(range(n_qubits))))
    if observables is None and measured:
        operators, measurement = [], Measurement.probabilities(measured[::-1])
    else:
        operators = _operators(observables, n_qubits)
        measurement = Measurement(map(_terms, operators))

    def outputs(named: dict[str, float]) -> Any:
        state = Statevector(
            unitary.assign_parameters({p: named[p.name] for p in unitary.parameters})
        )
        if not operators:
            return state.probabilities(measured)
        return [state.expectation_value(operator).real for operator in operators]

    return Imported.row_by_row(n_qubits, gates, measurement, roles, outputs)


def _without_final_measurements(circuit: Any) -> tuple[Any, list[int]]:
    """The rest of a circuit, and the measured qubits in the order of their classical bits."""
    kept, by_bit, used_later = [], dict[int, int](), set[Any]()
    for instruction in reversed(circuit.data):
        bits = (*instruction.qubits, *instruction.clbits)
        if instruction.name == "measure" and used_later.isdisjoint(bits):
            qubit, bit = (circuit.find_bit(each).index for each in bits)
            by_bit[bit] = qubit
        else:
            kept.append(instruction)
        if instruction.name != "barrier":
            used_later.update(bits)
    rest = circuit.copy_empty_like()
    for instruction in reversed(kept):
        rest.append(instruction, copy=False)
    return rest, [by_bit[bit] for bit in sorted(by_bit)]


def _operators(observables: Any, n_qubits: int) -> list[Any]:
    if observables is None:
        return [SparsePauliOp.from_sparse_list([("Z", [q], 1)], n_qubits) for q in range(n_qubits)]
    operators = []
    for observable in observables if isinstance(observables, list | tuple) else [observables]:
        try:
            operator = as_pauli_sum(observable)
        except (QiskitError, TypeError, ValueError):
            raise CircuitError(
                f'an observable is a SparsePauliOp or a label such as "IZ", got {observable!r}'
            ) from None
        if operator.parameters:
            raise CircuitError(f"the observable {observable!r} has parameters of its own")
        if operator.num_qubits != n_qubits:
            raise CircuitError(
                f"an observable acts on {operator.num_qubits} qubits; the circuit has {n_qubits}"
            )
        operators.append(operator.simplify(atol=0, rtol=0))
    return operators


def _terms(operator: Any) -> dict[str, float]:
    if np.abs(operator.coeffs.imag).max() > 1e-10:
        raise CircuitError(f"the observable {operator} is not Hermitian")
    return {
        " ".join(map("{}{}".format, word, qubits)) or "I": float(weight.real)
        for word, qubits, weight in operator.to_sparse_list()
    }
