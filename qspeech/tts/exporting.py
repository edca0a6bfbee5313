"""The duration voice as ONNX gets it."""

from typing import Any

import torch
from torch import Tensor, nn

from qspeech_models import DurationTTS

from ..storage.onnx import Exportable
from .spectrogram import log_mel


class _AsExported(nn.Module):
    def __init__(self, voice: DurationTTS) -> None:
        super().__init__()
        self.voice = voice

    def forward(self, symbols: Tensor, speed: Tensor) -> tuple[Tensor, Tensor]:
        speech = self.voice(symbols, (symbols > 0).sum(1), speed=speed[:, None])
        return log_mel(speech.mel), speech.lengths


def exportable(run: Any) -> Exportable:
    inputs = {
        "symbols": torch.ones(2, 9, dtype=torch.int64, device=run.device),
        "speed": torch.ones(2, device=run.device),
    }
    text = run.config.model_dump(include={"language", "phonemes"})
    return Exportable(
        _AsExported(run.model).eval(),
        inputs,
        run.facts | text,
        output="log_mel",
        varies_in_length=True,
        more_outputs=("frames",),
        length_axis="length",
    )
