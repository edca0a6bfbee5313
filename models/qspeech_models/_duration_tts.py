"""A voice that gives each symbol a duration, and then makes all of its frames at once."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Unpack

import torch
from torch import Tensor, nn
from torch.nn import functional

from qspeech_layers import LowQubitVQC, QuantumOptions, with_one_backend

from ._padding import Depthwise, valid_steps

_TAPS = 7
_LONGEST = 200
"""The most frames that one symbol gets."""


class TimedSpeech(NamedTuple):
    """A batch of generated speech.

    Attributes:
        mel: (batch, frames, n_mels), and zero after each sequence's end.
        lengths: Each sequence's frames.
        durations: The frames that each symbol has, (batch, symbols).
        predicted: Those that the model would give it at a speed of 1, before they are rounded.
    """

    mel: Tensor
    lengths: Tensor
    durations: Tensor
    predicted: Tensor


class _Blocks(nn.Module):
    """Residual blocks over (batch, steps, size): a convolution, a linear layer, and `mixer`."""

    def __init__(
        self, count: int, size: int, mixer: Callable[..., nn.Module], dropout: float
    ) -> None:
        super().__init__()
        self.depthwise = nn.ModuleList(Depthwise(size, _TAPS) for _ in range(count))
        self.pointwise = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(size), nn.Linear(size, size), nn.ReLU())
            for _ in range(count)
        )
        self.mixers = nn.ModuleList(mixer(size, size) for _ in range(count))
        self.dropout, self.norm = nn.Dropout(dropout), nn.LayerNorm(size)

    def forward(self, values: Tensor, lengths: Tensor) -> Tensor:
        valid = valid_steps(lengths, values.shape[1])[..., None]
        for depthwise, pointwise, mixer in zip(
            self.depthwise, self.pointwise, self.mixers, strict=True
        ):
            values = values + self.dropout(mixer(pointwise(depthwise(values * valid))))
        return self.norm(values) * valid


class DurationTTS(nn.Module):
    """Symbols → mel frames, with no attention and no stop token. It can neither skip nor repeat.

    >>> voice = DurationTTS(40, size=16, n_circuits=2)
    >>> symbols, durations = torch.tensor([[3, 4, 5]]), torch.tensor([[2, 0, 4]])
    >>> voice(symbols, torch.tensor([3]), durations).mel.shape
    torch.Size([1, 6, 80])

    Args:
        n_symbols: The size of the alphabet. Symbol 0 is padding.
        n_mels: Mel bands.
        size: The width of the blocks.
        reduction: Frames for each step of the decoder.
        encoder_blocks: The number of blocks on symbols.
        decoder_blocks: The number on frames.
        dropout: In the encoder.
        classical: Use linear layers in place of the quantum ones.
    """

    def __init__(
        self,
        n_symbols: int,
        n_mels: int = 80,
        size: int = 192,
        reduction: int = 2,
        encoder_blocks: int = 4,
        decoder_blocks: int = 3,
        dropout: float = 0.1,
        classical: bool = False,
        **options: Unpack[QuantumOptions],
    ) -> None:
        super().__init__()
        self.n_mels, self.reduction = n_mels, reduction
        quantum = partial(LowQubitVQC, **with_one_backend(options))
        mixer: Any = nn.Linear if classical else quantum
        self.embedding = nn.Embedding(n_symbols, size, padding_idx=0)
        self.encoder = _Blocks(encoder_blocks, size, mixer, dropout)
        self.to_duration = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, 1))
        # A symbol enters the decoder as a line from its first frame's state to its last's.
        self.to_ends = nn.Linear(size, 2 * size)
        self.decoder = _Blocks(decoder_blocks, size, mixer, 0.0)
        self.to_frames = nn.Linear(size, reduction * n_mels)

    def _spread(self, states: Tensor, durations: Tensor, steps: int) -> Tensor:
        """Each decoder step's input: the mean over its frames, (batch, steps, size)."""
        ends = durations.cumsum(1)[:, None]
        times = torch.arange(steps * self.reduction, device=ends.device)[:, None] + 0.5
        left = (ends - times) / durations[:, None].clamp(min=1)
        is_within = (left > 0) & (times > ends - durations[:, None])
        shares = (torch.stack([left, 1 - left], -1) * is_within[..., None]).flatten(2)
        by_step = shares.unflatten(1, (steps, self.reduction)).mean(2).to(states)
        return by_step @ self.to_ends(states).unflatten(2, (2, -1)).flatten(1, 2)

    def forward(
        self,
        symbols: Tensor,
        symbol_lengths: Tensor,
        durations: Tensor | None = None,
        speed: Tensor | float = 1.0,
    ) -> TimedSpeech:
        """Speak with the given `durations` in frames, or else with the model's own at a `speed`."""
        states = self.encoder(self.embedding(symbols), symbol_lengths)
        # The offset starts each symbol near its usual length, and where softplus is not flat.
        predicted = functional.softplus(self.to_duration(states)[..., 0].float() + 2)
        predicted = predicted * valid_steps(symbol_lengths, symbols.shape[1])
        if durations is None:
            # Rounding each end, and not each duration, keeps the errors from adding up.
            ends = (predicted.clamp(max=_LONGEST) / speed).cumsum(1).round().long().clamp(min=1)
            durations = ends - functional.pad(ends, (1, 0))[:, :-1]
        lengths = durations.sum(1)
        steps = (lengths + self.reduction - 1) // self.reduction
        most: Any = steps.max().item()
        values = self.decoder(self._spread(states, durations, most), steps)
        mel = self.to_frames(values).unflatten(2, (self.reduction, self.n_mels)).flatten(1, 2)
        valid = valid_steps(lengths, mel.shape[1])[..., None]
        return TimedSpeech(mel * valid, lengths, durations, predicted)
