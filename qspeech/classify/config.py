"""Settings for classification."""

from typing import Any, ClassVar

from ..task.config import Fraction
from ..task.encoders.config import ENCODER_SETTINGS, RATE, EncoderConfig, Layers, Size
from ..task.waveforms.config import Share, WaveformConfig

# The mel model changes its own frames, and a frozen encoder's are cached.
_NO_CHANGE_OF_WAVEFORMS = {"shift": 0.0, "speed": 0.0}
_FOR_MODEL: dict[str, dict[str, Any]] = {
    "mel": _NO_CHANGE_OF_WAVEFORMS
    | {"background_share": 0.5, "weight_decay": 0.1}
    | {"stem_blocks": 1, "masks": 0.1, "mixup": 0.4, "batch_size": 32, "epochs": 65},
    "encoder": _NO_CHANGE_OF_WAVEFORMS
    | {"rate": RATE, "normalise": False, "template": "transfer"}
    | {"standardise": True, "dropout": 0.2}
    | {"epochs": 12, "batch_size": 32, "learning_rate": 4e-3, "weight_decay": 0.05},
}


class ClassifyConfig(WaveformConfig, EncoderConfig):
    of_model: ClassVar = WaveformConfig.of_model | {"encoder": ENCODER_SETTINGS}
    of_our_models: ClassVar = (*WaveformConfig.of_our_models, *ENCODER_SETTINGS)

    model: str = "mel"
    label_smoothing: Fraction = 0.1
    balance: bool = False
    mixup: Share = 0.0

    layers: Layers = "probe"
    frozen: bool = True
    size: Size = 128

    @classmethod
    def preset(cls, name: str, chosen: dict[str, Any]) -> dict[str, Any]:
        usual = "encoder" if chosen.get("encoder") else cls.model_fields["model"].default
        model = str(chosen.get("model", usual)).strip().lower()
        return {"model": usual} | _FOR_MODEL.get(model, {}) | super().preset(name, chosen)
