"""Gates on qubits. In a matrix, the first qubit is most significant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import CircuitError
from .._numbers import whole_number
from .angles import Angle, Symbolic, checked_angle
from .gate_spec import GateSpec
from .gate_table import GATES, gate_spec

MAX_MATRIX_QUBITS = 7
MAX_AMPLITUDE_QUBITS = 16
_UNITARY_TOLERANCE = 1e-5
_EQUAL_TOLERANCE = 1e-10


def _distinct(name: str, qubits: Iterable[int], count: int) -> tuple[int, ...]:
    if not isinstance(qubits, Iterable):
        raise CircuitError(f"give the qubits of gate {name!r} as a list, got {qubits!r}")
    wires = tuple(whole_number(f"a qubit of gate {name!r}", qubit, 0) for qubit in qubits)
    if not len(wires) == len(set(wires)) == count:
        raise CircuitError(f"gate {name!r} acts on {count} distinct qubit(s), got {list(wires)}")
    return wires


def _qubits_for(what: str, size: int, most: int) -> int:
    if size < 2 or size.bit_count() != 1 or size > 2**most:
        raise CircuitError(f"{what} must be a power of two from 2 to {2**most:,}, got {size:,}")
    return size.bit_length() - 1


@dataclass(frozen=True, init=False, repr=False)
class Gate:
    """A named gate on `qubits` (controls first), with its angle, or a list if it takes several."""

    name: str
    qubits: tuple[int, ...]
    angle: Any

    def __init__(
        self, name: str, qubits: Iterable[int], angle: Angle | Sequence[Angle] | None = None
    ) -> None:
        spec = gate_spec(name)
        wires = _distinct(name, qubits, spec.n_qubits)
        angles = [] if angle is None else angle if isinstance(angle, list | tuple) else [angle]
        if len(angles) != spec.n_angles:
            needs = {0: "takes no angle", 1: "needs an angle"}
            need = needs.get(spec.n_angles, f"needs a list of {spec.n_angles} angles")
            raise CircuitError(f"gate {name!r} {need}, got {angle!r}")
        checked = tuple(checked_angle(f"the angle of gate {name!r}", each) for each in angles)
        kept = checked if len(checked) > 1 else checked[0] if checked else None
        vars(self).update(name=name, qubits=wires, angle=kept)

    @staticmethod
    def from_matrix(qubits: Iterable[int], matrix: Any) -> "Gate":
        """The named gate that has this matrix, up to a phase, or else a `MatrixGate`."""
        gate = MatrixGate(qubits, matrix)
        for name, spec in GATES.items():
            if spec.fixed is not None and _equal_up_to_phase(spec.fixed, gate.matrix):
                return Gate(name, gate.qubits)
        return gate

    @property
    def spec(self) -> GateSpec:
        """What this kind of gate is."""
        return gate_spec(self.name)

    @property
    def angles(self) -> tuple[Angle, ...]:
        """The angles as a tuple, however many there are."""
        if self.angle is None:
            return ()
        return self.angle if isinstance(self.angle, tuple) else (self.angle,)

    @property
    def symbols(self) -> list[Symbolic]:
        """The angles that depend on an input or a weight."""
        return [angle for angle in self.angles if isinstance(angle, Symbolic)]

    @property
    def parts(self) -> list["Gate"]:
        """The simpler gates that the table gives for this one, if it gives any."""
        return [
            Gate(name, [self.qubits[place] for place in places], *angle)
            for name, places, *angle in self.spec.parts_at(self.angles)
        ]

    def on(self, qubits: Iterable[int]) -> "Gate":
        """This gate on other qubits."""
        return Gate(self.name, qubits, self.angles)

    def with_angles(self, angles: Iterable[Angle]) -> "Gate":
        """This gate with other angles."""
        return Gate(self.name, self.qubits, tuple(angles))

    @property
    def matrix(self) -> np.ndarray:
        """The unitary of a gate that no input or weight drives, first qubit most significant."""
        if self.symbols:
            raise CircuitError(f"{self!r} has no fixed matrix")
        if len(self.angles) < 2:
            return self.spec.matrix(self.angle or 0.0)
        size = 2 ** len(self.qubits)
        product = np.eye(size, dtype=complex).reshape([2] * len(self.qubits) + [size])
        for part in self.parts:
            axes, front = [self.qubits.index(q) for q in part.qubits], range(len(part.qubits))
            moved = np.moveaxis(product, axes, front)
            turned = part.matrix @ moved.reshape(2 ** len(axes), -1)
            product = np.moveaxis(turned.reshape(moved.shape), front, axes)
        return product.reshape(size, size)

    def __repr__(self) -> str:
        angle = "" if self.angle is None else f", {self.angle!r}"
        return f"Gate({self.name!r}, {list(self.qubits)}{angle})"


def _equal_up_to_phase(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape != second.shape:
        return False
    phase = np.vdot(first, second) / len(first)
    return bool(np.abs(phase * first - second).max() < _EQUAL_TOLERANCE)


@dataclass(frozen=True, init=False, repr=False)
class MatrixGate(Gate):
    """A gate with any fixed unitary matrix, first qubit most significant.

    >>> MatrixGate([0], [[0, 1j], [1, 0]]).name
    'unitary'
    """

    _entries: bytes

    def __init__(self, qubits: Iterable[int], matrix: Any) -> None:
        try:
            matrix = np.array(matrix, dtype=complex)
        except (TypeError, ValueError):
            raise CircuitError(f"a gate's matrix must hold numbers, got {matrix!r}") from None
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise CircuitError(f"a gate's matrix must be square, got shape {matrix.shape}")
        count = _qubits_for("the size of a gate's matrix", len(matrix), MAX_MATRIX_QUBITS)
        error = np.abs(matrix @ matrix.conj().T - np.eye(len(matrix))).max()
        if not error < _UNITARY_TOLERANCE:
            raise CircuitError(f"a gate's matrix must be unitary, but U·U† is off by {error:.2g}")
        if error > 1e-12:
            # The nearest unitary, for a matrix that was typed or computed with few digits.
            left, _, right = np.linalg.svd(matrix)
            matrix = left @ right
        wires = _distinct("unitary", qubits, count)
        # Adding zero turns −0.0 into 0.0, so that equal matrices have equal bytes.
        vars(self).update(name="unitary", qubits=wires, angle=None, _entries=(matrix + 0).tobytes())

    @property
    def spec(self) -> GateSpec:
        return GateSpec(np.frombuffer(self._entries, complex).reshape(2 ** len(self.qubits), -1))

    def on(self, qubits: Iterable[int]) -> Gate:
        return MatrixGate(qubits, self.matrix)

    def with_angles(self, angles: Iterable[Angle]) -> Gate:
        return self

    def __repr__(self) -> str:
        return f"MatrixGate({list(self.qubits)}, {self.matrix.tolist()})"


class Amplitudes(Gate):
    """Prepares `values`, divided by their norm, on qubits that no gate has touched.

    The first qubit is most significant, and values that are all zero give |0…0⟩.

    >>> from qspeech_core import Input
    >>> Amplitudes([0], [Input(0), 0.5])
    Amplitudes([0], [Input(0), 0.5])
    """

    def __init__(self, qubits: Iterable[int], values: Iterable[Angle]) -> None:
        values = tuple(checked_angle("an amplitude", value) for value in values)
        count = _qubits_for("the number of amplitudes", len(values), MAX_AMPLITUDE_QUBITS)
        wires = _distinct("amplitudes", qubits, count)
        vars(self).update(name="amplitudes", qubits=wires, angle=values)

    @property
    def spec(self) -> GateSpec:
        raise CircuitError(
            "Amplitudes prepares a state, and has no matrix, inverse or decomposition; "
            "PlainCircuit writes it as gates"
        )

    def on(self, qubits: Iterable[int]) -> Gate:
        return Amplitudes(qubits, self.angles)

    def with_angles(self, angles: Iterable[Angle]) -> Gate:
        return Amplitudes(self.qubits, angles)

    def __repr__(self) -> str:
        return f"Amplitudes({list(self.qubits)}, {list(self.angles)})"
