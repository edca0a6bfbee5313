"""Shots in plain torch, drawn on the device that holds the probabilities."""

import numpy as np
import torch
from torch import Tensor


def sample(probabilities: Tensor, shots: int, rng: np.random.Generator) -> Tensor:
    """Frequencies (..., 2ᵐ). Each qubit in turn splits the shots of every outcome so far."""
    generator = torch.Generator(probabilities.device).manual_seed(int(rng.integers(2**63)))
    # torch's binomial loses digits in float32 once there are many trials.
    levels = [probabilities.double().clamp(min=0).nan_to_num(0, 0, 0)]
    while levels[-1].shape[-1] > 1:
        levels.append(levels[-1].unflatten(-1, (levels[-1].shape[-1] // 2, 2)).sum(-1))
    whole = levels.pop()
    counts = torch.full_like(whole, shots)
    for level in reversed(levels):
        zeros = torch.binomial(counts, (level[..., ::2] / whole).nan_to_num(0), generator)
        counts, whole = torch.stack([zeros, counts - zeros], -1).flatten(-2), level
    spoilt = 0 * probabilities.sum(-1, keepdim=True)
    return (counts / shots).to(probabilities.dtype) + spoilt
