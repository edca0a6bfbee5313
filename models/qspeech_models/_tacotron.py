"""Tacotron (Wang et al., 2017), and QTacotron."""

from collections.abc import Callable
from functools import partial
from typing import Unpack

import torch
from torch import Tensor, nn
from torch.nn import functional

from qspeech_layers import QGRUCell, QuantumOptions, with_one_backend

from ._cbhg import CBHG
from ._padding import check_even, valid_steps
from ._pointer import Pointer, Track
from ._synthesizer import Decode, Synthesizer, prenet

_LOCATION_REACH = 7


def _stepper(cell: nn.Module) -> Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]:
    """A GRU cell as (input, state) → (output, next state)."""
    if not isinstance(cell, QGRUCell):
        return lambda input, state: (state := cell(input, state), state)
    project, advance = cell.stepper()

    def step(input: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        output, (state,) = advance(project(input), (state,))
        return output, state

    return step


class _AdditiveAttention(nn.Module):
    """Content-based attention. With `location`, it also sees where it has looked so far."""

    def __init__(self, size: int, hidden_size: int, location: bool) -> None:
        super().__init__()
        self.query, self.key = (
            nn.Linear(size, hidden_size, bias=False),
            nn.Linear(size, hidden_size),
        )
        self.score = nn.Linear(hidden_size, 1, bias=False)
        taps = 2 * (2 * _LOCATION_REACH + 1)
        self.location = nn.Linear(taps, hidden_size, bias=False) if location else None

    def forward(
        self, query: Tensor, keys: Tensor, hidden: Tensor, last: Tensor, total: Tensor
    ) -> Tensor:
        energy = keys + self.query(query)[:, None]
        if self.location is not None:
            past = functional.pad(
                torch.stack([last, total], -1), (0, 0, _LOCATION_REACH, _LOCATION_REACH)
            )
            energy = energy + self.location(past.unfold(1, 2 * _LOCATION_REACH + 1, 1).flatten(2))
        return (self.score(energy.tanh())[..., 0] + hidden).softmax(-1)


class Tacotron(Synthesizer):
    """Pre-net, CBHG encoder, attention decoder and a CBHG post-net that refines the mel frames.

    Args:
        n_symbols: The size of the alphabet. Symbol 0 is padding.
        n_mels: Mel bands.
        size: The width of the decoder. The paper's is 256.
        reduction: Frames for each decoder step.
        kernels: Convolutions in the encoder's bank. The post-net has half as many.
        location: Whether attention sees its own past, which keeps it from skipping or repeating.
        dropout: In the pre-nets.
        cell: Makes the three GRU cells of the decoder.
        monotonic: Whether attention chooses one symbol for each frame, in order.
    """

    def __init__(
        self,
        n_symbols: int,
        n_mels: int = 80,
        size: int = 256,
        reduction: int = 2,
        kernels: int = 16,
        location: bool = True,
        dropout: float = 0.5,
        cell: Callable[[int, int], nn.Module] = nn.GRUCell,
        monotonic: bool = False,
    ) -> None:
        super().__init__(n_mels, reduction, 2 * size)
        check_even(size)
        half = size // 2
        self.embedding = nn.Embedding(n_symbols, size, padding_idx=0)
        self.encoder_prenet = prenet(size, size, half, dropout)
        self.encoder = CBHG(half, half, kernels, half)
        self.decoder_prenet = prenet(n_mels, size, half, dropout)
        self.attention_cell = cell(half + size, size)
        self.attention = _AdditiveAttention(size, half, location)
        self.to_decoder = nn.Linear(2 * size, size)
        self.decoder_cells = nn.ModuleList(cell(size, size) for _ in range(2))
        self.postnet = CBHG(n_mels, half, max(1, kernels // 2), size)
        self.to_correction = nn.Linear(size, n_mels)
        self.pointer = Pointer(size, reduction) if monotonic else None

    def decoder(self, symbols: Tensor, lengths: Tensor, durations: Tensor | None = None) -> Decode:
        memory = self.encoder(self.encoder_prenet(self.embedding(symbols)), lengths)
        keys = self.attention.key(memory)
        last = total = memory.new_zeros(symbols.shape)
        valid = valid_steps(lengths, symbols.shape[1])
        hidden = last.masked_fill(~valid, -torch.inf)
        track = self.pointer and Track(self.pointer, memory, valid, durations)
        attend, *cells = map(_stepper, [self.attention_cell, *self.decoder_cells])
        context = torch.zeros_like(memory[:, 0])
        states = [context] * 3

        def decode(frames: Tensor) -> tuple[Tensor, Tensor]:
            nonlocal context, last, total
            outputs, queries, weights = [], [], []
            so_far = track.so_far(frames.shape[1]).unbind(1) if track else ()
            for step, frame in enumerate(self.decoder_prenet(frames).unbind(1)):
                if track:
                    context = context + so_far[step]
                query, states[0] = attend(torch.cat([frame, context], -1), states[0])
                last = self.attention(query, keys, hidden, last, total)
                total, context = total + last, torch.bmm(last[:, None], memory)[:, 0]
                if track:
                    context = (
                        context + track.chosen(query[:, None], last[:, None, None], step)[:, 0]
                    )
                value = self.to_decoder(torch.cat([query, context], -1))
                for place, cell in enumerate(cells, 1):
                    output, states[place] = cell(value, states[place])
                    value = value + output
                outputs.append(torch.cat([value, context], -1))
                queries.append(query)
                weights.append(last)
            attention = torch.stack(weights, 1)[:, None]
            if track:
                attention = track.chances(torch.stack(queries, 1), attention)
            return torch.stack(outputs, 1), attention

        return decode

    def correction(self, frames: Tensor, lengths: Tensor) -> Tensor:
        return self.to_correction(self.postnet(frames, lengths))


class QTacotron(Tacotron):
    """`Tacotron` with `QGRUCell` as the attention GRU and both decoder GRUs.

    >>> model = QTacotron(40, size=32, kernels=2).eval()
    >>> speech, _ = model.infer(torch.tensor([[3, 4, 5]]), torch.tensor([3]), 8, until_cap=True)
    >>> speech.mel.shape
    torch.Size([1, 8, 80])
    """

    def __init__(
        self,
        n_symbols: int,
        n_mels: int = 80,
        size: int = 256,
        reduction: int = 2,
        kernels: int = 16,
        location: bool = True,
        dropout: float = 0.5,
        output_blocks: bool = True,
        monotonic: bool = False,
        **options: Unpack[QuantumOptions],
    ) -> None:
        cell = partial(QGRUCell, output_blocks=output_blocks, **with_one_backend(options))
        super().__init__(
            n_symbols, n_mels, size, reduction, kernels, location, dropout, cell, monotonic
        )
