"""The state vector in plain torch: blocks, diagonal layers, and a reader for each basis."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Basis, Constant, measurement_bases

from .._plans.blocks import Block, Phases
from .._plans.state_blocks import BLOCK_QUBITS, state_blocks
from .._plans.statevector import StateVector
from .angles import Angles
from .products import Parities
from .register import PARTS, ROWS, Blocks, State

_SIGNS = np.array([1.0, -1.0])


class _Phases:
    def __init__(self, phases: Phases) -> None:
        self.qubits = sorted({qubit for each in phases.rotations for qubit in each.qubits})
        self.angles = Angles.of(each.angle / 2 for each in phases.rotations)
        reads = np.array([np.isin(self.qubits, each.qubits) for each in phases.rotations])
        self.signs = Parities(np.where(reads[..., None], _SIGNS, 1.0))
        self.turn = Constant(_SIGNS.reshape(2, 1, 1, 1))

    def __call__(self, state: State, inputs: Tensor) -> State:
        """Multiply by cos φ − i·sin φ, where φ is each basis state's signed sum of half angles."""
        others = [axis for axis in state.axes if axis not in (PARTS, ROWS, *self.qubits)]
        moved = state.starting_with([PARTS, *self.qubits, *others])
        values = moved.values[..., None, :].flatten(2 + len(self.qubits), -2)
        values = values.flatten(2, 1 + len(self.qubits))
        phi = self.signs.combined(self.angles(inputs).mT)[:, None, :, None]
        turned = torch.addcmul(values * phi.cos(), values.flip(1), phi.sin() * self.turn.like(phi))
        shape = len(turned), *moved.values.shape[1:-1], turned.shape[-1]
        return State(turned.reshape(shape), moved.axes)


class _Reader:
    """The outputs (G, ·, R) of one measurement basis."""

    def __init__(self, basis: Basis) -> None:
        program, self.qubits = basis.program, basis.qubits
        turns = state_blocks(basis.rotations, program.n_qubits)
        self.turns = Blocks(turns, min(BLOCK_QUBITS, program.n_qubits), 2)
        self.signs = None if program.strings is None else output_signs(basis, misread=True)

    def __call__(self, state: State) -> Tensor:
        state = self.turns.run(state, self.turns.at(state.values))
        others = [axis for axis in state.axes if axis not in (ROWS, *self.qubits)]
        squares = State(state.values.square(), state.axes).starting_with([*self.qubits, *others])
        count = len(self.qubits)
        summed = squares.values.sum(list(range(1 + count, 1 + count + len(others))))
        probabilities = summed.flatten(1, count)
        return probabilities if self.signs is None else self.signs.overlaps(probabilities)


def output_signs(basis: Basis, misread: bool) -> Parities:
    """What each outcome of a basis counts for in each of its observables."""
    program = basis.program
    strings: Sequence = program.strings or ()
    reads = np.array([np.isin(basis.qubits, list(dict(strings[o]))) for o in basis.outputs])
    signs = [_SIGNS @ program.confusion(qubit) if misread else _SIGNS for qubit in basis.qubits]
    return Parities(np.where(reads[..., None], signs, 1.0))


class PortableStateVector:
    def __init__(self, plan: StateVector) -> None:
        self.program = program = plan.program
        self.blocks = Blocks(plan.blocks, min(BLOCK_QUBITS, program.n_qubits), 2)
        self.items = [i if isinstance(i, Block) else _Phases(i) for i in plan.blocks]
        bases = [] if program.reads_state else measurement_bases(program)
        self.readers = list(map(_Reader, bases))
        self.order = Constant(np.argsort([output for basis in bases for output in basis.outputs]))

    def _start(self, inputs: Tensor) -> State:
        """Without amplitudes to load, one row serves for all until the first input."""
        loaded, qubits = self.program.loaded, range(self.program.n_qubits)
        first = inputs[..., : 2 ** len(loaded)].mT if loaded else inputs.new_ones(1, 1, 1)
        size = 2 ** (len(qubits) + 1)
        padded = torch.nn.functional.pad(first, (0, 0, 0, size - first.shape[1]))
        axes = (PARTS, *(qubit for qubit in qubits if qubit not in loaded), *loaded, ROWS)
        return State(padded.unflatten(1, [2] * (len(qubits) + 1)), axes)

    def at(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        blocks, matrices = self.blocks, self.blocks.at(weights).unbind()

        def outputs(inputs: Tensor) -> Tensor:
            state = self._start(inputs)
            for item in self.items:
                if isinstance(item, Block):
                    state = state.times(matrices[blocks.places[item]], blocks.axes[item])
                else:
                    state = item(state, inputs)
            if self.program.reads_state:
                return state.starting_with([ROWS, *range(self.program.n_qubits)]).values.flatten(2)
            if len(self.readers) == 1:
                return self.readers[0](state).mT
            return self.order.gather(torch.cat([read(state) for read in self.readers], 1).mT)

        return outputs
