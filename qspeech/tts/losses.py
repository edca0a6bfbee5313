"""What each kind of voice is trained on. Each function gives figures for every clip of a batch."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchaudio.functional import create_dct

from qspeech_models import Spectrograms, TimedSpeech, valid_steps

from .config import TtsConfig

_GUIDE_WIDTH = 0.2
_STOP_WEIGHT = 5.0
_DURATION_WEIGHT = 0.05
_ENVELOPE_CEPSTRA = 20


class Batch(NamedTuple):
    """Past a clip's end, everything is zero. Without an aligner, so are the durations."""

    symbols: Tensor
    n_symbols: Tensor
    mel: Tensor
    n_frames: Tensor
    durations: Tensor


def _mel_error(mel: Tensor, batch: Batch) -> Tensor:
    return (mel - batch.mel).abs().mean(-1).sum(-1) / batch.n_frames


def envelope_error(mel: Tensor, batch: Batch) -> Tensor:
    """The error of what words are told apart by: the spectrum's coarse shape, and its changes.

    Much of the plain error is in the harmonics, which a small corpus can only teach by heart.
    """
    error, n_mels = mel.float() - batch.mel, mel.shape[-1]
    cepstra = error @ create_dct(min(_ENVELOPE_CEPSTRA, n_mels), n_mels, "ortho").to(error)
    changes = (error[:, 2:] - error[:, :-2]) * valid_steps(batch.n_frames, mel.shape[1])[
        :, 2:, None
    ]
    return sum(part.abs().mean(-1).sum(-1) for part in (cepstra, changes)) / batch.n_frames


def _over_steps(values: Tensor, steps: Tensor) -> Tensor:
    return (values * valid_steps(steps, values.shape[1])).sum(-1) / steps


def guided_attention(attention: Tensor, steps: Tensor, symbols: Tensor) -> Tensor:
    """How far each clip's attention strays from the diagonal (Tachibana et al., 2018)."""
    n_steps, n_symbols = attention.shape[2:]
    time = torch.arange(n_steps, device=steps.device) / steps[:, None]
    text = torch.arange(n_symbols, device=steps.device) / symbols[:, None]
    cost = 1 - (-(time[:, :, None] - text[:, None]).square() / (2 * _GUIDE_WIDTH**2)).exp()
    return _over_steps((attention.mean(1) * cost).sum(-1), steps)


def symbol_shares(durations: Tensor, steps: int, reduction: int) -> Tensor:
    """The share of each decoder step's frames that each symbol has: (batch, steps, symbols)."""
    ends = durations.cumsum(1)[:, None] / reduction
    starts = ends - durations[:, None] / reduction
    step = torch.arange(steps, device=durations.device)[:, None]
    return (ends - step).clamp(0, 1) - (starts - step).clamp(0, 1)


def _surprise(attention: Tensor, durations: Tensor, reduction: int, by_frame: bool) -> Tensor:
    """Each step's cross-entropy between its attention and the aligner's durations."""
    steps = attention.shape[2]
    if by_frame:
        of_frames = symbol_shares(durations, steps * reduction, 1)
        wanted = of_frames.unflatten(1, (steps, reduction)).transpose(1, 2)
    else:
        wanted = symbol_shares(durations, steps, reduction)[:, None]
    return -(wanted * (attention.float() + 1e-6).log()).sum(-1).mean(1)


def of_attention_voice(model: nn.Module, batch: Batch, config: TtsConfig) -> dict[str, Tensor]:
    past = batch.mel
    if model.training and config.frame_dropout:
        # Single frames are hidden, and now and then a clip's whole past.
        past = past * (torch.rand_like(past[..., :1]) > config.frame_dropout)
        past = past * (torch.rand_like(past[:, :1, :1]) > config.frame_dropout / 3)
    is_monotonic = model.pointer is not None
    known = [batch.durations] if is_monotonic else []
    speech: Spectrograms = model(batch.symbols, batch.n_symbols, past, batch.n_frames, *known)
    coarse, fine = _mel_error(speech.coarse, batch), _mel_error(speech.mel, batch)
    steps, logits = batch.n_frames // config.reduction, speech.stop.float()
    last = (~valid_steps(steps - 1, logits.shape[1])).float()
    stops = functional.binary_cross_entropy_with_logits(
        logits, last, reduction="none", pos_weight=logits.new_tensor(_STOP_WEIGHT)
    )
    stray = guided_attention(speech.attention, steps, batch.n_symbols)
    loss = coarse + fine + config.stop_loss * _over_steps(stops, steps)
    loss = loss + config.guided_attention * stray
    if config.envelope_loss:
        both = envelope_error(speech.coarse, batch) + envelope_error(speech.mel, batch)
        loss = loss + config.envelope_loss * both
    if config.aligned_attention:
        surprise = _surprise(speech.attention, batch.durations, config.reduction, is_monotonic)
        loss = loss + config.aligned_attention * _over_steps(surprise, steps)
    return {"loss": loss, "mel": fine}


def of_duration_voice(model: nn.Module, batch: Batch, config: TtsConfig) -> dict[str, Tensor]:
    speech: TimedSpeech = model(batch.symbols, batch.n_symbols, batch.durations)
    # Poisson's deviance is least at the mean duration, so speech keeps its overall speed.
    true, predicted = batch.durations.float(), speech.predicted + 1e-4
    deviance = predicted - true + torch.xlogy(true, true) - true * predicted.log()
    mel = _mel_error(speech.mel, batch)
    loss = mel + config.envelope_loss * envelope_error(speech.mel, batch)
    return {"loss": loss + _DURATION_WEIGHT * _over_steps(deviance, batch.n_symbols), "mel": mel}
