"""The gates, one entry each. Matrices are Qiskit's where it has the gate, with controls first."""

import re
from collections.abc import Sequence
from functools import cache
from math import pi

import numpy as np

from .._errors import CircuitError
from .gate_spec import GateSpec, Part
from .paulis import PAULIS, pauli_sum

_H = (PAULIS["X"] + PAULIS["Z"]) / np.sqrt(2)
_SX = np.array([[1 + 1j, 1 - 1j], [1 - 1j, 1 + 1j]]) / 2
_SWAP = np.eye(4)[[0, 2, 1, 3]]


def _fixed(matrix: object, *parts: Part) -> GateSpec:
    return GateSpec(np.array(matrix, dtype=complex), parts=(lambda: parts) if parts else None)


def _controlled(matrix: np.ndarray, controls: int = 1) -> np.ndarray:
    whole = np.eye(len(matrix) << controls, dtype=complex)
    whole[-len(matrix) :, -len(matrix) :] = matrix
    return whole


def _between(pauli: str, first: int, second: int, n_qubits: int) -> np.ndarray:
    """A Pauli matrix on two basis states, and zero on the others."""
    matrix = np.zeros((2**n_qubits, 2**n_qubits), dtype=complex)
    matrix[np.ix_([first, second], [first, second])] = PAULIS[pauli]
    return matrix


def _generated(generator: np.ndarray) -> GateSpec:
    """exp(−iθG/2), for a generator G whose Pauli words commute."""
    return GateSpec(rotations=tuple(pauli_sum(generator).items()))


def _on(*steps: tuple[object, ...], qubits: Sequence[int] = (0,)) -> list[Part]:
    return [(name, qubits, *angle) for name, *angle in steps]


def _inside_h(part: Part) -> tuple[Part, ...]:
    target = part[1][-1:]
    return ("h", target), part, ("h", target)


_XY = _generated(-_between("X", 1, 2, 2))

BASIC_GATES: dict[str, GateSpec] = {
    "h": _fixed(_H),
    **{axis.lower(): _fixed(PAULIS[axis]) for axis in "XYZ"},
    "s": _fixed(np.diag([1, 1j])),
    "sdg": _fixed(np.diag([1, -1j])),
    "t": _fixed(np.diag([1, np.exp(0.25j * np.pi)])),
    "tdg": _fixed(np.diag([1, np.exp(-0.25j * np.pi)])),
    "sx": _fixed(_SX),
    "sxdg": _fixed(_SX.conj()),
    "cx": _fixed(_controlled(PAULIS["X"])),
    "cz": _fixed(_controlled(PAULIS["Z"]), *_inside_h(("cx", [0, 1]))),
    "swap": _fixed(_SWAP, ("cx", [0, 1]), ("cx", [1, 0]), ("cx", [0, 1])),
    **{f"r{a.lower()}": GateSpec(rotations=((a, 1.0),)) for a in "XYZ"},
    **{f"cr{a.lower()}": GateSpec(rotations=((f"I{a}", 0.5), (f"Z{a}", -0.5))) for a in "XYZ"},
    **{f"r{2 * a.lower()}": GateSpec(rotations=((2 * a, 1.0),)) for a in "XYZ"},
}
"""The gates that every backend and device knows. The core writes the others in terms of them."""

