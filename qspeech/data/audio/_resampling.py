"""Changing the rate of samples that arrive in chunks."""

import av
import numpy as np

from qspeech_core import whole_number


class Resampler:
    def __init__(self, given_rate: int, rate: int) -> None:
        self.given_rate = whole_number("the samples' rate", given_rate, 4000, 384_000)
        self._resampler = av.AudioResampler("flt", "mono", rate)

    def _joined(self, frame: av.AudioFrame | None) -> np.ndarray:
        blocks = (block.to_ndarray()[0] for block in self._resampler.resample(frame))
        return np.concatenate([np.zeros(0, np.float32), *blocks])

    def resample(self, samples: np.ndarray) -> np.ndarray:
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = self.given_rate
        return self._joined(frame)

    def flush(self) -> np.ndarray:
        """The last samples, which the filter has held back."""
        return self._joined(None)
