"""Fitting a detector's ripple check, by logistic regression."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from qspeech_models import spectral_ripple

from ..data.cache import ArrayCache
from ..data.clips import Clip
from .keys import is_bona_fide

MOST_CLIPS = 2000
_STRENGTH = 0.001
"""Of the regularisation. With less of it, the check learns the training voices' own harmonics."""
Copy = tuple[Clip, int]


def fit(check: Any, copies: dict[str, Copy], samples: Callable[[Clip, int], np.ndarray]) -> None:
    """`copies` are named for their `samples`, whose ripples are cached."""
    from sklearn.linear_model import LogisticRegression

    def measured(missing: Sequence[Copy]) -> Iterator[np.ndarray]:
        return (spectral_ripple(torch.from_numpy(samples(*c))[None])[0].numpy() for c in missing)

    cache = ArrayCache("ripples", len(check.weight), np.float32)
    cache.fill(copies, measured, "measuring")
    found = LogisticRegression(C=_STRENGTH, class_weight="balanced", max_iter=500).fit(
        cache.read(list(copies)), is_bona_fide([clip for clip, _ in copies.values()])
    )
    check.weight.copy_(torch.from_numpy(found.coef_[0]))
    check.bias.fill_(found.intercept_[0])
