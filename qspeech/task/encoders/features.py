"""A frozen encoder's features, which are computed once and kept on disk."""

from typing import Any

import numpy as np
import torch

from ...data.cache import ArrayCache


def feature_cache(facts: dict[str, Any], how_cut: Any) -> ArrayCache:
    """`how_cut` is whatever else decides the samples that the encoder gets for a clip."""
    names = "encoder", "encoder_digest", "layers", "normalise", "rate"
    cut_short = [] if facts.get("final_norm", True) else ["no final norm"]
    return ArrayCache("features", [[facts[name] for name in names], how_cut, *cut_short])


def features(model: Any, samples: np.ndarray) -> np.ndarray:
    """(frames, layers, hidden)."""
    waveform = torch.from_numpy(samples)[None].to(next(model.parameters()).device)
    if not model.frozen:
        return model.features(waveform)[0][0].float().numpy(force=True)
    # A frozen encoder's features are as the cache holds them, with or without it: computed in
    # full precision, and then rounded.
    with torch.autocast(waveform.device.type, enabled=False):
        return model.features(waveform)[0][0].half().numpy(force=True)
