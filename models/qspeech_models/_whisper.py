"""Whisper's encoder on waveforms of any length. Its own `forward` pads each clip to 30 s."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_RATE, _N_FFT, HOP = 16000, 400, 160


def mel_filters(n_mels: int) -> Tensor:
    from torchaudio.functional import melscale_fbanks

    return melscale_fbanks(_N_FFT // 2 + 1, 0, _RATE / 2, n_mels, _RATE, "slaney", "slaney").T


def log_mel(waveforms: Tensor, filters: Tensor) -> Tensor:
    window = torch.hann_window(_N_FFT, device=waveforms.device)
    spectra = torch.stft(waveforms.float(), _N_FFT, HOP, window=window, return_complex=True)
    power = torch.view_as_real(spectra).square().sum(-1)[..., :-1]
    # Quiet bands would underflow in half precision.
    with torch.autocast(waveforms.device.type, enabled=False):
        levels = (filters.to(power) @ power).clamp(min=1e-10).log10()
    return (levels.maximum(levels.amax((1, 2), keepdim=True) - 8) + 4) / 4


def hidden_states(encoder: Any, frames: Tensor, final_norm: bool) -> list[Tensor]:
    """The input and each layer's output, (batch, frames, hidden), taken 30 s at a time."""
    values = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(frames)))).mT
    positions, pieces = encoder.embed_positions.weight, []
    for piece in [values] if torch.compiler.is_exporting() else values.split(len(positions), 1):
        states = [piece + positions[: piece.shape[1]]]
        for layer in encoder.layers:
            states.append(layer(states[-1], None))
        pieces.append([*states[:-1], encoder.layer_norm(states[-1]) if final_norm else states[-1]])
    return [torch.cat(layer, 1) for layer in zip(*pieces, strict=True)]
