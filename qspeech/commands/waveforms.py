"""Clips as the fixed-length waveforms that the model takes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..data.audio import read_many
from .config import MAX_SECONDS, RATE, CommandsConfig

_QUIETEST = 1e-4


def decoded(paths: Sequence[Path]) -> Iterator[np.ndarray | None]:
    """`read_many`, each clip at a peak of 1, which keeps it precise in the cache's half floats."""
    for clip in read_many(paths, RATE, MAX_SECONDS):
        yield None if clip is None else clip / max(np.abs(clip).max(), _QUIETEST)


def _loudest(samples: np.ndarray, length: int) -> np.ndarray:
    """The `length` samples around the middle of the stretch with the most energy."""
    energy = np.concatenate([[0], np.square(samples, dtype=np.float64).cumsum()])
    windows = energy[length:] - energy[:-length]
    good = windows >= 0.99 * windows.max()
    best = int(windows.argmax())
    # A short word fits many windows equally well, and belongs in the middle one.
    before, after = (
        np.append(good[best::-1], False).argmin(),
        np.append(good[best:], False).argmin(),
    )
    start = best + (after - before) // 2
    return samples[start : start + length]


def stack(clips: Sequence[np.ndarray], length: int) -> Tensor:
    """Longer clips are cut to their loudest stretch, and shorter ones centred in silence."""
    batch = np.zeros((len(clips), length), clips[0].dtype)
    for row, samples in zip(batch, clips, strict=True):
        kept = _loudest(samples, length) if len(samples) > length else samples
        start = (length - len(kept)) // 2
        row[start : start + len(kept)] = kept
    return torch.from_numpy(batch).float()


def augmented(batch: Tensor, config: CommandsConfig, rng: np.random.Generator) -> Tensor:
    """A random speed for each few clips, and a random shift in time and a sign for each."""
    if not (config.shift or config.speed):
        return batch
    length, reach = batch.shape[1], round(config.shift * RATE)
    result = np.zeros(batch.shape, np.float32)
    for start in range(0, len(batch), 8):
        size = round(length * (1 + config.speed * rng.uniform(-1, 1)))
        rows = functional.interpolate(batch[None, start : start + 8], size, mode="linear")[
            0
        ].numpy()
        offsets = (length - size) // 2 + rng.integers(-reach, reach + 1, len(rows))
        signs = rng.choice(np.array([-1, 1], np.float32), len(rows))
        for target, row, offset, sign in zip(
            result[start:], rows, offsets.tolist(), signs, strict=False
        ):
            first, last = max(0, offset), min(length, offset + size)
            np.multiply(row[first - offset : last - offset], sign, out=target[first:last])
    return torch.from_numpy(result)
