"""What the two autoregressive voices share: teacher forcing, and free-running decoding."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._padding import valid_steps
from ._pointer import Pointer

Decode = Callable[[Tensor], tuple[Tensor, Tensor]]
"""From the next input frames (batch, steps, n_mels) to the decoder's states and its attention."""


class Spectrograms(NamedTuple):
    """A batch of generated speech.

    Attributes:
        mel: After the post-net, (batch, frames, n_mels).
        coarse: Before the post-net.
        lengths: Each sequence's frames.
        stop: The logit that a decoder step is the last, (batch, steps).
        attention: (batch, heads, steps, symbols).
    """

    mel: Tensor
    coarse: Tensor
    lengths: Tensor
    stop: Tensor
    attention: Tensor


def prenet(in_size: int, hidden_size: int, out_size: int, dropout: float) -> nn.Sequential:
    sizes = (in_size, hidden_size), (hidden_size, out_size)
    return nn.Sequential(
        *(m for s in sizes for m in (nn.Linear(*s), nn.ReLU(), nn.Dropout(dropout)))
    )


class Synthesizer(nn.Module, ABC):
    """Symbols → mel frames, `reduction` frames at each step of an autoregressive decoder."""

    def __init__(self, n_mels: int, reduction: int, state_size: int) -> None:
        super().__init__()
        self.n_mels, self.reduction = n_mels, reduction
        self.to_frames = nn.Linear(state_size, reduction * n_mels)
        self.to_stop = nn.Linear(state_size, 1)
        self.pointer: Pointer | None = None

    @abstractmethod
    def decoder(self, symbols: Tensor, lengths: Tensor) -> Decode:
        """Encode the text. The result keeps its state, so each call goes on from the last."""

    @abstractmethod
    def correction(self, frames: Tensor, lengths: Tensor) -> Tensor:
        """What the post-net adds to the frames."""

    def _finish(self, states: Tensor, attention: Tensor, lengths: Tensor) -> Spectrograms:
        coarse = self.to_frames(states).reshape(len(states), -1, self.n_mels)
        valid = valid_steps(lengths, coarse.shape[1])[..., None]
        mel = (coarse + self.correction(coarse, lengths)) * valid
        return Spectrograms(mel, coarse * valid, lengths, self.to_stop(states)[..., 0], attention)

    def forward(
        self,
        symbols: Tensor,
        symbol_lengths: Tensor,
        mel: Tensor,
        mel_lengths: Tensor,
        durations: Tensor | None = None,
    ) -> Spectrograms:
        """Predict each step from the true frames before it.

        Args:
            symbols: Numbers (batch, symbols).
            symbol_lengths: (batch,).
            mel: (batch, frames, n_mels). The result is padded to a multiple of `reduction`.
            mel_lengths: (batch,).
            durations: For a `monotonic` model, each symbol's frames. They replace its own choices.
        """
        previous = functional.pad(mel, (0, 0, 1, 0))[:, : mel.shape[1] : self.reduction]
        known = {} if durations is None else {"durations": durations}
        decode = self.decoder(symbols, symbol_lengths, **known)
        if self.pointer is None or known:
            return self._finish(*decode(previous), mel_lengths)
        states, attentions = zip(*map(decode, previous.split(1, 1)), strict=True)
        return self._finish(torch.cat(states, 1), torch.cat(attentions, 2), mel_lengths)

    def infer(
        self,
        symbols: Tensor,
        symbol_lengths: Tensor,
        max_frames: Tensor | int,
        *,
        until_cap: bool = False,
    ) -> tuple[Spectrograms, Tensor]:
        """Run free. Also returns whether each sequence stopped by itself before `max_frames`.

        With `until_cap`, the stop token is ignored.
        """
        decode = self.decoder(symbols, symbol_lengths)
        frames = torch.as_tensor(max_frames, device=symbols.device).expand(len(symbols))
        ends = (frames // self.reduction).clamp(min=1)
        stopped = torch.zeros_like(ends, dtype=torch.bool)
        frame = self.to_stop.weight.new_zeros(len(symbols), 1, self.n_mels)
        states: list[Tensor] = []
        attentions = []
        while len(states) < ends.max():
            state, attention = decode(frame)
            states.append(state)
            attentions.append(attention)
            frame = self.to_frames(state)[..., -self.n_mels :]
            if not until_cap:
                stops = (self.to_stop(state)[:, 0, 0] > 0) & (len(states) <= ends)
                ends, stopped = torch.where(stops, len(states), ends), stopped | stops
        return self._finish(
            torch.cat(states, 1), torch.cat(attentions, 2), ends * self.reduction
        ), stopped
