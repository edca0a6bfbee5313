"""A pretrained encoder: loading it, describing it for the run folder, and building it again."""

import json
from typing import Any

from qspeech_core import require_extra
from qspeech_models import EncoderClassifier

from ...data.pretrained import from_pretrained, pretrained_model
from ...errors import InputError
from .config import RATE, EncoderConfig

FACTS = ("encoder", "layers", "normalise", "rate", "final_norm", "probe_errors")


def load_encoder(name: str, chosen: Any) -> tuple[Any, dict[str, Any]]:
    """The encoder without the layers above those chosen, and the facts that rebuild its shape."""
    shape = from_pretrained("AutoConfig", name)
    is_whisper = shape.model_type == "whisper"
    if not (is_whisper or hasattr(shape, "conv_stride")):
        raise InputError(
            f"the encoder must take waveforms, as WavLM, HuBERT and wav2vec 2.0 do, or be "
            f"Whisper's; {name} is neither"
        )
    top = shape.num_hidden_layers
    named: dict[Any, Any] = {"all": range(top + 1), "last": [top]}
    layers = sorted(set(named.get(chosen, chosen)))
    if not 1 <= layers[-1] <= top:
        raise InputError(
            f"the highest of the layers must be from 1 to {top} for {name}, got {layers}"
        )
    shape.update({"num_hidden_layers": layers[-1], "mask_time_prob": 0.0, "mask_feature_prob": 0.0})
    if is_whisper:
        shape.update({"encoder_layers": layers[-1], "decoder_layers": 0})
    encoder = pretrained_model("AutoModel", name, config=shape).float()
    described = json.loads(shape.to_json_string(use_diff=False))
    described = {
        k: v
        for k, v in described.items()
        if k not in ("_name_or_path", "transformers_version", "dtype")
    }
    normalise = not is_whisper and _expects_normalised_audio(name, shape)
    facts = {"encoder": described, "layers": layers, "normalise": normalise, "rate": RATE}
    ends_in_a_norm = is_whisper or getattr(shape, "do_stable_layer_norm", False)
    facts |= {"final_norm": False} if layers[-1] < top and ends_in_a_norm else {}
    return encoder.get_encoder() if is_whisper else encoder, facts


def _expects_normalised_audio(name: str, shape: Any) -> bool:
    try:
        return from_pretrained("AutoFeatureExtractor", name).do_normalize
    except InputError:
        # A folder saved from the model alone. Layer-norm encoders were trained on normalised audio.
        return getattr(shape, "feat_extract_norm", "layer") == "layer"


def _blank_encoder(described: dict[str, Any]) -> Any:
    """An untrained encoder of a stored shape. It needs no download."""
    require_extra("speech-models", "transformers")
    import transformers

    shape = transformers.AutoConfig.for_model(**described)
    if shape.model_type == "whisper":
        from transformers.models.whisper.modeling_whisper import WhisperEncoder

        return WhisperEncoder._from_config(shape)
    return transformers.AutoModel.from_config(shape, trust_remote_code=False)


def on_stored_encoder(
    kind: Any, *first: Any, config: EncoderConfig, facts: dict[str, Any], quantum: dict[str, Any]
) -> EncoderClassifier:
    """An `EncoderClassifier` of this `kind`, whose arguments before the encoder are `first`."""
    if config.pooling == "statistics" and config.changed(["size"]):
        raise InputError(
            "the setting 'size' is for recurrent pooling, and means nothing to statistics"
        )
    return kind(
        *first,
        _blank_encoder(facts["encoder"]),
        facts["layers"],
        facts["normalise"],
        final_norm=facts.get("final_norm", True),
        classical=config.classical,
        **config.model_dump(include={"frozen", "size", "dropout", "pooling", "standardise"}),
        **({} if config.classical else quantum),
    )
