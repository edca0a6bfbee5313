"""Between waveforms and the log-mel frames that the models speak in."""

from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torchaudio import transforms

N_FFT, HOP = 1024, 256
_FLOOR, _CENTRE, _SPREAD = 1e-4, -5.0, 2.5
_ITERATIONS, _MOMENTUM = 32, 0.99
Frames = TypeVar("Frames", np.ndarray, Tensor)


def log_mel(frames: Frames) -> Frames:
    """The natural logarithm of the magnitudes that scaled frames stand for."""
    return frames * _SPREAD + _CENTRE


def griffin_lim(magnitudes: Tensor) -> Tensor:
    """Samples whose spectra have about these magnitudes (frames, bins), by Perraudin's fast form.

    torchaudio's takes nearly three times as long, which would be most of the time to speak.
    """
    frames, overlaps, window = len(magnitudes), N_FFT // HOP, torch.hann_window(N_FFT)
    inverse_window = window * HOP / window.square().sum()

    def waveform(spectra: Tensor) -> Tensor:
        pieces = (torch.fft.irfft(spectra) * inverse_window).view(frames, overlaps, HOP)
        total = torch.zeros(frames + overlaps - 1, HOP)
        for shift in range(overlaps):
            total[shift : shift + frames] += pieces[:, shift]
        return total.flatten()

    turns = torch.rand(magnitudes.shape, generator=torch.Generator().manual_seed(0))
    spectra = torch.polar(magnitudes, 2 * torch.pi * turns)
    last = torch.zeros(*magnitudes.shape, 2)
    for _ in range(_ITERATIONS):
        found = torch.view_as_real(torch.fft.rfft(waveform(spectra).unfold(0, N_FFT, HOP) * window))
        ahead, last = found.sub(last, alpha=_MOMENTUM / (1 + _MOMENTUM)), found
        real, imaginary = ahead.unbind(-1)
        power = torch.addcmul(real.square() + 1e-16, imaginary, imaginary)
        spectra = torch.view_as_complex(ahead) * (magnitudes * power.rsqrt())
    # Frame 0 is centred on sample 0.
    return waveform(spectra)[N_FFT // 2 :]


class MelCodec:
    """Frames are (steps, n_mels), scaled so that speech lies near zero with a spread near one."""

    @torch.autocast("cpu", enabled=False)
    def __init__(
        self, rate: int, n_mels: int, lowest_hz: float = 0.0, highest_hz: float = 8000.0
    ) -> None:
        self.rate, highest_hz = rate, min(highest_hz, rate / 2)
        self.settings: dict[str, float] = {
            "rate": rate,
            "n_mels": n_mels,
            "n_fft": N_FFT,
            "hop": HOP,
        }
        self.settings |= {"lowest_hz": lowest_hz, "highest_hz": highest_hz}
        self.analysis = transforms.MelSpectrogram(
            rate,
            N_FFT,
            hop_length=HOP,
            f_min=lowest_hz,
            f_max=highest_hz,
            n_mels=n_mels,
            power=1,
            pad_mode="constant",
            norm="slaney",
            mel_scale="slaney",
        )
        self.inverse = torch.linalg.pinv(self.analysis.mel_scale.fb)

    @torch.autocast("cpu", enabled=False)
    def encode(self, samples: np.ndarray) -> np.ndarray:
        mel = self.analysis(torch.from_numpy(samples)).T
        return ((mel.clamp(min=_FLOOR).log() - _CENTRE) / _SPREAD).numpy()

    @torch.autocast("cpu", enabled=False)
    def decode(self, frames: np.ndarray) -> np.ndarray:
        """A waveform, by Griffin-Lim. The same frames always give the same one."""
        mel = torch.from_numpy(log_mel(frames)).float().clamp(max=10).exp()
        samples = griffin_lim((mel @ self.inverse).clamp(min=0)).numpy()
        return samples / max(1.0, np.abs(samples).max() / 0.99)
