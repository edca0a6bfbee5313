"""Gates for any unitary matrix, up to a phase."""

from collections.abc import Sequence
from math import pi

import numpy as np

from .._ir.angles import Angle
from .._ir.gates import Gate, MatrixGate
from .._ir.paulis import pauli_matrix

_NEGLIGIBLE = 1e-12
# In this basis, a product of one-qubit gates is real, and XX, YY and ZZ are diagonal.
_MAGIC = np.array([[1, 1j, 0, 0], [0, 0, 1j, 1], [0, 0, 1j, -1], [1, -1j, 0, 0]]) / np.sqrt(2)


def synthesise(qubits: Sequence[int], matrix: np.ndarray) -> list[Gate]:
    """Rotations, CNOTs and narrower matrices that together apply `matrix`."""
    if len(qubits) == 1:
        return _euler(qubits, matrix)
    return _cartan(qubits, matrix) if len(qubits) == 2 else _shannon(qubits, matrix)


def multiplexed(
    name: str, controls: Sequence[int], target: int, angles: Sequence[Angle]
) -> list[Gate]:
    """A rotation whose angle depends on the controls' value, in Gray-code order.

    `angles` is the Walsh–Hadamard transform of the angles that are wanted, divided by their count.
    """
    gates = []
    for step in range(len(angles)):
        gates.append(Gate(name, [target], angles[_gray(step)]))
        if controls:
            changed = _gray(step) ^ _gray((step + 1) % len(angles))
            gates.append(Gate("cx", [controls[-changed.bit_length()], target]))
    return gates


def _gray(index: int) -> int:
    return index ^ (index >> 1)


def _euler(qubits: Sequence[int], matrix: np.ndarray) -> list[Gate]:
    stay, move = matrix[:, 0] / np.sqrt(np.linalg.det(matrix))
    both, between = -2 * np.angle(stay), 2 * np.angle(move)
    if abs(move) < _NEGLIGIBLE:
        turns = [("rz", both)]
    else:
        tilt = 2 * np.arctan2(abs(move), abs(stay))
        turns = [("rz", (both - between) / 2), ("ry", tilt), ("rz", (both + between) / 2)]
    return [Gate(name, qubits, angle) for name, angle in turns if abs(angle) > _NEGLIGIBLE]


def _cartan(qubits: Sequence[int], matrix: np.ndarray) -> list[Gate]:
    """One-qubit gates around exp(i(x·XX + y·YY + z·ZZ)), which takes three CNOTs."""
    magic = _MAGIC.conj().T @ (matrix / np.linalg.det(matrix) ** 0.25) @ _MAGIC
    squared = magic.T @ magic
    axes = _real_eigenvectors(squared)
    axes[:, 0] *= np.linalg.det(axes)
    phases = np.angle(np.diag(axes.T @ squared @ axes)) / 2
    phases[0] -= phases.sum()
    before, after = (_local(qubits, real) for real in (axes.T, magic @ axes * np.exp(-1j * phases)))
    generator = _MAGIC * phases @ _MAGIC.conj().T
    x, y, z = (np.trace(generator @ pauli_matrix(2 * axis)).real / 4 for axis in "XYZ")
    a, b = qubits
    middle = [
        *(Gate("rz", [b], pi / 2), Gate("cx", [b, a])),
        *(Gate("rz", [a], pi / 2 - 2 * z), Gate("ry", [b], pi / 2 - 2 * x), Gate("cx", [a, b])),
        *(Gate("ry", [b], 2 * y - pi / 2), Gate("cx", [b, a]), Gate("rz", [a], -pi / 2)),
    ]
    return [*before, *middle, *after]


def _real_eigenvectors(symmetric: np.ndarray) -> np.ndarray:
    """Its real and imaginary parts commute, so almost any mix of them has the same eigenvectors."""
    mixes = (np.cos(turn) * symmetric.real + np.sin(turn) * symmetric.imag for turn in range(1, 8))
    found = (np.linalg.eigh(mix).eigenvectors for mix in mixes)
    return min(found, key=lambda axes: np.abs(np.triu(axes.T @ symmetric @ axes, 1)).max())


def _local(qubits: Sequence[int], in_magic_basis: np.ndarray) -> list[Gate]:
    product = _MAGIC @ in_magic_basis @ _MAGIC.conj().T
    left, _, right = np.linalg.svd(product.reshape(2, 2, 2, 2).swapaxes(1, 2).reshape(4, 4))
    factors = zip(qubits, (left[:, 0], right[0]), strict=True)
    return [MatrixGate([qubit], np.sqrt(2) * factor.reshape(2, 2)) for qubit, factor in factors]


def _shannon(qubits: Sequence[int], matrix: np.ndarray) -> list[Gate]:
    """The quantum Shannon decomposition (Shende, Bullock and Markov, 2006)."""
    from scipy.linalg import cossin, hadamard, schur

    first, *rest = qubits
    half = len(matrix) // 2

    def turns(name: str, angles: np.ndarray) -> list[Gate]:
        return multiplexed(name, rest, first, hadamard(half) @ angles / half)

    def selected(if_zero: np.ndarray, if_one: np.ndarray) -> list[Gate]:
        diagonal, last = schur(if_zero @ if_one.conj().T, output="complex")
        phases = np.angle(np.diag(diagonal))
        start = np.exp(0.5j * phases)[:, None] * (last.conj().T @ if_one)
        return [MatrixGate(rest, start), *turns("rz", -phases), MatrixGate(rest, last)]

    after, tilts, before = cossin(matrix, half, half, separate=True)
    return [*selected(*before), *turns("ry", 2 * tilts), *selected(*after)]
