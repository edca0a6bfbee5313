"""The product state at the front of a program."""

from dataclasses import dataclass

import numpy as np

from qspeech_core import Input, Parameter, Program

from .steps import Rotation, Step, cleaned, steps, transfer


def takes_input(step: Step) -> bool:
    return isinstance(step, Rotation) and isinstance(step.angle, Input)


@dataclass(frozen=True)
class Encoded:
    """A program, split after the fixed gates and the one input rotation that start each qubit.

    Attributes:
        states: Each qubit's (⟨I⟩, ⟨X⟩, ⟨Y⟩, ⟨Z⟩), as coefficients of (1, cos θ, sin θ, unused).
        angles: The θ of each qubit that has one.
        rest: The remaining steps.
    """

    program: Program
    states: np.ndarray
    angles: dict[int, Parameter]
    rest: list[Step]

    @classmethod
    def of(cls, program: Program) -> "Encoded":
        states = np.zeros((program.n_qubits, 4, 4))
        states[:, [0, 3], 0] = 1
        angles: dict[int, Parameter] = {}
        started: set[int] = set()
        rest = []
        for step in steps(program):
            qubit = step.qubits[0]
            is_alone = len(step.qubits) == 1 and qubit not in started
            if is_alone and not isinstance(step, Rotation):
                states[qubit] = transfer(step)[0] @ states[qubit]
            elif (
                is_alone
                and isinstance(step, Rotation)
                and takes_input(step)
                and qubit not in angles
            ):
                angles[qubit] = step.angle
                states[qubit, :, :3] = (transfer(step) @ states[qubit, :, 0]).T
            else:
                started.update(step.qubits)
                rest.append(step)
        return cls(program, cleaned(states), angles, rest)
