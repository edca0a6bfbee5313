"""Gates as the lists that JSON holds."""

from typing import Any

from .angles import Input, Parameter, Weight
from .gates import Gate

_KINDS = {kind.__name__: kind for kind in (Input, Weight)}


def gate_to_json(gate: Gate) -> list[object]:
    angle = gate.angle
    if isinstance(angle, Parameter):
        return [gate.name, gate.qubits, [type(angle).__name__, *vars(angle).values()]]
    return [gate.name, gate.qubits, angle]


def gate_from_json(data: list[Any]) -> Gate:
    name, qubits, angle = data
    return Gate(name, qubits, _KINDS[angle[0]](*angle[1:]) if isinstance(angle, list) else angle)
