"""Cutting a long recording at its pauses, and finding where each word starts and ends."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from .units import Emitted

PIECE_SECONDS = 20
_PAUSE_SECONDS, _FRAMES_A_SECOND = 0.2, 100
_REACH_SECONDS, _DECIBELS_BELOW = 0.6, 25


def pieces(blocks: Iterable[np.ndarray], rate: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each piece's first sample and its samples. It ends at its second half's quietest moment."""
    held, start, most = np.zeros(0, np.float32), 0, PIECE_SECONDS * rate
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > most + rate:
            energy = uniform_filter1d(np.square(held[:most]), round(_PAUSE_SECONDS * rate))
            cut = most // 2 + int(energy[most // 2 :].argmin())
            yield start, held[:cut]
            held, start = held[cut:], start + cut
    yield start, held


def timed(
    words: Sequence[Emitted], n_steps: int, samples: np.ndarray, rate: int
) -> list[dict[str, Any]]:
    """Each word with its "start" and "end" in `samples`, in seconds.

    CTC marks a word at only a few steps. Two words part at the quietest moment between their
    marks, and each is then trimmed to where it is audible.
    """
    hop = rate // _FRAMES_A_SECOND
    frames = np.pad(samples, (0, -len(samples) % hop)).reshape(-1, hop)
    energy, reach = uniform_filter1d(frames.var(1), 3), round(_REACH_SECONDS * _FRAMES_A_SECOND)
    scale = len(energy) / n_steps
    marks = [(int(word.first * scale), int(word.last * scale)) for word in words]
    between = (slice(one[1], max(one[1], other[0]) + 1) for one, other in pairwise(marks))
    borders = [0, *(gap.start + int(energy[gap].argmin()) for gap in between), len(energy)]
    found = []
    for word, (first, last), (before, after) in zip(words, marks, pairwise(borders), strict=False):
        low, high = max(before, first - reach), min(after, last + reach)
        own = energy[low : max(high, low + 1)]
        audible = low + np.flatnonzero(own >= own.max() * 10 ** (-_DECIBELS_BELOW / 10))
        start, end = float(audible[0] * hop / rate), float((audible[-1] + 1) * hop / rate)
        found.append({"word": word.word, "start": start, "end": end, "score": word.score})
    return found
