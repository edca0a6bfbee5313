"""A batch of symbols as frames, from either kind of voice."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qspeech_models import DurationTTS, Synthesizer, valid_steps

from .losses import symbol_shares


class Generated(NamedTuple):
    """As in an `Utterance`."""

    frames: np.ndarray
    alignment: np.ndarray
    stopped: bool


def _by_row(
    mel: Tensor, n_frames: Tensor, alignment: Tensor, n_symbols: Tensor, stopped: Tensor
) -> list[Generated]:
    reduction, found = mel.shape[1] // alignment.shape[1], []
    for row, (frames, symbols) in enumerate(
        zip(n_frames.tolist(), n_symbols.tolist(), strict=True)
    ):
        pictures = mel[row, :frames], alignment[row, : -(-frames // reduction), :symbols]
        own, aligned = (picture.float().numpy(force=True) for picture in pictures)
        found.append(Generated(own, aligned, bool(stopped[row])))
    return found


def attended(
    model: Synthesizer, symbols: Tensor, lengths: Tensor, caps: Tensor, until_cap: bool
) -> list[Generated]:
    speech, stopped = model.infer(symbols, lengths, caps, until_cap=until_cap)
    return _by_row(speech.mel, speech.lengths, speech.attention.mean(1), lengths, stopped)


def timed(
    model: DurationTTS,
    symbols: Tensor,
    lengths: Tensor,
    caps: Tensor,
    speed: float,
    until_cap: bool,
) -> list[Generated]:
    longest = (
        valid_steps(lengths, symbols.shape[1]) * (caps / lengths / speed).ceil().long()[:, None]
    )
    speech = model(symbols, lengths, longest if until_cap else None, speed)
    steps = speech.mel.shape[1] // model.reduction
    shares = symbol_shares(speech.durations, steps, model.reduction)
    return _by_row(speech.mel, speech.lengths, shares, lengths, torch.ones_like(lengths))
