"""How high a corpus's recordings reach. Telephone speech, saved at 16 kHz, still ends at 4 kHz."""

import math
from collections.abc import Sequence

import numpy as np

_FRAME, _STEP_HZ = 512, 500
_LEAST_HZ = 4000
_DECIBELS_BELOW = 55


def highest_hz(clips: Sequence[np.ndarray], rate: int) -> float:
    """The frequency above which the clips' mean spectrum is 55 dB below its peak, or more."""
    total = np.zeros(_FRAME // 2 + 1)
    for samples in clips:
        # A padded frame would end in a step, which has every frequency.
        frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
        power = np.square(abs(np.fft.rfft(frames * np.blackman(_FRAME)))).sum(0)
        total += power / (power.sum() or 1)
    top = np.flatnonzero(total >= total.max() * 10 ** (-_DECIBELS_BELOW / 10))[-1] * rate / _FRAME
    return min(rate / 2, max(_LEAST_HZ, _STEP_HZ * math.floor(top / _STEP_HZ + 0.25)))
