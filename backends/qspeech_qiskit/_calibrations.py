"""A Qiskit backend's description as a `Calibration`, and a `Calibration` as a `Target`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from qiskit.circuit import Measure, ParameterExpression
from qiskit.quantum_info import Kraus, Operator
from qiskit.transpiler import InstructionProperties, Target

from qspeech_core import GATES, BackendError, Calibration, compose_kraus

from ._gates import STANDARD

Readout = tuple[float, float]


def _usable_gates(target: Any) -> Iterator[tuple[str, tuple[int, ...] | None, Any]]:
    """The standard gates on one or two qubits that take any angles, with where they act."""
    for name in sorted(GATES.keys() & STANDARD.keys() & set(target.operation_names)):
        operation = target.operation_from_name(name)
        is_standard = isinstance(operation, STANDARD[name].base_class)
        if not is_standard or operation.num_qubits > 2:
            continue
        if all(isinstance(angle, ParameterExpression) for angle in operation.params):
            yield from ((name, qubits, properties) for qubits, properties in target[name].items())


def _value(properties: Any, name: str) -> Any:
    return getattr(properties, name, None) or None


def describe_target(target: Any) -> dict[str, Any]:
    """A target's qubits, couplings and gates, as the fields of a `Calibration`."""
    qubits = []
    for qubit, own in enumerate(target.qubit_properties or [None] * target.num_qubits):
        reading = target["measure"].get((qubit,)) if "measure" in target else None
        qubits.append(
            {"t1": _value(own, "t1"), "t2": _value(own, "t2")}
            | {"readout": (_value(reading, "error") or 0.0,) * 2}
            | {"readout_seconds": _value(reading, "duration") or 0.0}
        )
    gates = [
        {"name": name, "qubits": on, "error": _value(own, "error") or 0.0}
        | {"seconds": _value(own, "duration") or 0.0}
        for name, on, own in _usable_gates(target)
    ]
    return {"qubits": qubits, "gates": gates}


def _kraus(error: Any) -> np.ndarray:
    operators = Kraus(error.to_quantumchannel()).data
    return compose_kraus([np.array([Operator(each).reverse_qargs().data for each in operators])])


def _readout(model: Any, qubit: int) -> Readout:
    """An error on `measure` acts first, and then the misreading."""
    read = np.eye(2)
    before = model._local_quantum_errors.get("measure", {}).get((qubit,))
    if (before := before or model._default_quantum_errors.get("measure")) is not None:
        read = np.square(abs(_kraus(before))).sum(0).T
    if misread := model._local_readout_errors.get((qubit,), model._default_readout_error):
        read = read @ misread.probabilities
    return float(read[0, 1].clip(0, 1)), float(read[1, 0].clip(0, 1))


def with_noise_model(fields: dict[str, Any], model: Any) -> dict[str, Any]:
    """A target's description, with the errors of an Aer `NoiseModel` in place of its own.

    The model has no public way to list its errors as channels.
    """
    if any(len(qubits) > 1 for qubits in model._local_readout_errors):
        raise BackendError("a noise model's readout errors must each be on one qubit")
    everywhere = {name: _kraus(error) for name, error in model._default_quantum_errors.items()}
    gates = {
        (gate["name"], gate["qubits"]): gate | {"error": 0, "kraus": everywhere.get(gate["name"])}
        for gate in fields["gates"]
    }
    for name, errors in model._local_quantum_errors.items():
        for on, error in errors.items():
            if entry := gates.get((name, on), gates.get((name, None))):
                gates[name, on] = entry | {"qubits": on, "kraus": _kraus(error)}
    qubits = [
        own | {"t1": None, "t2": None, "readout": _readout(model, qubit)}
        for qubit, own in enumerate(fields["qubits"])
    ]
    return {"qubits": qubits, "gates": list(gates.values())}


def is_fully_connected(calibration: Calibration) -> bool:
    """Whether it runs each of its gates on any qubits, so that nothing needs routing."""
    general = {gate.name for gate in calibration.gates if gate.qubits is None}
    return calibration.couplings is None and general >= {gate.name for gate in calibration.gates}


def target_of(calibration: Calibration, qubits: Sequence[int]) -> Any:
    """A processor of these qubits alone, numbered from 0."""
    names = sorted({gate.name for gate in calibration.gates})
    if unknown := [name for name in names if name not in STANDARD]:
        raise BackendError(f"Qiskit cannot route for {calibration.name}: it has no {unknown[0]}")
    number, target = {q: place for place, q in enumerate(qubits)}, Target(num_qubits=len(qubits))
    if is_fully_connected(calibration):
        for operation in (*(STANDARD[name] for name in names), Measure()):
            if operation.num_qubits <= len(qubits):
                target.add_instruction(operation)
        return target
    places: dict[str, dict[tuple[int, ...], Any]] = {name: {} for name in names}
    for (name, on), gate in calibration.native.items():
        if all(qubit in number for qubit in on):
            own = InstructionProperties(gate.seconds, gate.total_error)
            places[name][tuple(number[qubit] for qubit in on)] = own
    for name in filter(places.get, names):
        target.add_instruction(STANDARD[name], places[name])
    errors = (sum(calibration.qubits[qubit].readout) / 2 for qubit in qubits)
    readings = {(place,): InstructionProperties(error=e) for place, e in enumerate(errors)}
    target.add_instruction(Measure(), readings)
    return target
