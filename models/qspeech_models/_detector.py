"""The detector of synthetic speech: an encoder's features, and the ripple of a clip's spectrum."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._encoder import EncoderClassifier
from ._padding import lengths_of, valid_steps

_N_FFT, _HOP, _SMOOTHED_BINS = 2048, 512, 9
_LOWEST_BIN = 36
"""Below about 300 Hz, mains hum would tell recorded speech from generated speech."""
_BINS = _N_FFT // 2 + 1 - _LOWEST_BIN - (_SMOOTHED_BINS - 1)
_NO_VETO = 1e4


def spectral_ripple(waveforms: Tensor, lengths: Tensor | None = None) -> Tensor:
    """Each clip's mean log spectrum less its smoothed form, at unit variance: (batch, bins).

    A voice's harmonics move and average out. A vocoder leaves peaks at the multiples of its frame
    rate, whichever voice it speaks in.
    """
    lengths = lengths_of(waveforms, lengths)
    audible = waveforms * valid_steps(lengths, waveforms.shape[1])
    level = (audible.square().sum(1, keepdim=True) / lengths[:, None] + 1e-12).sqrt()
    whole = functional.pad(audible / level, (0, _N_FFT))
    window = torch.hann_window(_N_FFT, device=whole.device, dtype=whole.dtype)
    spectra = torch.stft(whole, _N_FFT, _HOP, window=window, center=False, return_complex=True)
    logs = (torch.view_as_real(spectra)[:, _LOWEST_BIN:].square().sum(-1) + 1e-4).log()
    frames = (lengths - _N_FFT).clamp(min=0) // _HOP + 1
    mean = (logs * valid_steps(frames, logs.shape[2])[:, None]).sum(2) / frames[:, None]
    smooth, edge = functional.avg_pool1d(mean[:, None], _SMOOTHED_BINS, 1), _SMOOTHED_BINS // 2
    return functional.layer_norm(mean[:, edge:-edge] - smooth[:, 0], (_BINS,))


class RippleCheck(nn.Module):
    """Waveforms → the log odds of bona fide, as a linear function of their `spectral_ripple`.

    It is fitted apart from the network. Until then, it passes everything.
    """

    weight: Tensor
    bias: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(_BINS))
        self.register_buffer("bias", torch.tensor(_NO_VETO))

    def forward(self, waveforms: Tensor, lengths: Tensor | None = None) -> Tensor:
        return (spectral_ripple(waveforms, lengths) * self.weight).sum(1) + self.bias


class SpoofDetector(EncoderClassifier):
    """Waveforms at 16 kHz → logits (batch, 2), for spoof and then bona fide.

    It takes the arguments of `EncoderClassifier`, from `encoder` on.

    Args:
        ripple: Whether it has a `RippleCheck`. In eval mode, the odds of bona fide are then the
            lower of the head's and the check's, since each knows other attacks.
    """

    def __init__(
        self, encoder: Any, *arguments: Any, ripple: bool = False, **keywords: Any
    ) -> None:
        super().__init__(2, encoder, *arguments, **keywords)
        self.ripple = RippleCheck() if ripple else None

    @staticmethod
    def vetoed(logits: Tensor, most: Tensor) -> Tensor:
        """The logits, with each row's log odds of bona fide lowered to `most`."""
        spoof, bona_fide = logits.unbind(1)
        return torch.stack([spoof, bona_fide.minimum(spoof + most)], 1)

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        logits, are_waveforms = super().forward(inputs, lengths), inputs.ndim == 2
        if self.ripple is None or self.training or not are_waveforms:
            return logits
        return self.vetoed(logits, self.ripple(inputs, lengths))
