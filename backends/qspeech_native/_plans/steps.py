"""A program as all methods plan from it: fixed operations, and rotations about Pauli words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

import numpy as np

from qspeech_core import (
    BASIC_GATES,
    Channel,
    Gate,
    Input,
    Operation,
    Parameter,
    Program,
    decompose,
    pauli_matrix,
)

NEGLIGIBLE = 1e-14
"""Matrix entries below this are rounding error in a value that is zero."""
INDEX, SCALE, OFFSET = range(3)
"""The columns of an `angle_table`."""


@dataclass(frozen=True)
class Rotation:
    """exp(−i·angle·P/2), where P has one letter of `word` on each of `qubits`."""

    qubits: tuple[int, ...]
    word: str
    angle: Parameter


Step = Rotation | Operation


@dataclass(frozen=True)
class Map:
    """A matrix on some axes: `parts[0]`, or with an angle parts · (1, cos θ, sin θ)."""

    axes: tuple[int, ...]
    parts: np.ndarray
    angle: Parameter | None = None

    @property
    def takes_input(self) -> bool:
        return isinstance(self.angle, Input)


def steps(program: Program, widest: float = 2) -> list[Step]:
    """Rotations on at most `widest` qubits, and fixed gates on one qubit or from the basic ones."""

    def stays(gate: Gate) -> bool:
        if gate.spec.rotations:
            return len(gate.qubits) <= widest
        return len(gate.qubits) == 1 or gate.name in BASIC_GATES

    found: list[Step] = []
    for whole in program.operations:
        for operation in decompose(whole, stays) if isinstance(whole, Gate) else [whole]:
            if isinstance(operation, Gate) and isinstance(operation.angle, Parameter):
                turns = pauli_rotations(operation)
                found += [Rotation(qubits, word, operation.angle * s) for qubits, word, s in turns]
            else:
                found.append(operation)
    return found


def pauli_rotations(gate: Gate) -> Iterator[tuple[tuple[int, ...], str, float]]:
    """The qubits, word and scale of each rotation in a gate, apart from its phase."""
    for word, scale in gate.spec.rotations:
        if qubits := tuple(q for q, letter in zip(gate.qubits, word, strict=True) if letter != "I"):
            yield qubits, word.replace("I", ""), scale


def angle_table(angles: Iterable[Parameter]) -> np.ndarray:
    """One row (index, scale, offset) for each angle."""
    return np.array([(a.index, a.scale, a.offset) for a in angles], dtype=float).reshape(-1, 3)


def transfer(step: Step) -> np.ndarray:
    """The step's action on Pauli expectation values, in the order I, X, Y, Z.

    The result is (1, d, d) for a fixed step. For a rotation it is (3, d, d): the parts to multiply
    by 1, cos θ and sin θ.
    """
    if isinstance(step, Rotation):
        return _rotation_transfer(step.word)
    kraus = step.kraus if isinstance(step, Channel) else step.matrix[None]
    return _fixed_transfer(kraus.astype(complex).tobytes(), kraus.shape[-1])


def as_map(step: Step) -> Map:
    """The step's `transfer`, on its qubits."""
    return Map(step.qubits, transfer(step), step.angle if isinstance(step, Rotation) else None)


@lru_cache(maxsize=1024)
def _fixed_transfer(kraus: bytes, size: int) -> np.ndarray:
    return _kraus_transfer(np.frombuffer(kraus, complex).reshape(-1, size, size))[None]


@cache
def _paulis(size: int) -> np.ndarray:
    words = product("IXYZ", repeat=size.bit_length() - 1)
    return np.array([pauli_matrix("".join(word)).ravel() for word in words])


def _kraus_transfer(kraus: np.ndarray) -> np.ndarray:
    size = kraus.shape[-1]
    superoperator = np.einsum("kab,kcd->acbd", kraus, kraus.conj()).reshape(size**2, size**2)
    return cleaned((_paulis(size).conj() @ superoperator @ _paulis(size).T).real / size)


@cache
def _rotation_transfer(word: str) -> np.ndarray:
    pauli, identity = pauli_matrix(word), np.eye(2 ** len(word))
    none, quarter, half = (
        _kraus_transfer(unitary[None])
        for unitary in (identity, (identity - 1j * pauli) / np.sqrt(2), pauli)
    )
    return cleaned(np.array([none + half, none - half, 2 * quarter - none - half]) / 2)


def cleaned(matrix: np.ndarray) -> np.ndarray:
    return np.where(np.abs(matrix) < NEGLIGIBLE, 0.0, matrix)
