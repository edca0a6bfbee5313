"""Gates, and the table that defines them. Matrices are Qiskit's, first qubit most significant."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from .._errors import CircuitError
from .._numbers import finite_number, whole_number
from .angles import Angle, Input, Parameter, Weight

PAULIS = {
    "I": np.eye(2, dtype=complex),
    "X": np.array([[0, 1], [1, 0]], dtype=complex),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]).astype(complex),
}


@cache
def pauli_matrix(word: str) -> np.ndarray:
    """The matrix of a Pauli word such as "ZX"."""
    return reduce(np.kron, (PAULIS[letter] for letter in word))


@dataclass(frozen=True, eq=False)
class GateSpec:
    """Either a `fixed` matrix, or the product of exp(-i·scale·θ·P/2) over commuting `rotations`."""

    fixed: np.ndarray | None = None
    rotations: tuple[tuple[str, float], ...] = ()

    @property
    def n_qubits(self) -> int:
        return len(self.rotations[0][0]) if self.fixed is None else len(self.fixed) // 2

    def matrix(self, angle: float = 0.0) -> np.ndarray:
        if self.fixed is not None:
            return self.fixed
        identity = np.eye(2**self.n_qubits)
        factors = (
            np.cos(scale * angle / 2) * identity - 1j * np.sin(scale * angle / 2) * pauli_matrix(p)
            for p, scale in self.rotations
        )
        return reduce(np.matmul, factors)


def _fixed(matrix: object) -> GateSpec:
    return GateSpec(fixed=np.array(matrix, dtype=complex))


_SX = np.array([[1 + 1j, 1 - 1j], [1 - 1j, 1 + 1j]]) / 2

GATES: dict[str, GateSpec] = {
    "h": _fixed((PAULIS["X"] + PAULIS["Z"]) / np.sqrt(2)),
    **{axis.lower(): _fixed(PAULIS[axis]) for axis in "XYZ"},
    "s": _fixed(np.diag([1, 1j])),
    "sdg": _fixed(np.diag([1, -1j])),
    "t": _fixed(np.diag([1, np.exp(0.25j * np.pi)])),
    "tdg": _fixed(np.diag([1, np.exp(-0.25j * np.pi)])),
    "sx": _fixed(_SX),
    "sxdg": _fixed(_SX.conj()),
    "cx": _fixed(np.eye(4)[[0, 1, 3, 2]]),
    "cz": _fixed(np.diag([1, 1, 1, -1])),
    "swap": _fixed(np.eye(4)[[0, 2, 1, 3]]),
    **{f"r{a.lower()}": GateSpec(rotations=((a, 1.0),)) for a in "XYZ"},
    **{f"cr{a.lower()}": GateSpec(rotations=((f"I{a}", 0.5), (f"Z{a}", -0.5))) for a in "XYZ"},
    **{f"r{2 * a.lower()}": GateSpec(rotations=((2 * a, 1.0),)) for a in "XYZ"},
}


@dataclass(frozen=True, init=False, repr=False)
class Gate:
    """A named gate on `qubits` (control first), with an angle if it is a rotation."""

    name: str
    qubits: tuple[int, ...]
    angle: Angle | None

    def __init__(self, name: str, qubits: Iterable[int], angle: Angle | None = None) -> None:
        if name not in GATES:
            raise CircuitError(f"unknown gate {name!r}; the gates are {' '.join(GATES)}")
        if not isinstance(qubits, Iterable):
            raise CircuitError(f"give the qubits of gate {name!r} as a list, got {qubits!r}")
        spec = GATES[name]
        wires = tuple(whole_number(f"a qubit of gate {name!r}", qubit, 0) for qubit in qubits)
        if not len(wires) == len(set(wires)) == spec.n_qubits:
            raise CircuitError(
                f"gate {name!r} acts on {spec.n_qubits} distinct qubit(s), got {list(wires)}"
            )
        if (angle is None) == bool(spec.rotations):
            need = "needs an angle" if angle is None else f"takes no angle, got {angle!r}"
            raise CircuitError(f"gate {name!r} {need}")
        if angle is not None and not isinstance(angle, Input | Weight):
            angle = finite_number(f"the angle of gate {name!r}", angle)
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "qubits", wires)
        object.__setattr__(self, "angle", angle)

    @property
    def matrix(self) -> np.ndarray:
        """The unitary of a gate that no input or weight drives, first qubit most significant."""
        if isinstance(self.angle, Parameter):
            raise CircuitError(f"{self!r} has no fixed matrix")
        return GATES[self.name].matrix(self.angle or 0.0)

    def __repr__(self) -> str:
        angle = "" if self.angle is None else f", {self.angle!r}"
        return f"Gate({self.name!r}, {list(self.qubits)}{angle})"
