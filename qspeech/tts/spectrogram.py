"""Between waveforms and the log-mel frames that the models speak in."""

import numpy as np
import torch
from torch.nn import functional
from torchaudio import transforms

N_FFT, HOP = 1024, 256
_FLOOR, _CENTRE, _SPREAD = 1e-4, -5.0, 2.5
_ITERATIONS = 32


def log_mel(frames: np.ndarray) -> np.ndarray:
    """The natural logarithm of the magnitudes that scaled frames stand for."""
    return frames * _SPREAD + _CENTRE


class MelCodec:
    """Frames are (steps, n_mels), scaled so that speech lies near zero with a spread near one."""

    @torch.autocast("cpu", enabled=False)
    def __init__(self, rate: int, n_mels: int) -> None:
        self.rate = rate
        self.analysis = transforms.MelSpectrogram(
            rate,
            N_FFT,
            hop_length=HOP,
            f_max=min(8000, rate / 2),
            n_mels=n_mels,
            power=1,
            pad_mode="constant",
            norm="slaney",
            mel_scale="slaney",
        )
        self.inverse = torch.linalg.pinv(self.analysis.mel_scale.fb)
        self.vocoder = transforms.GriffinLim(N_FFT, _ITERATIONS, hop_length=HOP, power=1)

    @torch.autocast("cpu", enabled=False)
    def encode(self, samples: np.ndarray) -> np.ndarray:
        mel = self.analysis(torch.from_numpy(samples)).T
        return ((mel.clamp(min=_FLOOR).log() - _CENTRE) / _SPREAD).numpy()

    @torch.autocast("cpu", enabled=False)
    def decode(self, frames: np.ndarray) -> np.ndarray:
        """A waveform, by Griffin-Lim. The same frames always give the same one."""
        mel = torch.from_numpy(log_mel(frames)).float().clamp(max=10).exp()
        # A few frames of silence give the shortest output the length that the transform needs.
        magnitude = functional.pad((mel @ self.inverse).clamp(min=0).T, (0, 4))
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            samples = self.vocoder(magnitude).numpy()
        return samples / max(1.0, np.abs(samples).max() / 0.99)
