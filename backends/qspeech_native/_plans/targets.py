"""What a method must compute so that the program's outputs follow, readout error included."""

from itertools import product

import numpy as np

from qspeech_core import PauliString, Program, expand_readout

Term = tuple[int, PauliString, float]
"""An output, and a Pauli string whose expectation value adds to it with this coefficient."""

_Z_TO_OUTCOME = np.array([[0.5, 0.5], [0.5, -0.5]])


def observable_terms(program: Program) -> list[Term]:
    """The outputs as sums of Pauli strings; for probabilities, the 2ᵐ strings of I and Z."""
    strings = program.strings
    if strings is None:
        choices = product(*[((), ((qubit, "Z"),)) for qubit in program.measured.values()])
        return [(output, sum(parts, ()), 1.0) for output, parts in enumerate(choices)]

    def misread(qubit: int) -> tuple[float, float]:
        up, down = program.readout[qubit]
        return 1 - up - down, down - up

    return [
        (output, part, coefficient)
        for output, string in enumerate(strings)
        for part, coefficient in expand_readout(string, misread)
    ]


def outcome_maps(program: Program, from_paulis: bool) -> np.ndarray | None:
    """The 2×2 matrix for each measured qubit that turns a method's values into probabilities."""
    if program.strings is not None or not (from_paulis or np.any(program.readout)):
        return None
    confusion = np.array([program.confusion(qubit) for qubit in program.measured.values()])
    return confusion @ _Z_TO_OUTCOME if from_paulis else confusion
