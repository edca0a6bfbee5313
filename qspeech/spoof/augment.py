"""Lossy codecs, and the three kinds of nuisance in RawBoost (Tak et al., 2022)."""

import numpy as np
from scipy import signal

from ..data.audio import through_codec
from ..task.encoders.config import RATE
from .config import SpoofConfig

_BIT_RATES = {"mp3": (16, 96), "aac": (16, 64), "opus": (8, 64)}


def _coloured(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Through a filter with a few random notches."""
    grid = np.linspace(0, 1, 129)
    gains = np.ones_like(grid)
    for centre, width in zip(rng.uniform(0, 1, 5), rng.uniform(0.01, 0.06, 5), strict=True):
        gains *= 1 - 0.9 * np.exp(-(((grid - centre) / width) ** 2))
    return signal.fftconvolve(samples, signal.firwin2(101, grid, gains), "same")


def rawboost(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Convolutive noise, linear and not, impulses that follow the signal, and steady noise."""
    peak = np.abs(samples).max()
    if not peak:
        return samples
    unit = samples / peak
    result = _coloured(unit, rng)
    for power in (2, 3):
        result += _coloured(unit**power, rng) * 10 ** (-rng.uniform(15, 30) / 20)
    hit = rng.random(len(unit)) < rng.uniform(0, 0.05)
    result += hit * result * rng.uniform(-1, 1, len(unit)) * rng.uniform(-1, 1, len(unit))
    noise = _coloured(rng.standard_normal(len(unit)), rng)
    result += noise * result.std() / noise.std() * 10 ** (-rng.uniform(15, 40) / 20)
    result -= result.mean()
    return (result * peak / np.abs(result).max()).astype(np.float32)


def augmented(samples: np.ndarray, config: SpoofConfig, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < config.rawboost:
        samples = rawboost(samples, rng)
    if rng.random() < config.codecs:
        codec = str(rng.choice(list(_BIT_RATES)))
        kilobits = np.exp(rng.uniform(*np.log(_BIT_RATES[codec])))
        samples = through_codec(samples, RATE, codec, 8000 * round(kilobits / 8))
    return samples
