"""Pauli words as matrices, and matrices as sums of them. The first qubit is most significant."""

from functools import cache, reduce

import numpy as np

PAULIS = {
    "I": np.eye(2, dtype=complex),
    "X": np.array([[0, 1], [1, 0]], dtype=complex),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]).astype(complex),
}
_NEGLIGIBLE = 1e-12


@cache
def pauli_matrix(word: str) -> np.ndarray:
    """The matrix of a Pauli word such as "ZX"."""
    return reduce(np.kron, (PAULIS[letter] for letter in word))


def pauli_sum(hermitian: np.ndarray) -> dict[str, float]:
    """The Pauli words that add up to a Hermitian matrix, with their coefficients."""
    if len(hermitian) == 1:
        return {"": float(hermitian[0, 0].real)}
    blocks = hermitian.reshape(2, len(hermitian) // 2, 2, -1)
    parts = {
        letter: np.einsum("ba,aibj->ij", pauli, blocks) / 2 for letter, pauli in PAULIS.items()
    }
    return {
        letter + rest: coefficient
        for letter, part in parts.items()
        if np.abs(part).max() > _NEGLIGIBLE
        for rest, coefficient in pauli_sum(part).items()
    }
