"""From a program to passes over a state vector.

Three things save passes. Neighbouring one-qubit gates fuse. CNOT and SWAP move no data: they change
which index bits stand for a qubit. And a qubit gets its index bit only at its first two-qubit
gate, so the gates before that work on a shorter vector.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import cast

import numpy as np

from qspeech_core import Gate, Input, Program, Unitary, measurement_bases, pauli_matrix

from .plan import LANES, Layout, Plan, UnsuitableError, require_memory
from .state_blocks import BLOCK_QUBITS, state_blocks, state_cost, without_phase
from .steps import Rotation, Step, angle_table, pauli_rotations, steps
from .targets import observable_terms, outcome_maps

KIND, FLIP, SIGN, N_YS, NUMBER, AMPLITUDES, PASS_WIDTH = range(7)
"""The columns of a pass. `NUMBER` is its table entry or its input angle.

A term of an observable has the first four, with its output in place of the kind.
"""
FUSED, WEIGHT_ROTATION, INPUT_ROTATION, CZ = range(4)
SIZE, LOADED, READS_STATE, SPREAD = range(4)
"""2ⁿ; the loaded amplitudes; 1 if the outputs are the amplitudes; and the index bits in lanes."""
_CACHED_ENTRIES = 4096
_NO_WEIGHT = -1
ENTRY, WEIGHT, WEIGHT_SCALE, WEIGHT_OFFSET, QUATERNION = range(5)
"""The columns of a factor. The last four are a fixed gate's quaternion, or a rotation's axis."""


def _quaternion(matrix: np.ndarray) -> list[float]:
    """The q of q₀·I − i(q₁X + q₂Y + q₃Z), which is `matrix` up to a phase."""
    special = without_phase(matrix)
    vector = [-np.trace(special @ pauli_matrix(axis)).imag / 2 for axis in "XYZ"]
    return [np.trace(special).real / 2, *vector]


class _Planner:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.passes: list[tuple[int, ...]] = []
        self.input_angles: list[Rotation] = []
        self.factors: list[list[float]] = []
        self.n_entries = 0
        # X on a qubit flips the index bits in `flips`; Z reads the parity of those in `signs`.
        self.flips: dict[int, int] = {}
        self.signs: dict[int, int] = {}
        self.waiting: dict[int, list[Step]] = defaultdict(list)
        for bit, qubit in enumerate(reversed(program.loaded)):
            self.flips[qubit] = self.signs[qubit] = 1 << bit
        for step in steps(program, widest=math.inf):
            if len(step.qubits) == 1:
                self.waiting[step.qubits[0]].append(step)
            else:
                self._entangling(step)
        for qubit in range(program.n_qubits):
            self._flush(qubit)

    def _masks(self, string: Iterable[tuple[int, str]]) -> tuple[int, int, int]:
        flip = sign = ys = 0
        for qubit, letter in string:
            flip ^= self.flips[qubit] * (letter in "XY")
            sign ^= self.signs[qubit] * (letter in "YZ")
            ys += letter == "Y"
        return flip, sign, ys % 4

    def _emit(self, kind: int, masks: tuple[int, int, int], number: int) -> None:
        self.passes.append((kind, *masks, number, 2 ** len(self.flips)))

    def _entry(self, factors: list[list[float]]) -> int:
        self.factors += [[self.n_entries, *factor] for factor in factors]
        self.n_entries += 1
        return self.n_entries - 1

    @staticmethod
    def _turn(step: Rotation, axis: str) -> list[float]:
        angle = step.angle
        return [angle.index, angle.scale, angle.offset, *np.eye(4)["IXYZ".index(axis)]]

    def _input_rotation(self, step: Rotation) -> None:
        masks = self._masks(zip(step.qubits, step.word, strict=True))
        self._emit(INPUT_ROTATION, masks, len(self.input_angles))
        self.input_angles.append(step)

    def _flush(self, qubit: int) -> None:
        if qubit not in self.flips:
            self.flips[qubit] = self.signs[qubit] = 1 << len(self.flips)
        run: list[list[float]] = []
        for step in [*self.waiting.pop(qubit, []), None]:
            if step is None or (isinstance(step, Rotation) and isinstance(step.angle, Input)):
                if run:
                    self._emit(FUSED, (self.flips[qubit], self.signs[qubit], 0), self._entry(run))
                    run = []
                if step is not None:
                    self._input_rotation(step)
            elif isinstance(step, Rotation):
                run.append(self._turn(step, step.word))
            else:
                run.append([_NO_WEIGHT, 0, 0, *_quaternion(step.matrix)])  # type: ignore[union-attr]

    def _entangling(self, step: Step) -> None:
        for qubit in step.qubits:
            self._flush(qubit)
        if isinstance(step, Rotation):
            if isinstance(step.angle, Input):
                self._input_rotation(step)
            else:
                self._rotation(zip(step.qubits, step.word, strict=True), self._turn(step, "X"))
            return
        assert isinstance(step, Gate)
        a, b = step.qubits[:2]
        if step.name == "cx":
            self.flips[a] ^= self.flips[b]
            self.signs[b] ^= self.signs[a]
        elif step.name == "swap":
            for masks in (self.flips, self.signs):
                masks[a], masks[b] = masks[b], masks[a]
        elif step.name == "cz":
            self._emit(CZ, (self.signs[a], self.signs[b], 0), 0)
        else:
            for qubits, word, scale in pauli_rotations(step):
                half = scale * cast(float, step.angle) / 2
                fixed = [_NO_WEIGHT, 0, 0, np.cos(half), np.sin(half), 0, 0]
                self._rotation(zip(qubits, word, strict=True), fixed)

    def _rotation(self, string: Iterable[tuple[int, str]], factor: list[float]) -> None:
        # Its table entry is that of a turn about X, whose first two numbers are cos and sin.
        self._emit(WEIGHT_ROTATION, self._masks(string), self._entry([factor]))

    def table_arrays(self) -> tuple[np.ndarray, ...]:
        return (np.array(self.factors, dtype=float).reshape(-1, 8),)

    def row_arrays(self) -> tuple[np.ndarray, ...]:
        """Passes, half angles of inputs, Pauli terms with their coefficients, outcomes, and sizes.

        For probabilities or the state there are no terms, and `outcomes` says which output each
        amplitude belongs to.
        """
        program = self.program
        outcomes = np.zeros(2**program.n_qubits * (program.strings is None), dtype=np.int64)
        terms = []
        if program.strings is None:
            index = np.arange(len(outcomes))
            for qubit in program.measured.values():
                outcomes = 2 * outcomes + (np.bitwise_count(index & self.signs[qubit]) & 1)
        else:
            terms = observable_terms(program)
        masks = [(output, *self._masks(string)) for output, string, _ in terms]
        return (
            np.array(self.passes, dtype=np.int64).reshape(-1, 6),
            angle_table(step.angle / 2 for step in self.input_angles),
            np.array(masks, dtype=np.int64).reshape(-1, 4),
            np.array([coefficient for _, _, coefficient in terms], dtype=float),
            outcomes,
            np.array([2**program.n_qubits, program.n_amplitudes, program.reads_state, 0]),
        )


class StateVector(Plan):
    name = "state vector"

    def __init__(self, program: Program) -> None:
        if program.has_channels:
            raise UnsuitableError("gate noise makes the state mixed")
        if any(isinstance(op, Unitary) and len(op.qubits) > 1 for op in program.operations):
            raise UnsuitableError("the program has a two-qubit gate outside the IR's set")
        require_memory(4 * LANES * 2**program.n_qubits)
        self.program = program
        self.n_outputs = program.circuit.n_outputs
        self.outcome_maps = outcome_maps(program, from_paulis=False)
        planner = _Planner(program)
        self.row_arrays, self.table_arrays = planner.row_arrays(), planner.table_arrays()
        passes = self.row_arrays[0]
        self.n_passes = len(passes)
        self._pass_sizes, self._are_cz = passes[:, AMPLITUDES], passes[:, KIND] == CZ
        self.table_cost = 80.0 * len(planner.factors)
        self._layouts = list(map(self._spread_over, range(min(4, program.n_qubits) + 1)))
        self.blocks = state_blocks(steps(program, BLOCK_QUBITS), program.n_qubits)
        self.torch_cost = state_cost(self.blocks, program.n_qubits, len(measurement_bases(program)))

    def _spread_over(self, spread: int) -> Layout:
        """With this many bits of an amplitude's index in the lanes, beside fewer rows."""
        *arrays, sizes = self.row_arrays
        angles, terms, _, outcomes = arrays[1:]
        entries = sizes[SIZE] >> spread
        each_pass = np.maximum(1, self._pass_sizes >> spread) * np.where(self._are_cz, 2, 7) + 30
        time = (each_pass.sum() + (2 * entries + 10) * (len(terms) + 1)) * (1 + 0.05 * spread)
        time *= 1.15 if entries > _CACHED_ENTRIES else 1
        time += 70 * len(angles) + (4 + (36 >> spread)) * (sizes[LOADED] + len(outcomes))
        own = np.append(sizes[:SPREAD], spread)
        return Layout((*arrays, own), LANES >> spread, float(time), 4 * LANES * int(entries))

    def layout(self, rows: int) -> Layout:
        return min(self._layouts, key=lambda each: -(-rows // each.rows) * each.time)

    def __str__(self) -> str:
        return f"{self.name} ({self.n_passes} fused gates)"
