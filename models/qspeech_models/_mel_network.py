"""Residual networks on log-mel frames, whose channels are mixed by circuits."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, Literal, Unpack

import torch
from torch import Tensor, nn

from qspeech_core import CircuitError
from qspeech_layers import LowQubitVQC, QuantumOptions, with_one_backend

from ._log_mel import Distortion, LogMel
from ._padding import Depthwise, valid_steps

_STEM_CHANNELS = (1, 16, 32)
_TAPS = 9
_NORMS = {"batch": (nn.BatchNorm1d, nn.BatchNorm2d), "layer": (nn.LayerNorm, nn.Identity)}
"""For each step's channels, and for the stem's maps."""
Layer = Callable[..., nn.Module]


class _Block(nn.Module):
    """A depthwise convolution over time, then a layer on each step, beside the identity."""

    def __init__(self, channels: int, pointwise: Layer, norm: Layer, dropout: float) -> None:
        super().__init__()
        self.depthwise = Depthwise(channels, _TAPS)
        self.before, self.after = norm(channels), norm(channels)
        self.pointwise, self.dropout = pointwise(channels, channels), nn.Dropout(dropout)

    def forward(self, values: Tensor) -> Tensor:
        """(batch, steps, channels), in and out."""
        spread = self.depthwise(values).flatten(0, 1)
        mixed = self.after(self.pointwise(self.before(spread)))
        return (values + self.dropout(mixed).view_as(values)).relu()


class MelNetwork(nn.Module):
    """Waveforms (batch, samples) → features (batch, steps, channels).

    Log-mel frames go through two strided 2-D convolutions, and then through residual blocks. In
    eval mode, a clip's result does not depend on its padding.

    Args:
        rate: The waveforms' sample rate.
        n_mels: The number of mel bands.
        highest_hz: Where they end. By default, at half the rate.
        centre: Whether each band's mean over the clip is taken away. That removes most of what a
            microphone adds, and some of what tells one voice from another.
        stem_blocks: How many residual 2-D convolutions follow the strided ones.
        channels: The width of the blocks.
        blocks: Their number.
        dropout: On each block's result.
        warp: In training, the largest share by which time is stretched.
        masks: In training, the largest share of the bands that one mask covers.
        steps_a_second: 25 or 50.
        norm: "batch" or "layer". Batch norm learns wrong statistics from batches that are sorted
            by length, since short clips are mostly silence.
        classical: Use linear layers in place of the quantum ones.
    """

    def __init__(
        self,
        rate: int = 16000,
        n_mels: int = 40,
        highest_hz: float | None = None,
        centre: bool = True,
        channels: int = 64,
        blocks: int = 4,
        dropout: float = 0.0,
        warp: float = 0.0,
        masks: float = 0.0,
        steps_a_second: int = 25,
        stem_blocks: int = 0,
        norm: Literal["batch", "layer"] = "batch",
        classical: bool = False,
        **options: Unpack[QuantumOptions],
    ) -> None:
        super().__init__()
        self.log_mel = LogMel(rate, n_mels, centre, highest_hz)
        self.distortion = Distortion(warp, masks)
        if steps_a_second not in (25, 50):
            raise CircuitError(f"steps_a_second must be 25 or 50, got {steps_a_second!r}")
        if norm not in _NORMS:
            raise CircuitError(f'norm must be "batch" or "layer", got {norm!r}')
        of_steps, of_maps = _NORMS[norm]
        self.channels, self.strides = channels, (2, 50 // steps_a_second)
        first, second = (
            nn.Conv2d(before, after, 3, stride=(stride, 2), padding=1, bias=before == 1)
            for (before, after), stride in zip(pairwise(_STEM_CHANNELS), self.strides, strict=True)
        )
        # The frames are normalised already, and a norm of the first maps costs a sixth of a step.
        self.stem = nn.ModuleList(
            [nn.Sequential(first), nn.Sequential(second, of_maps(second.out_channels))]
        )
        maps = second.out_channels
        self.stem_blocks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(maps, maps, 3, padding=1, bias=False), of_maps(maps))
            for _ in range(stem_blocks)
        )
        for layers in (self.stem, self.stem_blocks):
            layers.to(memory_format=torch.channels_last)
        self.reduce = nn.Sequential(
            nn.Linear(-(-n_mels // 4) * maps, channels, bias=False),
            of_steps(channels),
        )
        quantum = partial(LowQubitVQC, **with_one_backend(options))
        pointwise: Any = nn.Linear if classical else quantum
        self.blocks = nn.ModuleList(
            _Block(channels, pointwise, of_steps, dropout) for _ in range(blocks)
        )

    def forward(self, waveforms: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The features, which are zero after each clip's end, and its number of steps."""
        frames, steps = self.distortion(*self.log_mel(waveforms, lengths))
        values = frames.mT[:, None] / 4  # About the deviation of speech's log power.
        for layer, stride in zip(self.stem, self.strides, strict=True):
            values = layer(values * valid_steps(steps, values.shape[2])[:, None, :, None]).relu_()
            steps = (steps + stride - 1) // stride
        valid = valid_steps(steps, values.shape[2])[..., None]
        for layer in self.stem_blocks:
            values = (values + layer(values * valid[:, None])).relu_()
        by_step = values.permute(0, 2, 3, 1).flatten(2)
        values = self.reduce(by_step.flatten(0, 1)).unflatten(0, by_step.shape[:2]).relu()
        for block in self.blocks:
            values = block(values * valid)
        return values * valid, steps


class MelClassifier(nn.Module):
    """Waveforms (batch, samples) → logits (batch, n_classes): a `MelNetwork`'s mean over time.

    >>> MelClassifier(10, n_circuits=8)(torch.randn(2, 16000)).shape
    torch.Size([2, 10])

    Args:
        n_classes: The number of classes.
        **network: The arguments of `MelNetwork`.
    """

    def __init__(self, n_classes: int, **network: Any) -> None:
        super().__init__()
        self.network = MelNetwork(**network)
        self.classifier = nn.Linear(self.network.channels, n_classes)

    def forward(self, waveforms: Tensor, lengths: Tensor | None = None) -> Tensor:
        features, steps = self.network(waveforms, lengths)
        return self.classifier(features.sum(1) / steps[:, None])


class MelRecogniser(nn.Module):
    """Waveforms (batch, samples) → logits for CTC (batch, steps, n_units), and each clip's steps.

    >>> logits, steps = MelRecogniser(30, n_circuits=8)(torch.randn(2, 16000))
    >>> logits.shape
    torch.Size([2, 26, 30])

    Args:
        n_units: The number of characters or words, with the blank, which is the first.
        **network: The arguments of `MelNetwork`.
    """

    def __init__(self, n_units: int, **network: Any) -> None:
        super().__init__()
        self.network = MelNetwork(**network)
        self.classifier = nn.Linear(self.network.channels, n_units)

    def forward(self, waveforms: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        features, steps = self.network(waveforms, lengths)
        return self.classifier(features), steps
