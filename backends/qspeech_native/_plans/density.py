"""A density matrix as its 4ⁿ real Pauli expectation values, on which gates are sparse maps.

Qubit 0 is most significant.
"""

from dataclasses import replace

import numpy as np

from qspeech_core import MAX_STATE_BYTES, Input, Parameter, Program, describe_bytes

from .plan import Plan, UnsuitableError, refuse_states
from .steps import Map, Rotation, angle_table, cleaned, steps, transfer
from .targets import observable_terms, outcome_maps

GROUND = np.array([1.0, 0.0, 0.0, 1.0])
"""⟨I⟩, ⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of |0⟩."""
FIXED, BY_INPUT, BY_WEIGHT = range(3)
OUTPUT, STATE_INDEX = range(2)
"""The columns of the Pauli terms."""


def _merged_maps(program: Program) -> list[Map]:
    """One map a step, except that a fixed step joins the one before it on the same qubits."""
    maps: list[Map] = []
    latest: dict[int, int] = {}
    for step in steps(program):
        at = max(latest.get(qubit, -1) for qubit in step.qubits)
        if not isinstance(step, Rotation) and at >= 0 and maps[at].axes == step.qubits:
            maps[at] = replace(maps[at], parts=cleaned(transfer(step) @ maps[at].parts))
            continue
        latest |= dict.fromkeys(step.qubits, len(maps))
        angle = step.angle if isinstance(step, Rotation) else None
        maps.append(Map(step.qubits, transfer(step), angle))
    return maps


def _index(n_qubits: int, qubit: int, code: int) -> int:
    return code << 2 * (n_qubits - 1 - qubit)


def _pauli_terms(program: Program) -> tuple[np.ndarray, np.ndarray]:
    """Rows (output, index into the state), and their coefficients."""
    terms = observable_terms(program)
    places = [
        (output, sum(_index(program.n_qubits, q, "IXYZ".index(letter)) for q, letter in string))
        for output, string, _ in terms
    ]
    return np.array(places), np.array([coefficient for _, _, coefficient in terms])


def _row_arrays(
    n_qubits: int, maps: list[Map], terms: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, ...]:
    """What the kernel reads.

    A pass is (kind, angle's row, mask of its qubits, first entry, last entry). An entry is a
    (target, source) offset in the state, with its coefficients of (1, cos θ, sin θ).
    """
    passes: list[tuple[int, ...]] = []
    offsets: list[tuple[int, int]] = []
    parts = []
    angles: list[Parameter] = []
    n_angles = sum(each.angle is not None for each in maps)
    for each in maps:
        local = [0]
        for qubit in each.axes:
            local = [high + _index(n_qubits, qubit, code) for high in local for code in range(4)]
        first = len(offsets)
        for target, source in zip(*np.nonzero(each.parts.any(0)), strict=True):
            offsets.append((local[target], local[source]))
            parts.append([*each.parts[:, target, source], 0.0, 0.0][:3])
        kind = FIXED if each.angle is None else BY_INPUT if type(each.angle) is Input else BY_WEIGHT
        passes.append(
            (kind, n_angles if kind == FIXED else len(angles), local[-1], first, len(offsets))
        )
        if each.angle is not None:
            angles.append(each.angle)
    ground = np.zeros(1, dtype=np.int64)
    for qubit in range(n_qubits):
        ground = np.concatenate([ground, ground + _index(n_qubits, qubit, 3)])
    return (
        np.array(passes, dtype=np.int64).reshape(-1, 5),
        np.array(offsets, dtype=np.int64).reshape(-1, 2),
        np.array(parts, dtype=float).reshape(-1, 3),
        angle_table(angles),
        ground,
        *terms,
    )


class DensityMatrix(Plan):
    name = "density matrix"

    def __init__(self, program: Program) -> None:
        refuse_states(program)
        self.n_qubits, self.n_outputs = program.n_qubits, program.circuit.n_outputs
        self.maps = _merged_maps(program)
        size = 4**self.n_qubits
        # Noise cannot be undone stably, so the backward pass needs every state on the way.
        self.kernel_values = self.portable_values = size * (len(self.maps) + 3)
        if (needed := 4 * self.portable_values) > MAX_STATE_BYTES:
            raise UnsuitableError(
                f"it needs {describe_bytes(needed)} a row, over the limit of "
                f"{describe_bytes(MAX_STATE_BYTES)}"
            )
        self.terms = _pauli_terms(program)
        self.outcome_maps = outcome_maps(program, from_paulis=True)
        self.row_arrays = _row_arrays(self.n_qubits, self.maps, self.terms)
        entries = sum(np.count_nonzero(m.parts.any(0)) / m.parts.shape[1] for m in self.maps)
        self.table_cost, self.block_cost = 0.0, 4.0 * size * (entries + 1)

    def __str__(self) -> str:
        return f"{self.name} ({len(self.maps)} steps)"
