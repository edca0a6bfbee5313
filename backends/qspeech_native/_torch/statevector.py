"""The state vector in plain torch. Axis 0 is (real, imaginary), and axis q + 1 is qubit q."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Basis, Constant, apply_per_qubit, measurement_bases, pauli_matrix

from .._plans.statevector import StateVector, without_phase
from .._plans.steps import Map, Rotation, Step, steps
from .register import Register, apply

_OUTCOME_TO_Z = np.array([[1.0, 1.0], [1.0, -1.0]])


def _as_map(step: Step) -> Map:
    if isinstance(step, Rotation):
        pauli = pauli_matrix(step.word)
        parts, angle = [0 * pauli, np.eye(len(pauli)), -1j * pauli], step.angle / 2
    else:
        matrix = step.matrix  # type: ignore[union-attr]
        parts, angle = [without_phase(matrix) if len(matrix) == 2 else matrix], None
    real = [np.block([[part.real, -part.imag], [part.imag, part.real]]) for part in parts]
    return Map((0, *(qubit + 1 for qubit in step.qubits)), np.array(real), angle)


class _Reader:
    """The outputs of one measurement basis."""

    def __init__(self, basis: Basis) -> None:
        program = basis.program
        self.turns = [(Constant(m.parts[0]), m.axes) for m in map(_as_map, basis.rotations)]
        self.axes = [qubit + 3 for qubit in basis.qubits]
        self.picks = None
        if (strings := program.strings) is not None:
            # Per qubit, a Walsh transform turns probabilities into every product of Zs.
            confusion = np.array([program.confusion(qubit) for qubit in basis.qubits])
            self.maps = Constant(_OUTCOME_TO_Z @ confusion)
            bit = {qubit: 1 << place for place, qubit in enumerate(reversed(basis.qubits))}
            picks = [sum(bit[qubit] for qubit, _ in strings[output]) for output in basis.outputs]
            self.picks = Constant(np.array(picks))

    def __call__(self, state: Tensor) -> Tensor:
        for matrix, axes in self.turns:
            state = apply(state, matrix.like(state), axes)
        count = len(self.axes)
        squares = state.square().movedim(self.axes, list(range(-count, 0)))
        probabilities = squares.flatten(2).unflatten(2, (-1, 2**count)).sum(2)
        if self.picks is None:
            return probabilities
        return self.picks.gather(apply_per_qubit(self.maps.like(state), probabilities))


class PortableStateVector:
    def __init__(self, plan: StateVector) -> None:
        self.program = program = plan.program
        start = [np.array([1.0, 0.0])] * (program.n_qubits + 1)
        self.register = Register(start, map(_as_map, steps(program)), shared=1)
        bases = [] if program.reads_state else measurement_bases(program)
        self.readers = list(map(_Reader, bases))
        self.order = Constant(np.argsort([output for basis in bases for output in basis.outputs]))

    def _load(self, inputs: Tensor) -> Tensor:
        program = self.program
        size, count = 2 ** (program.n_qubits + 1), program.n_amplitudes
        padded = torch.nn.functional.pad(inputs[..., :count], (0, size - count))
        state = padded.unflatten(-1, [2] * (program.n_qubits + 1))
        return state.movedim(list(range(-len(program.loaded), 0)), [q + 3 for q in program.loaded])

    def at(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        final_state = self.register.at(weights, self._load if self.program.loaded else None)

        def outputs(inputs: Tensor) -> Tensor:
            state = final_state(inputs)
            if self.program.reads_state:
                return state.movedim(2, -1).flatten(2)
            return self.order.gather(torch.cat([read(state) for read in self.readers], -1))

        return outputs
