"""Our operations as Cirq's gates."""

from math import pi
from typing import Any

import cirq

from qspeech_core import Channel, Operation, Unitary

_FIXED = {
    "h": cirq.H,
    "x": cirq.X,
    "y": cirq.Y,
    "z": cirq.Z,
    "s": cirq.S,
    "sdg": cirq.S**-1,
    "t": cirq.T,
    "tdg": cirq.T**-1,
    "sx": cirq.X**0.5,
    "sxdg": cirq.X**-0.5,
    "cx": cirq.CNOT,
    "cz": cirq.CZ,
    "swap": cirq.SWAP,
    "sqrt_iswap": cirq.SQRT_ISWAP,
    "sqrt_iswap_dg": cirq.SQRT_ISWAP_INV,
}
_POWERS = {
    "x": cirq.XPowGate,
    "y": cirq.YPowGate,
    "z": cirq.ZPowGate,
    "xx": cirq.XXPowGate,
    "yy": cirq.YYPowGate,
    "zz": cirq.ZZPowGate,
}


def half_turns(angle: Any) -> Any:
    """A fixed angle in Cirq's unit. Symbols already stand for half turns, which spares sympy."""
    return angle / pi if isinstance(angle, float) else angle


def cirq_gate(operation: Operation, angle: Any) -> Any:
    if isinstance(operation, Channel):
        return cirq.KrausChannel(list(operation.kraus))
    if operation.name in _FIXED:
        return _FIXED[operation.name]
    if isinstance(operation, Unitary):
        return cirq.MatrixGate(operation.matrix)
    axes = operation.name.removeprefix("c").removeprefix("r")
    rotation = _POWERS[axes](exponent=half_turns(angle), global_shift=-0.5)
    return cirq.ControlledGate(rotation) if operation.name.startswith("c") else rotation


def google_gate(operation: Operation, angle: Any) -> Any:
    """A routed gate in the form that Google's processors run and their noise models know."""
    name = getattr(operation, "name", "")
    if name in ("rx", "ry"):
        axis = 0.5 * (name == "ry")
        return cirq.PhasedXZGate(
            x_exponent=half_turns(angle), z_exponent=0, axis_phase_exponent=axis
        )
    if name == "rz":
        return cirq.ZPowGate(exponent=half_turns(angle))
    if len(operation.qubits) == 1 and not isinstance(operation, Channel):
        return cirq.PhasedXZGate.from_matrix(operation.matrix)
    return cirq_gate(operation, angle)
