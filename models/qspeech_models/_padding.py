"""Layers whose output for a sequence does not depend on the padding after it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from qspeech_core import CircuitError


def padded(sequences: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """A batch, and each sequence's length."""
    batch = pad_sequence(list(sequences), batch_first=True)
    return batch, torch.tensor(list(map(len, sequences)), device=batch.device)


def lengths_of(waveforms: Tensor, lengths: Tensor | None) -> Tensor:
    """Where none are given, each clip fills its row."""
    if lengths is None:
        return torch.full_like(waveforms[:, 0], waveforms.shape[1], dtype=torch.int64)
    return lengths


def valid_steps(lengths: Tensor, steps: int) -> Tensor:
    """(batch, steps), true within each sequence."""
    return torch.arange(steps, device=lengths.device) < lengths[:, None]


class ConvNorm(nn.Module):
    """A length-keeping convolution and batch norm over (batch, channels, steps)."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(
            in_channels, out_channels, kernel_size, padding=kernel_size // 2, bias=False
        )
        self.norm = nn.BatchNorm1d(out_channels)

    def forward(self, values: Tensor, valid: Tensor) -> Tensor:
        return self.norm(self.conv(values * valid[:, None])[..., : values.shape[-1]])


class Depthwise(nn.Conv2d):
    """A length-keeping convolution of each channel alone, over (batch, steps, channels).

    As a 2-D convolution with channels last, it is several times faster on a CPU.
    """

    def __init__(self, channels: int, taps: int) -> None:
        padding = 0, taps // 2
        super().__init__(channels, channels, (1, taps), 1, padding, groups=channels, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.mT[:, :, None])[:, :, 0].mT


def check_even(size: int) -> None:
    """For a width that is made of two halves, such as the two directions of a recurrent layer."""
    if size % 2:
        raise CircuitError(f"size must be even, got {size}")


class Bidirectional(nn.Module):
    """A recurrent layer in each direction over (batch, steps, features).

    Each sequence is reversed in place, which on a CPU is several times faster than packing.
    """

    def __init__(self, kind: type[nn.GRU | nn.LSTM], input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.forwards = kind(input_size, hidden_size, batch_first=True)
        self.backwards = kind(input_size, hidden_size, batch_first=True)

    def forward(self, values: Tensor, lengths: Tensor) -> Tensor:
        steps = torch.arange(values.shape[1], device=values.device)
        mirrored = (lengths[:, None] - 1 - steps).clamp(min=0)[..., None]

        def reverse(sequences: Tensor) -> Tensor:
            return sequences.gather(1, mirrored.expand_as(sequences))

        back = reverse(self.backwards(reverse(values))[0])
        return torch.cat([self.forwards(values)[0], back], -1)
