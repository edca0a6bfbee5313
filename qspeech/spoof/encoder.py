"""The pretrained encoder: loading it, describing it for the run folder, and building it again."""

import json
from typing import Any

from qspeech_core import require_extra

from ..data.pretrained import from_pretrained, pretrained_model
from ..errors import InputError
from .config import RATE, SpoofConfig


def load_encoder(config: SpoofConfig) -> tuple[Any, dict[str, Any]]:
    """The encoder without the layers above those in use, and the facts that rebuild its shape."""
    shape = from_pretrained("AutoConfig", config.encoder)
    if not hasattr(shape, "conv_stride"):
        raise InputError(
            f"the encoder must take waveforms, as WavLM, HuBERT and wav2vec 2.0 do; "
            f"{config.encoder} does not"
        )
    top = shape.num_hidden_layers
    named: dict[Any, Any] = {"all": range(top + 1), "last": [top]}
    layers = sorted(set(named.get(config.layers, config.layers)))
    if not 1 <= layers[-1] <= top:
        raise InputError(
            f"the highest of the layers must be from 1 to {top} for {config.encoder}, got {layers}"
        )
    shape.update({"num_hidden_layers": layers[-1], "mask_time_prob": 0.0, "mask_feature_prob": 0.0})
    encoder = pretrained_model("AutoModel", config.encoder, config=shape).float()
    try:
        normalise = from_pretrained("AutoFeatureExtractor", config.encoder).do_normalize
    except InputError:
        # A folder saved from the model alone. Layer-norm encoders were trained on normalised audio.
        normalise = getattr(shape, "feat_extract_norm", "layer") == "layer"
    described = json.loads(shape.to_json_string(use_diff=False))
    described = {
        k: v
        for k, v in described.items()
        if k not in ("_name_or_path", "transformers_version", "dtype")
    }
    facts = {"encoder": described, "layers": layers, "normalise": normalise, "rate": RATE}
    is_cut_short = layers[-1] < top and getattr(shape, "do_stable_layer_norm", False)
    return encoder, facts | ({"final_norm": False} if is_cut_short else {})


def blank_encoder(described: dict[str, Any]) -> Any:
    """An untrained encoder of a stored shape. It needs no download."""
    require_extra("speech-models", "transformers")
    import transformers

    return transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(**described), trust_remote_code=False
    )
