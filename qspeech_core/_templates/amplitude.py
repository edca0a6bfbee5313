"""Preparing real amplitudes with uniformly controlled RY gates, in Gray-code order."""

import torch
from torch import Tensor

from .._ir.angles import Input
from .._ir.circuit import Encoding
from .._ir.gates import Gate


def _gray(index: int) -> int:
    return index ^ (index >> 1)


def amplitude_encoding(n_qubits: int) -> Encoding:
    """The gates, driven by the 2ⁿ − 1 inputs that `amplitude_angles` gives."""
    gates = []
    for target in range(n_qubits):
        size = 2**target
        for step in range(size):
            gates.append(Gate("ry", [target], Input(size - 1 + _gray(step))))
            if target:
                changed = _gray(step) ^ _gray((step + 1) % size)
                gates.append(Gate("cx", [target - changed.bit_length(), target]))
    return Encoding(gates)


def _walsh(values: Tensor) -> Tensor:
    """The Walsh–Hadamard transform of the last axis, divided by its length."""
    for bit in range(values.shape[-1].bit_length() - 1):
        low, high = values.unflatten(-1, (2**bit, 2, -1)).unbind(-2)
        values = (torch.stack([low + high, low - high], -2) / 2).flatten(-3)
    return values


def amplitude_angles(features: Tensor) -> Tensor:
    """Angles (..., 2ⁿ − 1) that prepare features / ‖features‖. All zeros give |0…0⟩."""
    # Angles do not depend on the scale; dividing it out keeps the squares below in range.
    peak = features.detach().abs().amax(-1, keepdim=True)
    values = features / torch.where(peak < 1e-20, 1.0, peak)
    levels = []
    while values.shape[-1] > 1:
        left, right = values.unflatten(-1, (-1, 2)).unbind(-1)
        # The angle of (0, 0) is arbitrary and its gradient infinite: use (1, 0) there.
        empty = left.square() + right.square() < 1e-24
        left = torch.where(empty, 1.0, left)
        levels.append(_walsh(2 * torch.atan2(right, left)))
        values = torch.where(empty, 0.0, (left.square() + right.square()).sqrt())
    return torch.cat(levels[::-1], -1)
