"""Spotting in a stream that arrives in chunks, with constant memory."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..data.audio import Resampler
from ..errors import InputError
from .events import WINDOWS_A_SECOND, peaks, reach, sliding

_SECONDS_AT_ONCE = 10


class Spotter:
    """Feed it a microphone's chunks. An event comes about 1.8 s after the middle of its word.

    Each event has its "label", its "score", and in seconds its "time" and its window's "start" and
    "end". The size of the chunks does not change them.
    """

    def __init__(
        self,
        chances: Callable[[np.ndarray], np.ndarray],
        keywords: Sequence[str],
        threshold: float,
        smoothing: int,
        length: int,
        rate: int,
        given_rate: int,
    ) -> None:
        self._chances, self._keywords, self._threshold = chances, keywords, threshold
        self._smoothing, self._reach = smoothing, reach(smoothing)
        self._length, self._rate, self._resampler = length, rate, Resampler(given_rate, rate)
        # Half a window of silence, so that window k is centred on the time k/10.
        self._samples, self._heard = np.zeros(length // 2, np.float32), 0
        self._scores = np.zeros((0, len(keywords)))
        self._first_kept = self._decided = 0
        self._has_finished = False

    def feed(self, samples: Any) -> list[dict[str, Any]]:
        """The events that these mono samples complete. They are floats, or 16-bit integers."""
        chunk = np.asarray(samples)
        if self._has_finished:
            raise InputError("this stream has finished; make a new spotter")
        if chunk.ndim == 2 and chunk.shape[1] == 1:
            chunk = chunk[:, 0]
        if chunk.ndim != 1 or not (chunk.dtype.kind == "f" or chunk.dtype == np.int16):
            raise InputError(
                f"samples must be one channel of floats or int16, got {chunk.dtype} {chunk.shape}"
            )
        if not np.isfinite(chunk).all():
            raise InputError("the samples are not all finite")
        scaled = chunk.astype(np.float32) / np.float32(2**15 if chunk.dtype == np.int16 else 1)
        events, size = [], _SECONDS_AT_ONCE * self._resampler.given_rate
        for start in range(0, len(scaled), size):
            self._listen(self._resampler.resample(scaled[start : start + size]))
            events += self._events(self._reach)
        return events

    def finish(self) -> list[dict[str, Any]]:
        """The events in the last moments of the stream."""
        if self._has_finished:
            return []
        self._has_finished = True
        self._listen(self._resampler.flush())
        self._listen(np.zeros(self._length // 2, np.float32), is_heard=False)
        return self._events(0)

    def _listen(self, samples: np.ndarray, is_heard: bool = True) -> None:
        self._samples = np.concatenate([self._samples, samples])
        self._heard += len(samples) * is_heard
        if len(windows := sliding(self._samples, self._length, self._rate)):
            self._scores = np.concatenate([self._scores, self._chances(windows)])
            self._samples = self._samples[len(windows) * (self._rate // WINDOWS_A_SECOND) :]

    def _events(self, undecided: int) -> list[dict[str, Any]]:
        """Those that are not among the last `undecided` windows."""
        end = self._first_kept + len(self._scores) - undecided
        if end <= self._decided:
            return []
        found = [
            self._event(self._first_kept + peak.window, peak.keyword, peak.score)
            for peak in peaks(self._scores, self._smoothing)
            if self._decided <= self._first_kept + peak.window < end
            and peak.score >= self._threshold
        ]
        dropped = max(0, end - self._reach - self._first_kept)
        self._scores, self._first_kept = self._scores[dropped:], self._first_kept + dropped
        self._decided = end
        return found

    def _event(self, window: int, keyword: int, score: float) -> dict[str, Any]:
        time = window * (self._rate // WINDOWS_A_SECOND) / self._rate
        half, heard = self._length / self._rate / 2, self._heard / self._rate
        times = {"time": time, "start": max(0.0, time - half), "end": min(heard, time + half)}
        return {"label": self._keywords[keyword], "score": score} | {
            name: round(seconds, 2) for name, seconds in times.items()
        }
