"""What a method must compute so that the program's outputs follow, readout error included."""

from itertools import product

import numpy as np

from qspeech_core import PauliString, Program, expand_readout

Term = tuple[int, PauliString, float]
"""An output, and a Pauli string whose expectation value adds to it with this coefficient."""

OUTPUT, STATE_INDEX = range(2)
"""The columns of `pauli_places`."""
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


def pauli_index(n_qubits: int, qubit: int, code: int) -> int:
    """What a qubit's I, X, Y or Z adds to an index among all 4ⁿ strings. Qubit 0 is highest."""
    return code << 2 * (n_qubits - 1 - qubit)


def pauli_places(program: Program) -> tuple[np.ndarray, np.ndarray]:
    """Rows (output, index among all 4ⁿ strings) for the terms, and their coefficients."""
    terms, n_qubits = observable_terms(program), program.n_qubits
    places = [
        (output, sum(pauli_index(n_qubits, q, "IXYZ".index(letter)) for q, letter in string))
        for output, string, _ in terms
    ]
    return np.array(places), np.array([coefficient for _, _, coefficient in terms])


def outcome_maps(program: Program, from_paulis: bool) -> np.ndarray | None:
    """The 2×2 matrix for each measured qubit that turns a method's values into probabilities."""
    if program.strings is not None or not (from_paulis or np.any(program.readout)):
        return None
    confusion = np.array([program.confusion(qubit) for qubit in program.measured.values()])
    return confusion @ _Z_TO_OUTCOME if from_paulis else confusion
