"""Gates as the lists that JSON holds: a name, the qubits, and the angle, angles or matrix."""

from typing import Any

import numpy as np

from .angles import Angle, Expression, Input, Parameter, Weight
from .gates import Amplitudes, Gate, MatrixGate

_KINDS = {kind.__name__: kind for kind in (Input, Weight)}


def _angle_to_json(angle: Angle) -> Any:
    if isinstance(angle, Parameter):
        return [type(angle).__name__, angle.index, angle.scale, angle.offset]
    if isinstance(angle, Expression):
        operands = list(map(_angle_to_json, angle.operands))
        return [angle.function, operands, angle.scale, angle.offset]
    return angle


def _angle_from_json(data: Any) -> Any:
    if not isinstance(data, list):
        return data
    if not isinstance(data[0], str):
        return list(map(_angle_from_json, data))
    kind, content, *affine = data
    if kind in _KINDS:
        return _KINDS[kind](content, *affine)
    return Expression(kind, map(_angle_from_json, content), *affine)


def matrix_to_json(matrix: np.ndarray) -> list[Any]:
    return [matrix.real.tolist(), matrix.imag.tolist()]


def matrix_from_json(data: list[Any]) -> np.ndarray:
    real, imaginary = np.array(data)
    return real + 1j * imaginary


def gate_to_json(gate: Gate) -> list[object]:
    if isinstance(gate, MatrixGate):
        return [gate.name, gate.qubits, matrix_to_json(gate.matrix)]
    if len(gate.angles) > 1:
        return [gate.name, gate.qubits, list(map(_angle_to_json, gate.angles))]
    return [gate.name, gate.qubits, _angle_to_json(gate.angle)]


def gate_from_json(data: list[Any]) -> Gate:
    name, qubits, content = data
    if name == "unitary":
        return MatrixGate(qubits, matrix_from_json(content))
    angle = _angle_from_json(content)
    return Amplitudes(qubits, angle) if name == "amplitudes" else Gate(name, qubits, angle)
