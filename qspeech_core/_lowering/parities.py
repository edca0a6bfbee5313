"""Outcome probabilities as the means of parities, for whatever gives only Pauli strings."""

from itertools import compress, product

import torch
from torch import Tensor

from .._ir.circuit import Circuit
from .._ir.measurement import Measurement


def as_parities(circuit: Circuit) -> Circuit:
    """A circuit that measures probabilities, with Z on every subset of those qubits instead."""
    names = [f"Z{qubit}" for qubit in circuit.measurement.read_qubits(circuit.n_qubits)]
    _, *subsets = product((False, True), repeat=len(names))
    return circuit.measuring(Measurement(" ".join(compress(names, subset)) for subset in subsets))


def from_parities(means: Tensor) -> Tensor:
    """The probabilities (..., 2ᵐ) behind the outputs (..., 2ᵐ − 1) of `as_parities`."""
    return walsh(torch.cat([torch.ones_like(means[..., :1]), means], -1))


def walsh(values: Tensor) -> Tensor:
    """The Walsh–Hadamard transform of the last axis, divided by its length."""
    for bit in range(values.shape[-1].bit_length() - 1):
        low, high = values.unflatten(-1, (2**bit, 2, -1)).unbind(-2)
        values = (torch.stack([low + high, low - high], -2) / 2).flatten(-3)
    return values
