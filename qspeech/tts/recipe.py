"""Training a text-to-speech model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from qspeech_models import Spectrograms, padded, valid_steps

from ..data.audio import read_clips
from ..data.cache import ArrayCache
from ..data.clips import Clip
from ..task.recipe import Recipe
from .config import MAX_SECONDS, TtsConfig
from .spectrogram import HOP, N_FFT, MelCodec
from .text import symbol_numbers

_GUIDE_WIDTH = 0.2
_STOP_WEIGHT = 5.0


def guided_attention(attention: Tensor, steps: Tensor, symbols: Tensor) -> Tensor:
    """How far each clip's attention strays from the diagonal (Tachibana et al., 2018)."""
    n_steps, n_symbols = attention.shape[2:]
    time = torch.arange(n_steps, device=steps.device) / steps[:, None]
    text = torch.arange(n_symbols, device=steps.device) / symbols[:, None]
    cost = 1 - (-(time[:, :, None] - text[:, None]).square() / (2 * _GUIDE_WIDTH**2)).exp()
    return ((attention.mean(1) * cost).sum(-1) * valid_steps(steps, n_steps)).sum(-1) / steps


class TtsRecipe(Recipe):
    config: TtsConfig

    def prepare(self) -> dict[str, Any]:
        config = self.config
        analysis = {"rate": config.rate, "n_mels": config.n_mels, "n_fft": N_FFT, "hop": HOP}
        self.cache = ArrayCache("mel", analysis)
        everything = {clip.digest: clip for clips in self.splits.values() for clip in clips}
        self.cache.fill(everything, self._analyse, "analysing")
        self.lengths = {
            split: np.array(self.cache.shapes([clip.digest for clip in clips]))[:, 0]
            for split, clips in self.splits.items()
        }
        heard = {symbol for clip in self.splits["train"] for symbol in clip.label}
        if self.earlier is not None:
            heard.update(self.earlier.facts["characters"])
        return analysis | {"characters": "".join(sorted(heard))}

    def _analyse(self, clips: Sequence[Clip]) -> Iterator[np.ndarray | None]:
        codec = MelCodec(self.config.rate, self.config.n_mels)
        return (
            None if c is None else codec.encode(c)
            for c in read_clips(clips, codec.rate, MAX_SECONDS)
        )

    def batches(self, split: str, rng: np.random.Generator | None) -> list[np.ndarray]:
        return self.by_length(self.lengths[split], rng)

    def load(self, clips: Sequence[Clip], rng: np.random.Generator | None) -> tuple[Tensor, ...]:
        symbols = [torch.tensor(symbol_numbers(clip.label)) for clip in clips]
        frames = []
        for mel in self.cache.read([clip.digest for clip in clips]):
            # Each clip fills its last decoder step, so no frame that is spoken goes untrained.
            filled = np.pad(mel, ((0, -len(mel) % self.config.reduction), (0, 0)), "edge")
            frames.append(torch.from_numpy(filled).float())
        return *padded(symbols), *padded(frames)

    def losses(self, model: nn.Module, batch: tuple[Tensor, ...]) -> dict[str, Tensor]:
        config, (text, symbols, mel, frames) = self.config, batch
        past = mel
        if model.training and config.frame_dropout:
            # Single frames are hidden, and now and then a clip's whole past.
            past = past * (torch.rand_like(mel[..., :1]) > config.frame_dropout)
            past = past * (torch.rand_like(mel[:, :1, :1]) > config.frame_dropout / 3)
        speech: Spectrograms = model(text, symbols, past, frames)
        # Past a clip's end both the target and the output are zero.
        coarse, fine = (
            (m - mel).abs().mean(-1).sum(-1) / frames for m in (speech.coarse, speech.mel)
        )
        steps, logits = frames // config.reduction, speech.stop.float()
        last = (~valid_steps(steps - 1, logits.shape[1])).float()
        stops = functional.binary_cross_entropy_with_logits(
            logits, last, reduction="none", pos_weight=logits.new_tensor(_STOP_WEIGHT)
        )
        stop = (stops * valid_steps(steps, logits.shape[1])).sum(-1) / steps
        stray = guided_attention(speech.attention, steps, symbols)
        return {
            "loss": coarse + fine + config.stop_loss * stop + config.guided_attention * stray,
            "mel": fine,
        }
