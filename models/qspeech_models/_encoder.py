"""A pretrained encoder, pooling over time, and a quantum head."""

from collections.abc import Sequence
from typing import Any, Literal, Self, Unpack

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from qspeech_core import CircuitError
from qspeech_layers import QuantumHead, QuantumOptions, with_one_backend

from . import _whisper
from ._padding import Bidirectional, check_even, lengths_of, valid_steps


def statistics(features: Tensor, frames: Tensor) -> Tensor:
    """From (batch, frames, hidden), the means and then the deviations over the valid frames."""
    shares = (valid_steps(frames, features.shape[1]) / frames[:, None])[..., None]
    means = (features * shares).sum(1)
    variances = ((features - means[:, None]).square() * shares).sum(1)
    return torch.cat([means, (variances + 1e-6).sqrt()], -1)


class EncoderClassifier(nn.Module):
    """Waveforms at 16 kHz → logits (batch, n_classes).

    A clip's result does not depend on the others in its batch.

    Args:
        n_classes: The number of classes.
        encoder: A transformers model that takes waveforms, such as WavLM, HuBERT or wav2vec 2.0,
            or Whisper's encoder. Its layer dropping and SpecAugment are turned off.
        layers: The encoder's layers to mix with learned weights; 0 is its input. By default,
            the last.
        normalise: Whether the encoder expects each clip at zero mean and unit variance.
        frozen: Whether the encoder stays as it is.
        size: The width after the linear reduction, and of the embedding.
        dropout: On the encoder's features.
        classical: Use a linear layer in place of the whole `QuantumHead`.
        final_norm: False for an encoder whose upper layers have been cut off. A large encoder's
            final norm was trained for its last layer, and fits no other.
        pooling: "recurrent" for a reduction to `size`, two Bi-LSTM layers and a mean over time, or
            "statistics" for each feature's standardised mean and deviation over time.
        standardise: Whether a recurrent embedding is standardised too. Otherwise, an encoder's
            large constant features can push every input of the head's circuits past their clip.
    """

    def __init__(
        self,
        n_classes: int,
        encoder: Any,
        layers: Sequence[int] | None = None,
        normalise: bool = True,
        frozen: bool = False,
        size: int = 256,
        dropout: float = 0.0,
        classical: bool = False,
        final_norm: bool = True,
        pooling: Literal["recurrent", "statistics"] = "recurrent",
        standardise: bool = False,
        **options: Unpack[QuantumOptions],
    ) -> None:
        super().__init__()
        config = encoder.config
        self.is_whisper = config.model_type == "whisper" and hasattr(encoder, "conv1")
        takes_waveforms = encoder.main_input_name == "input_values" and hasattr(
            config, "conv_stride"
        )
        if not (takes_waveforms or self.is_whisper):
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
        if self.is_whisper:
            self.register_buffer("filters", _whisper.mel_filters(config.num_mel_bins))
            encoder.embed_positions.requires_grad_(False)
            encoder.layer_norm.requires_grad_(final_norm and not frozen)
        if not final_norm and getattr(config, "do_stable_layer_norm", False):
            encoder.encoder.layer_norm.requires_grad_(False)
        self.mix = nn.Parameter(torch.zeros(len(self.layers))) if len(self.layers) > 1 else None
        self.dropout, self.pooling = nn.Dropout(dropout), pooling
        if pooling == "recurrent":
            check_even(size)
            self.reduce = nn.Linear(config.hidden_size, size)
            self.recurrent = nn.ModuleList(
                Bidirectional(nn.LSTM, size, size // 2) for _ in range(2)
            )
        elif pooling == "statistics":
            size, standardise = 2 * config.hidden_size, True
        else:
            raise CircuitError(f'pooling must be "recurrent" or "statistics", got {pooling!r}')
        self.size = size
        self.standardise = nn.BatchNorm1d(size, affine=False) if standardise else None
        options = with_one_backend(options)
        self.head = (
            nn.Linear(size, n_classes) if classical else QuantumHead(size, n_classes, **options)
        )
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoder.train(mode and not self.frozen)
        return self

    def _encode(self, waveforms: Tensor, valid: Tensor | None) -> Tensor:
        if self.is_whisper:
            frames = _whisper.log_mel(waveforms, self.get_buffer("filters"))
            states = _whisper.hidden_states(self.encoder, frames, self.final_norm)
        else:
            mask = None if valid is None else valid.long()
            result = self.encoder(waveforms, attention_mask=mask, output_hidden_states=True)
            # Large models normalise once more after their last layer.
            last = result.last_hidden_state if self.final_norm else result.hidden_states[-1]
            states = [*result.hidden_states[:-1], last]
        return torch.stack([states[layer] for layer in self.layers], 2)

    def features(self, waveforms: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The chosen layers, (batch, frames, layers, hidden), and each clip's number of frames."""
        uniform, lengths = lengths is None, lengths_of(waveforms, lengths)
        valid = valid_steps(lengths, waveforms.shape[1])
        waveforms = waveforms * valid
        if self.normalise:
            centred = (waveforms - waveforms.sum(1, keepdim=True) / lengths[:, None]) * valid
            waveforms = (
                centred * (centred.square().sum(1, keepdim=True) / lengths[:, None] + 1e-7).rsqrt()
            )
        counted = lengths // _whisper.HOP if self.is_whisper else lengths
        frames = self.encoder._get_feat_extract_output_lengths(counted)
        if not torch.compiler.is_compiling() and (frames < 1).any():
            raise CircuitError(f"a clip of {int(lengths.min())} samples is too short to encode")
        if uniform or valid.all():
            return self._encode(waveforms, None), frames
        config = self.encoder.config
        if getattr(config, "do_stable_layer_norm", False) and config.feat_extract_norm == "layer":
            return self._encode(waveforms, valid), frames
        # No mask hides padding from group norm, or from Whisper, so there must be none.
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
        if self.pooling == "statistics":
            return self.dropout(self._standardised(statistics(mixed, frames)))
        values = reduced = self.reduce(self.dropout(mixed))
        for layer in self.recurrent:
            values = layer(values, frames)
        valid = valid_steps(frames, values.shape[1])[..., None]
        return self._standardised(((values + reduced) * valid).sum(1) / frames[:, None])

    def _standardised(self, pooled: Tensor) -> Tensor:
        if (norm := self.standardise) is None:
            return pooled
        if not self.training or len(pooled) > 1:
            return norm(pooled)
        # One clip has no spread of its own to learn from.
        return functional.batch_norm(pooled, norm.running_mean, norm.running_var, eps=norm.eps)

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        """`inputs` are waveforms (batch, samples), or what `features` gave for them."""
        if inputs.ndim == 2 or lengths is None:
            inputs, lengths = self.features(inputs, lengths)
        return self.head(self.embed(inputs, lengths))


class SpoofDetector(EncoderClassifier):
    """Waveforms at 16 kHz → logits (batch, 2), for spoof and then bona fide.

    It takes the arguments of `EncoderClassifier`, from `encoder` on.
    """

    def __init__(self, encoder: Any, *arguments: Any, **keywords: Any) -> None:
        super().__init__(2, encoder, *arguments, **keywords)
