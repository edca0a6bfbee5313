"""Background noise, of which each split has its own part."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...data.audio import stream_audio
from ...data.clips import Clip
from ...data.files import expand_paths
from ...errors import InputError

MAX_SECONDS = 7200
_PARTS = {"train": (0.0, 0.6), "validation": (0.6, 0.8), "test": (0.8, 1.0)}
_DECIBELS_BELOW = (5, 30)


def noise_files(chosen: str | None, of_corpus: Sequence[Path]) -> list[Path]:
    return list(of_corpus) if chosen is None else expand_paths(chosen)


class Background:
    """One split's part of each recording. So a test hears no noise that training has heard.

    Attributes:
        samples: Those parts end to end, each at a root mean square of 1.
        spans: Where they are in their files.
    """

    def __init__(self, files: Sequence[Path], rate: int, split: str) -> None:
        parts, self.spans, total = [np.zeros(0, np.float32)], list[Clip](), 0
        for file in files:
            blocks = []
            for block in stream_audio(file, rate):
                blocks.append(block)
                if (total := total + len(block)) > MAX_SECONDS * rate:
                    raise InputError(f"background noise is limited to {MAX_SECONDS // 3600} hours")
            whole = np.concatenate(blocks)
            first, last = (round(share * len(whole)) for share in _PARTS[split])
            if last > first and (level := whole[first:last].std()):
                parts.append(whole[first:last] / level)
                self.spans.append(Clip(str(file), file, start=first / rate, end=last / rate))
        self.samples = np.concatenate(parts)

    def stretch(self, length: int, rng: np.random.Generator) -> np.ndarray:
        start = rng.integers(len(self.samples))
        found = self.samples[start : start + length]
        return found if len(found) == length else np.resize(np.roll(self.samples, -start), length)

    def add_to(self, row: np.ndarray, rng: np.random.Generator) -> None:
        """Mix noise into a clip in place, from 5 to 30 dB below it."""
        level = np.sqrt(row @ row / len(row)) * 10 ** (-rng.uniform(*_DECIBELS_BELOW) / 20)
        row += np.float32(level) * self.stretch(len(row), rng)
