"""Clips as the batches that a model takes."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from qspeech_models import padded

from ...data.audio import read_clips
from ...data.clips import Clip
from ...errors import InputError
from ..run import Run
from .config import MAX_SECONDS, WaveformConfig

SHORTEST = 8000
"""The fewest samples that a model gets. A shorter clip is centred in silence."""
QUIETEST = 1e-4

Batch = tuple[Tensor, ...]
"""Waveforms (batch, samples) and, where clips keep their own, their lengths."""


def decoded(clips: Sequence[Clip], config: WaveformConfig) -> Iterator[np.ndarray | None]:
    """`read_clips`, at the model's rate and level."""
    for samples in read_clips(clips, config.rate, MAX_SECONDS):
        yield None if samples is None else levelled(samples, config)


def levelled(samples: np.ndarray, config: WaveformConfig) -> np.ndarray:
    return samples / max(np.abs(samples).max(), QUIETEST) if config.normalise else samples


def is_silent(samples: np.ndarray, rate: int) -> bool:
    """Whether no 20 ms rise above −80 dB of full scale. Dither and a constant offset do not."""
    frame = rate // 50
    whole = np.pad(samples, (0, -len(samples) % frame), "edge")
    return bool(whole.reshape(-1, frame).std(1).max() < QUIETEST)


def loudest(samples: np.ndarray, length: int) -> slice:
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
    return slice(int(start), int(start) + length)


def stack(clips: Sequence[np.ndarray], length: int) -> Tensor:
    """Longer clips are cut to their loudest stretch, and shorter ones centred in silence."""
    batch = np.zeros((len(clips), length), clips[0].dtype)
    for row, samples in zip(batch, clips, strict=True):
        kept = samples[loudest(samples, length)] if len(samples) > length else samples
        start = (length - len(kept)) // 2
        row[start : start + len(kept)] = kept
    return torch.from_numpy(batch).float()


def augmented(batch: Tensor, config: WaveformConfig, rng: np.random.Generator) -> Tensor:
    """A random speed for each few clips, and a random shift in time and a sign for each."""
    if not (config.shift or config.speed):
        return batch
    length = batch.shape[1]
    reach = min(round(config.shift * config.rate), length // 2)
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


def batched(
    clips: Sequence[np.ndarray],
    length: int | None,
    config: WaveformConfig,
    rng: np.random.Generator | None = None,
) -> Batch:
    """Clips at one `length`, or else each at its own. They are augmented if there is an `rng`."""

    def prepared(alike: Sequence[np.ndarray], length: int) -> Tensor:
        batch = stack(alike, length)
        return batch if rng is None else augmented(batch, config, rng)

    if length is not None:
        return (prepared(clips, length),)
    return padded([prepared([clip], max(SHORTEST, len(clip)))[0] for clip in clips])


def arguments(model: nn.Module, waveforms: Tensor, lengths: Tensor | None = None) -> Batch:
    """A batch as this model takes it: `forward` may need lengths, allow them or have none."""
    _, *others = inspect.signature(model.forward).parameters.values()
    if not others:
        return (waveforms,)
    if lengths is None and others[0].default is inspect.Parameter.empty:
        lengths = torch.full_like(waveforms[:, 0], waveforms.shape[1], dtype=torch.int64)
    return (waveforms,) if lengths is None else (waveforms, lengths)


def outputs_of(model: nn.Module, *batch: Any) -> Tensor:
    return model(*arguments(model, *batch))


def check_outputs(run: Run, n_outputs: int) -> None:
    """Refuse a model of another shape, which a loss might broadcast without a word."""
    with run.use("native"), torch.no_grad():
        found = run.example_output()
    shape = tuple(found.shape) if isinstance(found, Tensor) else type(found).__name__
    if shape != (1, n_outputs):
        raise InputError(
            f"the model must map waveforms (batch, samples) to (batch, {n_outputs}); "
            f"for one clip it gave {shape}"
        )