GATES: dict[str, GateSpec] = BASIC_GATES | {
    "id": _fixed(np.eye(2)),
    "cy": _fixed(_controlled(PAULIS["Y"]), ("sdg", [1]), ("cx", [0, 1]), ("s", [1])),
    "ch": _fixed(_controlled(_H), ("ry", [1], pi / 4), ("cx", [0, 1]), ("ry", [1], -pi / 4)),
    "cs": _fixed(np.diag([1, 1, 1, 1j]), ("cp", [0, 1], pi / 2)),
    "csdg": _fixed(np.diag([1, 1, 1, -1j]), ("cp", [0, 1], -pi / 2)),
    "csx": _fixed(_controlled(_SX), *_inside_h(("cs", [0, 1]))),
    "dcx": _fixed(np.eye(4)[[0, 2, 3, 1]], ("cx", [0, 1]), ("cx", [1, 0])),
    "ecr": _fixed(
        (np.kron(PAULIS["X"], PAULIS["I"]) - np.kron(PAULIS["Y"], PAULIS["X"])) / np.sqrt(2),
        *(("s", [0]), ("sx", [1]), ("cx", [0, 1]), ("x", [0])),
    ),
    "iswap": _fixed(
        _SWAP * [1, 1j, 1j, 1], ("s", [0]), ("s", [1]), ("h", [0]), ("dcx", [0, 1]), ("h", [1])
    ),
    "sqrt_iswap": _fixed(_XY.matrix(pi / 2), ("xy", [0, 1], pi / 2)),
    "ccx": _fixed(_controlled(PAULIS["X"], 2), *_inside_h(("ccz", [0, 1, 2]))),
    "ccz": _fixed(
        _controlled(PAULIS["Z"], 2),
        *(("cx", [1, 2]), ("tdg", [2]), ("cx", [0, 2]), ("t", [2]), ("cx", [1, 2]), ("tdg", [2])),
        *(("cx", [0, 2]), ("t", [1]), ("t", [2]), ("cx", [0, 1]), ("t", [0]), ("tdg", [1])),
        ("cx", [0, 1]),
    ),
    "cswap": _fixed(_controlled(_SWAP), ("cx", [2, 1]), ("ccx", [0, 1, 2]), ("cx", [2, 1])),
    "p": _generated(np.diag([0, -2])),
    "cp": _generated(np.diag([0, 0, 0, -2])),
    "xy": _XY,
    "single_excitation": _generated(_between("Y", 0b01, 0b10, 2)),
    "double_excitation": _generated(_between("Y", 0b0011, 0b1100, 4)),
    "r": GateSpec(
        parts=lambda theta, phi: _on(("rz", -phi), ("rx", theta), ("rz", phi)),
        undo=lambda theta, phi: (-theta, phi),
    ),
    "u": GateSpec(
        parts=lambda theta, phi, lam: _on(("p", lam), ("ry", theta), ("p", phi)),
        undo=lambda theta, phi, lam: (-theta, -lam, -phi),
    ),
    "cu": GateSpec(
        parts=lambda theta, phi, lam, gamma: [
            *_on(("cp", lam), ("cry", theta), ("cp", phi), qubits=[0, 1]),
            ("p", [0], gamma),
        ],
        undo=lambda theta, phi, lam, gamma: (-theta, -lam, -phi, -gamma),
    ),
    "rot": GateSpec(
        parts=lambda phi, theta, omega: _on(("rz", phi), ("ry", theta), ("rz", omega)),
        undo=lambda phi, theta, omega: (-omega, -theta, -phi),
    ),
    "crot": GateSpec(
        parts=lambda phi, theta, omega: _on(
            ("crz", phi), ("cry", theta), ("crz", omega), qubits=[0, 1]
        ),
        undo=lambda phi, theta, omega: (-omega, -theta, -phi),
    ),
    "fsim": GateSpec(
        parts=lambda theta, phi: _on(("xy", -2 * theta), ("cp", -phi), qubits=[0, 1]),
        undo=lambda theta, phi: (-theta, -phi),
    ),
    "xx_plus_yy": GateSpec(
        parts=lambda theta, beta: [("rz", [0], beta), ("xy", [0, 1], -theta), ("rz", [0], -beta)],
        undo=lambda theta, beta: (-theta, beta),
    ),
    "xx_minus_yy": GateSpec(
        parts=lambda theta, beta: [("x", [1]), ("xx_plus_yy", [0, 1], (theta, -beta)), ("x", [1])],
        undo=lambda theta, beta: (-theta, beta),
    ),
}
"""Every named gate. Besides these, "r" and any Pauli word, such as "rzxy", rotates about it."""


@cache
def _pauli_rotation(name: str) -> GateSpec:
    return GateSpec(rotations=((name[1:].upper(), 1.0),))


def gate_spec(name: str) -> GateSpec:
    if name in GATES:
        return GATES[name]
    if re.fullmatch("r[xyz]+", str(name)):
        return _pauli_rotation(name)
    raise CircuitError(
        f"unknown gate {name!r}; the gates are {' '.join(GATES)}, and r with any Pauli word"
    )
