"""Cutting recordings into the windows that the detector judges, and noticing silence."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..data.clips import Clip
from ..errors import InputError
from ..task.encoders.config import RATE

_SHORTEST = RATE // 10
_FRAME = RATE // 50
_MIN_SPEECH_SECONDS = 0.5


def check_length(clip: Clip, n_samples: int) -> None:
    if n_samples < _SHORTEST:
        raise InputError(f"{clip.name} ({clip.path}) is shorter than {_SHORTEST / RATE} s")


def windows(
    blocks: Iterable[np.ndarray], length: int, to_the_end: bool = False
) -> Iterator[tuple[int, np.ndarray]]:
    """Each window's first sample and its samples. The last one overlaps so as to be whole.

    Unless `to_the_end` is set, there is none for a remainder of an eighth of a window or less.
    """
    held, start, done = np.zeros(0, np.float32), 0, 0
    for block in blocks:
        held = np.concatenate([held, block])
        while start + len(held) >= done + length:
            held, start = held[done - start :], done
            yield start, held[:length]
            done += length
    end = start + len(held)
    if not done or end - done > (0 if to_the_end else length // 8):
        yield max(0, end - length), held[-length:]


def _levels(samples: np.ndarray) -> np.ndarray:
    """Each 20 ms in dB of full scale."""
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return 10 * np.log10(frames.var(1) + 1e-12)


def has_speech(samples: np.ndarray) -> bool:
    """Whether half a second stands out from the background. A steady hiss or hum does not."""
    levels = _levels(samples)
    audible = levels[levels > -65]
    if len(audible) * _FRAME < _MIN_SPEECH_SECONDS * RATE:
        return False
    return bool(
        (audible > np.quantile(audible, 0.05) + 6).sum() * _FRAME >= _MIN_SPEECH_SECONDS * RATE
    )


def leading_silence(samples: np.ndarray) -> float:
    """The seconds before the first sound within 30 dB of the loudest."""
    levels = _levels(samples)
    return float((levels > levels.max() - 30).argmax() * _FRAME / RATE)
