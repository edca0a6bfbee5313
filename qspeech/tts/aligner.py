"""Finding how many frames each symbol of a transcript lasts, with no labels and no network.

Each symbol has a Gaussian over cepstra. Starting from an even spread, they are estimated in turn
with the likeliest monotonic alignment under them.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit
from scipy.fft import dct

_CEPSTRA = 16
_ROUNDS, _ROUNDS_WITH_PRIOR = 16, 8
_PRIOR = 0.02
"""At first, the cost of a frame for each squared frame of distance from the diagonal."""
_BORROWED_FRAMES = 10
"""How many frames' worth of the whole corpus's statistics each symbol gets, in case it is rare."""


@njit(cache=True)
def monotonic_durations(scores: np.ndarray, may_be_skipped: np.ndarray) -> np.ndarray:
    """The frames for each symbol that maximise the sum of `scores` (symbols, frames), in order."""
    n_symbols, n_frames = scores.shape
    # best[t] is the score of giving the first t frames to the symbols so far.
    best = np.full(n_frames + 1, -np.inf)
    best[0] = 0.0
    starts = np.zeros((n_symbols, n_frames + 1), np.int32)
    for symbol in range(n_symbols):
        within, start = -np.inf, 0
        for frame in range(n_frames + 1):
            before = best[frame]
            is_skipped = may_be_skipped[symbol] and before > within
            best[frame] = before if is_skipped else within
            starts[symbol, frame] = frame if is_skipped else start
            if before > within:
                within, start = before, frame
            if frame < n_frames:
                within += scores[symbol, frame]
    durations, end = np.zeros(n_symbols, np.int64), n_frames
    for symbol in range(n_symbols - 1, -1, -1):
        durations[symbol] = end - starts[symbol, end]
        end = starts[symbol, end]
    return durations


def _features(frames: np.ndarray) -> np.ndarray:
    """Each frame's cepstra and their slopes, the squares of both, and a 1."""
    cepstra = dct(frames.astype(np.float32), norm="ortho")[:, :_CEPSTRA]
    edged = np.pad(cepstra, ((1, 1), (0, 0)), "edge")
    values = np.hstack([cepstra, edged[2:] - edged[:-2]])
    return np.hstack([values, values**2, np.ones_like(values[:, :1])])


class Aligner:
    """Args:
    texts: Each clip's symbols, as numbers.
    frames: Its mel frames, at least one for each symbol that has a sound.
    has_sound: For each number, whether its symbol must get a frame.
    """

    def __init__(
        self, texts: Sequence[np.ndarray], frames: Sequence[np.ndarray], has_sound: np.ndarray
    ) -> None:
        self._has_sound = has_sound
        clips = list(zip(texts, map(_features, frames), strict=True))
        self._weights = np.zeros((len(has_sound), clips[0][1].shape[1]), np.float32)
        for done in range(_ROUNDS):
            prior = _PRIOR * 0.5**done if done < _ROUNDS_WITH_PRIOR else 0.0
            sums = np.zeros(self._weights.shape)
            for text, features in clips:
                owners = text.repeat(self._durations(text, features, prior))
                sums += (np.arange(len(sums))[:, None] == owners).astype(np.float32) @ features
            self._weights = self._log_densities(sums)

    @staticmethod
    def _log_densities(sums: np.ndarray) -> np.ndarray:
        """From each symbol's summed features, the weights that make a frame's log density."""
        sums = sums + _BORROWED_FRAMES * sums.sum(0) / sums[:, -1].sum()
        means, squares = np.split(sums[:, :-1] / sums[:, -1:], 2, axis=1)
        variances = np.maximum(squares - means**2, 1e-4)
        constants = -(means**2 / variances + np.log(variances)).sum(1, keepdims=True) / 2
        return np.hstack([means / variances, -0.5 / variances, constants]).astype(np.float32)

    def _durations(self, text: np.ndarray, features: np.ndarray, prior: float) -> np.ndarray:
        scores, sounds = self._weights[text] @ features.T, self._has_sound[text]
        if prior:
            # A symbol without a sound is expected to be brief.
            widths = np.where(sounds, 1.0, 0.3)
            middles = (widths.cumsum() - widths / 2) / widths.sum() * len(features)
            gaps = (middles[:, None] - np.arange(len(features)) - 0.5).astype(np.float32)
            scores -= prior * gaps**2
        return monotonic_durations(scores, ~sounds)

    def durations(self, text: np.ndarray, frames: np.ndarray) -> np.ndarray:
        return self._durations(text, _features(frames), 0.0)
