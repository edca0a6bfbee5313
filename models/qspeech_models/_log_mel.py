"""Log-mel frames, and the random changes to them that training makes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._padding import lengths_of, valid_steps

FRAMES_A_SECOND = 100
_WINDOW_SECONDS = 0.025
_LOWEST_HZ = 40.0
_FLOOR = 1e-5
"""Of a clip's mean power. What is 50 dB below that is taken for silence."""
_MASKS_A_SECOND = 2
_SAMPLES_IN_CACHE = 2**17
"""Spectra take a third of the time when this few samples are transformed at once."""


def _over_time(values: Tensor, frames: Tensor) -> Tensor:
    """Each band's mean over its clip's frames: (batch, bands, 1)."""
    valid = valid_steps(frames, values.shape[-1])[:, None]
    return (values * valid).sum(2, keepdim=True) / frames[:, None, None]


class LogMel(nn.Module):
    """Waveforms (batch, samples) → frames (batch, bands, frames), whatever each clip's loudness.

    Frame t is centred on the time t/100 s. With `centre`, each band has a mean of 0 over its clip.
    """

    window: Tensor
    filters: Tensor

    def __init__(
        self, rate: int, n_mels: int, centre: bool = False, highest_hz: float | None = None
    ) -> None:
        from torchaudio.functional import melscale_fbanks

        super().__init__()
        self.hop, size = round(rate / FRAMES_A_SECOND), round(rate * _WINDOW_SECONDS)
        self.centre = centre
        self.n_fft = 1 << (size - 1).bit_length()
        spare = self.n_fft - size
        window = functional.pad(torch.hann_window(size), (spare // 2, spare - spare // 2))
        top = highest_hz or rate / 2
        filters = melscale_fbanks(self.n_fft // 2 + 1, _LOWEST_HZ, top, n_mels, rate)
        self.register_buffer("window", window)
        self.register_buffer("filters", filters[: int(top / rate * self.n_fft) + 1])

    def _power(self, waveforms: Tensor) -> Tensor:
        whole = functional.pad(waveforms.to(self.window), [self.n_fft // 2] * 2)
        spectra = torch.stft(
            whole, self.n_fft, self.hop, window=self.window, center=False, return_complex=True
        )
        real, imaginary = torch.view_as_real(spectra.mT)[:, :, : len(self.filters)].unbind(-1)
        return torch.addcmul(real.square(), imaginary, imaginary) @ self.filters

    def forward(self, waveforms: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The frames, and each clip's number of them."""
        if lengths is not None:
            waveforms = waveforms * valid_steps(lengths, waveforms.shape[1])
        is_worth_splitting = waveforms.is_cpu and not torch.compiler.is_compiling()
        rows = max(1, _SAMPLES_IN_CACHE // waveforms.shape[1]) if is_worth_splitting else None
        with torch.autocast(waveforms.device.type, enabled=False):
            parts = [waveforms] if rows is None else waveforms.split(rows)
            power = torch.cat([self._power(part) for part in parts]).mT
        frames = lengths_of(waveforms, lengths) // self.hop + 1
        level = _over_time(power.mean(1, keepdim=True), frames)
        values = (power / (level + 1e-12) + _FLOOR).log()
        return values - _over_time(values, frames) if self.centre else values, frames


class Distortion(nn.Module):
    """In training: stretches time, warps the bands, and masks some of each (Park et al., 2019).

    Args:
        warp: The largest share by which time is stretched. The bands move by half as much.
        masks: The largest share of the bands, and of each half second, that one mask covers.
    """

    def __init__(self, warp: float, masks: float) -> None:
        super().__init__()
        self.warp, self.masks = warp, masks

    def forward(self, values: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
        if not self.training:
            return values, frames
        if self.warp:
            values, frames = self._warped(values, frames)
        return self._masked(values, frames) if self.masks else values, frames

    def _warped(self, values: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
        batch, bands, steps = values.shape
        stretch, low, high, phase = (2 * torch.rand(4, batch, 1, device=values.device) - 1).unbind()
        stretch = 1 + self.warp * stretch
        frames = (frames * stretch[:, 0]).round().long().clamp(min=1)
        # A few sizes recur, and so do the convolutions' plans for them.
        times = torch.arange(-(-int(frames.max()) // 8) * 8, device=values.device)
        times = (times + 2 * phase) / stretch * 2 / max(steps - 1, 1) - 1
        heights = torch.linspace(-1, 1, bands, device=values.device)
        heights = heights + self.warp / 2 * (low * (1 - heights) / 4 + high * (1 + heights) / 2)
        places = torch.stack(torch.broadcast_tensors(times[:, None], heights[:, :, None]), -1)
        found = functional.grid_sample(values[:, None], places, "bilinear", "border", True)
        return found[:, 0], frames

    def _masked(self, values: Tensor, frames: Tensor) -> Tensor:
        batch, bands, steps = values.shape

        def spans(count: int, size: int, widest: float) -> Tensor:
            middles, widths = torch.rand(2, batch, count, 1, device=values.device)
            gaps = torch.arange(size, device=values.device) - middles * size
            return (gaps.abs() < widths * widest / 2).any(1)

        count = max(1, round(steps * _MASKS_A_SECOND / FRAMES_A_SECOND))
        in_time = spans(count, steps, self.masks * FRAMES_A_SECOND / _MASKS_A_SECOND)
        hidden = spans(2, bands, self.masks * bands)[:, :, None] | in_time[:, None]
        return torch.where(hidden, _over_time(values, frames), values)
