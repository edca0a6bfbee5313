"""Linear maps on 2ⁿ numbers that are products of one small factor for each qubit."""

from functools import reduce

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Constant, apply_per_qubit

_QUBITS_AT_ONCE = 6


class PerQubit:
    """Matrices (n, 2, 2), one for each bit of the last axis."""

    def __init__(self, matrices: np.ndarray) -> None:
        shares = np.array_split(matrices, -(-len(matrices) // _QUBITS_AT_ONCE))
        self.matrices = [Constant(reduce(np.kron, share)) for share in shares]

    def __call__(self, values: Tensor) -> Tensor:
        return apply_per_qubit([matrix.like(values) for matrix in self.matrices], values)


class Parities:
    """K vectors of 2ⁿ numbers, each the product of a pair (K, n, 2) for each qubit.

    With pairs (1, 1) and (1, −1), they are the signs of words of Z. Only the products over each
    half of the qubits are stored.
    """

    def __init__(self, pairs: np.ndarray) -> None:
        split = 0 if pairs.shape[1] <= _QUBITS_AT_ONCE else pairs.shape[1] // 2
        self.is_split = bool(split)
        self.high, self.low = (Constant(_products(half)) for half in np.split(pairs, [split], 1))

    def combined(self, coefficients: Tensor) -> Tensor:
        """The sum of the vectors with these coefficients: (G, K, R) → (G, 2ⁿ, R)."""
        high, low = self.high.like(coefficients), self.low.like(coefficients)
        if not self.is_split:
            return low.T @ coefficients
        spread = low[..., None] * coefficients[:, :, None]
        return (high.T @ spread.flatten(2)).unflatten(2, spread.shape[2:]).flatten(1, 2)

    def overlaps(self, values: Tensor) -> Tensor:
        """Each vector's product with the values: (G, 2ⁿ, R) → (G, K, R)."""
        high, low = self.high.like(values), self.low.like(values)
        if not self.is_split:
            return low @ values
        halves = values.unflatten(1, (high.shape[1], low.shape[1]))
        partial = (high @ halves.flatten(2)).unflatten(2, halves.shape[2:])
        return torch.sum(partial * low[..., None], 2)


def _products(pairs: np.ndarray) -> np.ndarray:
    products = np.ones((len(pairs), 1))
    for pair in pairs.swapaxes(0, 1):
        products = (products[:, :, None] * pair[:, None]).reshape(len(pairs), -1)
    return products
