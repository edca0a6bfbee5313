"""What turns a voice's frames into sound: Griffin-Lim, or a pretrained HiFi-GAN."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..data.pretrained import from_pretrained, pretrained_model
from ..errors import InputError
from .spectrogram import MelCodec, log_mel

Vocoder = Callable[[np.ndarray], np.ndarray]
"""From scaled frames (steps, n_mels) to samples."""
_ARCHITECTURE = "SpeechT5HifiGan"


def _mel_settings(name: str, shape: Any) -> dict[str, float]:
    """A checkpoint that has no feature extractor has the one that defines its architecture."""
    from transformers import SpeechT5FeatureExtractor

    try:
        features = from_pretrained("SpeechT5FeatureExtractor", name)
    except InputError:
        features = SpeechT5FeatureExtractor()
    return {
        "rate": shape.sampling_rate,
        "n_mels": shape.model_in_dim,
        "hop": math.prod(shape.upsample_rates),
        "n_fft": features.n_fft,
        "lowest_hz": features.fmin,
        "highest_hz": features.fmax,
    }


def hifi_gan(name: str, codec: MelCodec, device: torch.device) -> Vocoder:
    """By hub name or folder. It must have learned from frames like the voice's."""
    shape = from_pretrained(f"{_ARCHITECTURE}Config", name)
    if shape.architectures != [_ARCHITECTURE]:
        raise InputError(f"a vocoder is a {_ARCHITECTURE}, and {name} is {shape.architectures}")
    if differences := [
        f"{setting} {theirs:g}, not {codec.settings[setting]:g}"
        for setting, theirs in _mel_settings(name, shape).items()
        if theirs != codec.settings[setting]
    ]:
        raise InputError(
            f"{name} does not fit this voice's frames: it has {'; '.join(differences)}"
        )
    model = pretrained_model(_ARCHITECTURE, name).float().to(device)

    @torch.no_grad()
    @torch.autocast(device.type, enabled=False)
    def vocode(frames: np.ndarray) -> np.ndarray:
        decimal = torch.from_numpy(log_mel(frames) / math.log(10)).float()
        return model(decimal.to(device)).numpy(force=True)

    return vocode
