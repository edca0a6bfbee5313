"""A density matrix as its 4ⁿ real Pauli expectation values, on which gates are sparse maps.

Qubit 0 is most significant.
"""

from dataclasses import replace

import numpy as np

from qspeech_core import Input, Parameter, Program

from .blocks import schedule
from .dense import BLOCK_QUBITS, cost_of_blocks, fewest_blocks, has_block_kernel, pauli_maps
from .encoding import Encoded
from .plan import Plan, TorchCost, refuse_states, require_memory
from .steps import Map, Rotation, angle_table, as_map, cleaned, steps, transfer
from .targets import outcome_maps, pauli_index, pauli_places

FIXED, BY_INPUT, BY_WEIGHT = range(3)
_CACHED_VALUES = 2**16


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
        maps.append(as_map(step))
    return maps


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
            local = [
                high + pauli_index(n_qubits, qubit, code) for high in local for code in range(4)
            ]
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
        ground = np.concatenate([ground, ground + pauli_index(n_qubits, qubit, 3)])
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

    def __init__(self, encoded: Encoded) -> None:
        program = encoded.program
        refuse_states(program)
        self.encoded, self.n_outputs = encoded, program.circuit.n_outputs
        size, self.width = 4**program.n_qubits, min(BLOCK_QUBITS, program.n_qubits)
        require_memory(size * fewest_blocks(encoded))
        self.blocks = schedule(pauli_maps(encoded), self.width)
        self.torch_cost = self._cost(in_kernel=False)
        self.block_kernel_cost = self._cost(True) if has_block_kernel(program.n_qubits) else None
        require_memory(self.torch_cost.row_values)
        self.maps = _merged_maps(program)
        # Noise cannot be undone stably, so the backward pass needs every state on the way.
        self.kernel_values = size * (len(self.maps) + 3)
        self.terms = pauli_places(program)
        self.outcome_maps = outcome_maps(program, from_paulis=True)
        self.row_arrays = _row_arrays(program.n_qubits, self.maps, self.terms)
        entries = sum(np.count_nonzero(m.parts.any(0)) / m.parts.shape[1] for m in self.maps)
        self.block_cost = (
            (3.0 if self.kernel_values < _CACHED_VALUES else 6.0) * size * (entries + 1)
        )
        self.block_cost += 50.0 * len(self.maps) + 10.0 * len(self.row_arrays[1])

    def _cost(self, in_kernel: bool) -> TorchCost:
        each, n_qubits = cost_of_blocks(self.blocks, in_kernel), self.encoded.program.n_qubits
        return replace(
            each,
            operations=each.operations + 30 + 4 * n_qubits,
            row_time=4**n_qubits * each.row_time + 250 * len(self.blocks),
            row_values=4**n_qubits * each.row_values,
        )

    def __str__(self) -> str:
        return f"{self.name} ({len(self.maps)} steps)"
