"""Which trials are bona fide."""

from collections.abc import Sequence

import numpy as np

from ..data.clips import Clip
from ..data.corpora.request import Target

BONA_FIDE, SPOOF = "bonafide", "spoof"
TARGET = Target(
    has_classes=True,
    vocabulary={
        **dict.fromkeys(("bonafide", "real", "genuine", "human"), BONA_FIDE),
        **dict.fromkeys(("spoof", "spoofed", "fake", "synthetic", "deepfake"), SPOOF),
    },
)


def is_bona_fide(clips: Sequence[Clip]) -> np.ndarray:
    return np.array([clip.label == BONA_FIDE for clip in clips])
