"""From the scores of sliding windows to events, and the threshold that keeps the right ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d, uniform_filter1d

WINDOWS_A_SECOND = 10
_APART = 8
"""An event is the best within this many windows on either side."""
LEAST_THRESHOLD = 0.3


class Peak(NamedTuple):
    window: int
    keyword: int
    score: float


def sliding(samples: np.ndarray, length: int, rate: int) -> np.ndarray:
    """Every whole window, as a view (windows, length)."""
    if len(samples) < length:
        return np.zeros((0, length), samples.dtype)
    return sliding_window_view(samples, length)[:: rate // WINDOWS_A_SECOND]


def reach(smoothing: int) -> int:
    """How many windows before and after it decide whether a window is an event."""
    return _APART + smoothing // 2


def peaks(chances: np.ndarray, smoothing: int) -> Iterator[Peak]:
    """From each window's probability of each keyword, the events at any threshold."""
    smooth = uniform_filter1d(chances.astype(float), smoothing, axis=0, mode="constant").round(6)
    best = smooth.max(1)
    for window in np.flatnonzero(best == maximum_filter1d(best, 2 * _APART + 1, mode="constant")):
        # Of equal scores, the first counts.
        if best[window] > best[max(0, window - _APART) : window].max(initial=0):
            yield Peak(int(window), int(smooth[window].argmax()), float(best[window]))


def hit_and_false(found: Sequence[Peak], truth: int) -> tuple[float, list[float]]:
    """Among one clip's peaks: its own keyword's best score, and the scores of all the others."""
    own = max(
        (peak for peak in found if peak.keyword == truth), key=lambda p: p.score, default=None
    )
    return own.score if own else 0.0, [peak.score for peak in found if peak is not own]


def threshold_for(false_scores: Sequence[float], allowed: float) -> float:
    """A threshold that at most `allowed` of these scores reach."""
    ranked = [1.0, *sorted(false_scores, reverse=True)][int(allowed) :]
    if len(ranked) < 2:
        return LEAST_THRESHOLD
    return max(LEAST_THRESHOLD, (ranked[0] + ranked[1]) / 2, float(np.nextafter(ranked[1], 2)))
