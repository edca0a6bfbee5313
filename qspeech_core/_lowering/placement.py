"""A circuit's route on a device, kept so that a later calibration cannot move it."""

from typing import Any

from .._ir.circuit import Circuit
from .._ir.gate_json import gate_from_json, gate_to_json, matrix_from_json, matrix_to_json
from .._ir.gates import Gate
from .._ir.operations import Unitary
from .device import Device, Route, Standing


def route_to_json(device: Device, circuit: Circuit) -> dict[str, Any]:
    gates, ends = device.route(circuit)
    return {"gates": list(map(_to_json, gates)), "ends": list(map(int, ends))}


class Placed(Standing):
    """`device`, with the route that `route_to_json` gave."""

    def __init__(self, device: Device, route: dict[str, Any]) -> None:
        super().__init__(device)
        self.gates, self.ends = list(map(_from_json, route["gates"])), route["ends"]

    def route(self, circuit: Circuit) -> Route:
        return self.gates, self.ends


def _to_json(gate: Gate | Unitary) -> Any:
    if isinstance(gate, Gate):
        return gate_to_json(gate)
    matrix = matrix_to_json(gate.matrix)
    return {"name": gate.name, "qubits": list(map(int, gate.qubits)), "matrix": matrix}


def _from_json(data: Any) -> Gate | Unitary:
    if isinstance(data, list):
        return gate_from_json(data)
    return Unitary(data["name"], tuple(data["qubits"]), matrix_from_json(data["matrix"]))
