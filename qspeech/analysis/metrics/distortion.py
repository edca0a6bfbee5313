"""Mel-cepstral distortion."""

import math

import numpy as np
from scipy.fft import dct
from scipy.spatial.distance import cdist

_COEFFICIENTS = 13


def warped_distance(costs: np.ndarray) -> float:
    """The mean cost along the cheapest monotonic path, where a diagonal step counts twice."""
    best = np.full(costs.shape[1] + 1, np.inf)
    best[0] = 0
    for row in costs:
        entering, along = np.minimum(best[1:] + row, best[:-1] + 2 * row), row.cumsum()
        best = np.append(np.inf, np.minimum.accumulate(entering - along) + along)
    return float(best[-1] / sum(costs.shape))


def mel_cepstral_distortion(first: np.ndarray, second: np.ndarray) -> float:
    """In dB, between natural-log mel magnitudes (frames, bands), after dynamic time warping.

    Coefficients 1 to 13 count, so loudness does not.
    """
    cepstra = [dct(mel)[:, 1 : 1 + _COEFFICIENTS] / (2 * mel.shape[1]) for mel in (first, second)]
    return 10 * math.sqrt(2) / math.log(10) * warped_distance(cdist(*cepstra))
