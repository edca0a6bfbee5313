"""Mixup (Zhang et al., 2018): each clip is mixed with another, and so is its label."""

import numpy as np
import torch
from torch import Tensor

from ..task.waveforms.batching import QUIETEST


def mixed_up(
    batch: tuple[Tensor, ...], largest_share: float, rng: np.random.Generator
) -> tuple[Tensor, ...]:
    """Each clip with a share of the one before it, which is first brought to its loudness.

    Args:
        batch: Waveforms, their lengths if they differ, and each class's probability.
    """
    waveforms, *lengths, chances = batch
    shares = torch.from_numpy(largest_share * rng.random((len(waveforms), 1), np.float32))
    samples = lengths[0][:, None] if lengths else waveforms.shape[1]
    levels = (waveforms.norm(dim=1, keepdim=True) / samples**0.5).clamp(min=QUIETEST)
    others = waveforms.roll(1, 0).mul_(levels / levels.roll(1, 0))
    return (
        waveforms.lerp(others, shares),
        *(own.maximum(own.roll(1)) for own in lengths),
        chances.lerp(chances.roll(1, 0), shares),
    )
