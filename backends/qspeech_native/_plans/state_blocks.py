"""A state vector's steps as blocks, between diagonal layers that hold all of its inputs."""

from collections.abc import Iterator, Sequence

import numpy as np

from qspeech_core import pauli_matrix

from .blocks import Block, Phases, schedule, table_size
from .encoding import takes_input
from .plan import TorchCost
from .steps import Map, Rotation, Step

BLOCK_QUBITS = 4
# With V one of these, a turn about X or Y is V†, the same turn about Z, and V.
_FROM_Z = {"X": np.array([[1, 1], [1, -1]]) / 2**0.5, "Y": np.array([[1, 1], [1j, -1j]]) / 2**0.5}


def without_phase(matrix: np.ndarray) -> np.ndarray:
    """A one-qubit gate with determinant 1. All executors use it, so their states are equal."""
    return matrix / np.sqrt(np.linalg.det(matrix))


def _maps(step: Step) -> Iterator[Map | Rotation]:
    if not isinstance(step, Rotation):
        matrix = step.matrix  # type: ignore[union-attr]
        yield Map(step.qubits, (without_phase(matrix) if len(matrix) == 2 else matrix)[None])
    elif takes_input(step):
        turns = [(q, _FROM_Z[p]) for q, p in zip(step.qubits, step.word, strict=True) if p != "Z"]
        yield from (Map((qubit,), turn.conj().T[None]) for qubit, turn in turns)
        yield Rotation(step.qubits, "Z" * len(step.qubits), step.angle)
        yield from (Map((qubit,), turn[None]) for qubit, turn in turns)
    else:
        pauli = pauli_matrix(step.word)
        parts = np.array([0 * pauli, np.eye(len(pauli)), -1j * pauli])
        yield Map(step.qubits, parts, step.angle / 2)


def state_blocks(steps: Sequence[Step], n_qubits: int) -> list[Block | Phases]:
    """Steps on at most `BLOCK_QUBITS` qubits, as complex blocks and phases."""
    return schedule((each for step in steps for each in _maps(step)), min(BLOCK_QUBITS, n_qubits))


def state_cost(items: list[Block | Phases], n_qubits: int, n_bases: int) -> TorchCost:
    count, length = table_size(items)
    phases, size = len(items) - count, 2 ** (n_qubits + 1)
    readers = n_bases * (1 + n_qubits // BLOCK_QUBITS)
    return TorchCost(
        operations=50
        + 6 * length.bit_length()
        + 8 * (count + readers)
        + 30 * phases
        + 10 * n_bases,
        table_time=8000.0 * count * length,
        row_time=size * (3.0 * (count + readers) + 8.0 * phases),
        table_values=3 * 4 ** (BLOCK_QUBITS + 1) * count * length,
        row_values=size * (count + 3 * phases + readers + 2),
    )
