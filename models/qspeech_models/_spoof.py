"""A detector of synthetic speech: a pretrained encoder, two Bi-LSTM layers and a quantum head."""

from collections.abc import Sequence
from typing import Any, Self, Unpack

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from qspeech_core import CircuitError
from qspeech_layers import QuantumHead, QuantumOptions

from ._padding import Bidirectional, valid_steps


class SpoofDetector(nn.Module):
    """Waveforms at 16 kHz → logits (batch, 2), for spoof and then bona fide.

    A clip's result does not depend on the others in its batch.

    Args:
        encoder: A transformers model that takes waveforms, such as WavLM, HuBERT or wav2vec 2.0.
            Its layer dropping and SpecAugment are turned off.
        layers: The encoder's layers to mix with learned weights; 0 is its input. By default,
            the last.
        normalise: Whether the encoder expects each clip at zero mean and unit variance.
        frozen: Whether the encoder stays as it is.
        size: The width after the linear reduction, and of the embedding.
        dropout: On the encoder's features.
        classical: Use a linear layer in place of the whole `QuantumHead`.
        final_norm: False for an encoder whose upper layers have been cut off. A large encoder's
            final norm was trained for its last layer, and fits no other.
    """

    def __init__(
        self,
        encoder: Any,
        layers: Sequence[int] | None = None,
        normalise: bool = True,
        frozen: bool = False,
        size: int = 256,
        dropout: float = 0.0,
        classical: bool = False,
        final_norm: bool = True,
        **options: Unpack[QuantumOptions],
    ) -> None:
        super().__init__()
        config = encoder.config
        if encoder.main_input_name != "input_values" or not hasattr(config, "conv_stride"):
            raise CircuitError(f"the encoder must take waveforms, and {config.model_type} does not")
        self.layers = list(layers or [config.num_hidden_layers])
        if not all(0 <= layer <= config.num_hidden_layers for layer in self.layers):
            raise CircuitError(
                f"the encoder has layers 0 to {config.num_hidden_layers}, got {self.layers}"
            )
        # One would shorten the list of layers at random; the other draws on NumPy's global stream.
        config.layerdrop, config.apply_spec_augment = 0.0, False
        self.encoder, self.normalise, self.frozen = (
            encoder.requires_grad_(not frozen),
            normalise,
            frozen,
        )
        getattr(encoder, "masked_spec_embed", torch.empty(0)).requires_grad_(False)
        self.final_norm = final_norm
        if not final_norm and getattr(config, "do_stable_layer_norm", False):
            encoder.encoder.layer_norm.requires_grad_(False)
        self.mix = nn.Parameter(torch.zeros(len(self.layers))) if len(self.layers) > 1 else None
        self.dropout, self.reduce = nn.Dropout(dropout), nn.Linear(config.hidden_size, size)
        self.recurrent = nn.ModuleList(Bidirectional(nn.LSTM, size, size // 2) for _ in range(2))
        self.head = nn.Linear(size, 2) if classical else QuantumHead(size, 2, **options)
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoder.train(mode and not self.frozen)
        return self

    def _encode(self, waveforms: Tensor, valid: Tensor | None) -> Tensor:
        mask = None if valid is None else valid.long()
        result = self.encoder(waveforms, attention_mask=mask, output_hidden_states=True)
        # Large models normalise once more after their last layer.
        last = result.last_hidden_state if self.final_norm else result.hidden_states[-1]
        states = [*result.hidden_states[:-1], last]
        return torch.stack([states[layer] for layer in self.layers], 2)

    def features(self, waveforms: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The chosen layers, (batch, frames, layers, hidden), and each clip's number of frames."""
        uniform = lengths is None
        if lengths is None:
            lengths = torch.full_like(waveforms[:, 0], waveforms.shape[1], dtype=torch.int64)
        valid = valid_steps(lengths, waveforms.shape[1])
        waveforms = waveforms * valid
        if self.normalise:
            centred = (waveforms - waveforms.sum(1, keepdim=True) / lengths[:, None]) * valid
            waveforms = (
                centred * (centred.square().sum(1, keepdim=True) / lengths[:, None] + 1e-7).rsqrt()
            )
        frames = self.encoder._get_feat_extract_output_lengths(lengths)
        if not torch.compiler.is_compiling() and (frames < 1).any():
            raise CircuitError(f"a clip of {int(lengths.min())} samples is too short to encode")
        if uniform or valid.all():
            return self._encode(waveforms, None), frames
        config = self.encoder.config
        if getattr(config, "do_stable_layer_norm", False) and config.feat_extract_norm == "layer":
            return self._encode(waveforms, valid), frames
        # Group norm spans the whole clip and no mask hides padding from it, so there must be none.
        rows: dict[int, Tensor] = {}
        for length in lengths.unique().tolist():
            places = (lengths == length).nonzero()[:, 0]
            rows |= dict(
                zip(places.tolist(), self._encode(waveforms[places, :length], None), strict=True)
            )
        return pad_sequence([rows[place] for place in range(len(rows))], batch_first=True), frames

    def embed(self, features: Tensor, frames: Tensor) -> Tensor:
        """From `features`, the head's input: (batch, size)."""
        if self.mix is None:
            mixed = features[:, :, 0]
        else:
            # Layers differ in scale by orders of magnitude.
            mixed = self.mix.softmax(0) @ functional.layer_norm(features, features.shape[-1:])
        values = reduced = self.reduce(self.dropout(mixed))
        for layer in self.recurrent:
            values = layer(values, frames)
        valid = valid_steps(frames, values.shape[1])[..., None]
        return ((values + reduced) * valid).sum(1) / frames[:, None]

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        """`inputs` are waveforms (batch, samples), or what `features` gave for them."""
        if inputs.ndim == 2 or lengths is None:
            inputs, lengths = self.features(inputs, lengths)
        return self.head(self.embed(inputs, lengths))
