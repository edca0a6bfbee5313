"""Transformer-TTS (Li et al., 2019), and QTransformerTTS."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Unpack, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from qspeech_layers import BlockAttention, QAttention, QuantumOptions, with_one_backend

from ._padding import ConvNorm, check_even, valid_steps
from ._pointer import Pointer, Track
from ._synthesizer import Decode, Synthesizer, prenet

_DROPOUT = 0.1


class _ScaledPositions(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, values: Tensor, start: int = 0) -> Tensor:
        steps, size = values.shape[1:]
        rates = 1e-4 ** (torch.arange(0, size, 2, device=values.device) / size)
        angles = torch.arange(start, start + steps, device=values.device)[:, None] * rates
        return values + self.scale * torch.cat([angles.sin(), angles.cos()], -1)


class _Layer(nn.Module):
    """Self-attention, in a decoder attention to the text, then a feed-forward network."""

    def __init__(self, size: int, attention: Callable[[], BlockAttention], decodes: bool) -> None:
        super().__init__()
        self.own = attention()
        self.text = attention() if decodes else None
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(2 + decodes))
        self.feed_forward = nn.Sequential(
            nn.Linear(size, 4 * size), nn.ReLU(), nn.Linear(4 * size, size)
        )
        self.dropout = nn.Dropout(_DROPOUT)

    def _fed(self, values: Tensor) -> Tensor:
        return values + self.dropout(self.feed_forward(self.norms[-1](values)))

    def encode(self, values: Tensor, padding: Tensor) -> Tensor:
        normed = self.norms[0](values)
        attended, _ = self.own.attend(normed, self.own.memory(normed, normed), padding=padding)
        return self._fed(values + self.dropout(attended))

    def decoder(self, text: Tensor, padding: Tensor) -> Decode:
        cross = self.text
        assert cross is not None
        of_text = cross.memory(text, text)
        cache: list[Tensor] = []

        def decode(values: Tensor) -> tuple[Tensor, Tensor]:
            normed = self.norms[0](values)
            new, mask = self.own.memory(normed, normed), None
            if cache:
                steps, past = values.shape[1], cache[0].shape[2]
                mask = values.new_ones(steps, past + steps, dtype=torch.bool).triu(past + 1)
            cache[:] = (
                [torch.cat(pair, 2) for pair in zip(cache, new, strict=True)] if cache else new
            )
            attended, _ = self.own.attend(
                normed, (cache[0], cache[1]), attn_mask=mask, is_causal=mask is None
            )
            values = values + self.dropout(attended)
            attended, weights = cross.attend(
                self.norms[1](values), of_text, padding=padding, need_weights=True
            )
            assert weights is not None
            return self._fed(values + self.dropout(attended)), weights

        return decode


class TransformerTTS(Synthesizer):
    """A convolutional pre-net, scaled positions, pre-norm layers, a stop token and a post-net.

    Decoding keeps each layer's keys and values, so a step's projections are computed once.

    Args:
        n_symbols: The size of the alphabet. Symbol 0 is padding.
        n_mels: Mel bands.
        size: The width of the model. The paper's is 512.
        reduction: Frames for each decoder step.
        layers: In the encoder, and in the decoder.
        heads: Attention heads.
        dropout: In the decoder's pre-net.
        attention: Makes an attention layer from the size and the number of heads.
        monotonic: Whether the first layer's attention chooses one symbol for each frame, in order.
    """

    def __init__(
        self,
        n_symbols: int,
        n_mels: int = 80,
        size: int = 512,
        reduction: int = 1,
        layers: int = 2,
        heads: int = 8,
        dropout: float = 0.5,
        attention: Callable[[int, int], BlockAttention] = BlockAttention,
        monotonic: bool = False,
    ) -> None:
        super().__init__(n_mels, reduction, size)
        check_even(size)
        self.embedding = nn.Embedding(n_symbols, size, padding_idx=0)
        self.encoder_prenet = nn.ModuleList(ConvNorm(size, size, 5) for _ in range(3))
        self.to_encoder, self.encoder_positions = nn.Linear(size, size), _ScaledPositions()
        self.decoder_prenet = prenet(n_mels, size // 2, size // 2, dropout)
        self.to_decoder, self.decoder_positions = nn.Linear(size // 2, size), _ScaledPositions()
        layer = partial(_Layer, size, partial(attention, size, heads))
        self.encoder_layers = nn.ModuleList(layer(decodes=False) for _ in range(layers))
        self.decoder_layers = nn.ModuleList(layer(decodes=True) for _ in range(layers))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(size), nn.LayerNorm(size)
        widths = [n_mels, *[size // 2] * 4, n_mels]
        self.postnet = nn.ModuleList(ConvNorm(a, b, 5) for a, b in pairwise(widths))
        self.pointer = Pointer(size, reduction) if monotonic else None

    def decoder(self, symbols: Tensor, lengths: Tensor, durations: Tensor | None = None) -> Decode:
        valid, text = valid_steps(lengths, symbols.shape[1]), self.embedding(symbols).mT
        for conv in self.encoder_prenet:
            text = functional.dropout(conv(text, valid).relu(), _DROPOUT, self.training)
        text = self.encoder_positions(self.to_encoder(text.mT))
        padding = text.new_zeros(valid.shape).masked_fill(~valid, -torch.inf)
        for layer in cast(list[_Layer], self.encoder_layers):
            text = layer.encode(text, padding)
        text = self.encoder_norm(text)
        layers = [layer.decoder(text, padding) for layer in cast(list[_Layer], self.decoder_layers)]
        track = self.pointer and Track(self.pointer, text, valid, durations)
        done = 0

        def decode(frames: Tensor) -> tuple[Tensor, Tensor]:
            nonlocal done
            values = self.decoder_positions(self.to_decoder(self.decoder_prenet(frames)), done)
            done += frames.shape[1]
            if track:
                values = values + track.so_far(frames.shape[1])
            attention = []
            for layer in layers:
                values, weights = layer(values)
                if not track:
                    # These heads are guided along the text. The others are free to look elsewhere.
                    attention.append(weights[:, :2])
                elif layer is layers[0]:
                    attention.append(track.chances(values, weights))
                    values = values + track.chosen(values, weights)
            return self.decoder_norm(values), torch.cat(attention, 1)

        return decode

    def correction(self, frames: Tensor, lengths: Tensor) -> Tensor:
        valid, values = valid_steps(lengths, frames.shape[1]), frames.mT
        for place, conv in enumerate(self.postnet):
            values = conv(values.tanh() if place else values, valid)
        return values.mT


class _CachedQAttention(QAttention):
    is_called_in_parts = True


class QTransformerTTS(TransformerTTS):
    """`TransformerTTS` with `QAttention` for all of its attention.

    >>> model = QTransformerTTS(40, size=32, heads=2).eval()
    >>> speech, _ = model.infer(torch.tensor([[3, 4, 5]]), torch.tensor([3]), 8, until_cap=True)
    >>> speech.mel.shape
    torch.Size([1, 8, 80])
    """

    def __init__(
        self,
        n_symbols: int,
        n_mels: int = 80,
        size: int = 512,
        reduction: int = 1,
        layers: int = 2,
        heads: int = 8,
        dropout: float = 0.5,
        head_blocks: bool = False,
        monotonic: bool = False,
        **options: Unpack[QuantumOptions],
    ) -> None:
        attention = partial(_CachedQAttention, head_blocks=head_blocks, **with_one_backend(options))
        super().__init__(
            n_symbols, n_mels, size, reduction, layers, heads, dropout, attention, monotonic
        )
