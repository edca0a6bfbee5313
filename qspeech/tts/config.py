"""Settings and presets for text to speech."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from ..task.config import LAYER_OPTIONS, Config, Count, Fraction, Keyword, Positive

MAX_SECONDS = 30
# Unless its mel loss leads and its past is partly hidden, a transformer learns to ignore the text.
_TRANSFORMER = {"guided_attention": 0.05, "stop_loss": 0.05, "frame_dropout": 0.3}
_FOR_TRANSFORMER: dict[str, dict[str, Any]] = {
    "default": _TRANSFORMER,
    "paper": _TRANSFORMER
    | {"size": 512, "heads": 8, "reduction": 1, "learning_rate": 3e-4, "frame_dropout": 0.0},
    "small": _TRANSFORMER | {"epochs": 60},
}


class TtsConfig(Config):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "paper": {
            "n_circuits": 1,
            "batch_size": 2,
            "output_blocks": True,
            "head_blocks": True,
            "location": False,
        },
        "small": {
            "rate": 16000,
            "size": 128,
            "kernels": 4,
            "reduction": 4,
            "batch_size": 16,
            "learning_rate": 3e-3,
            "epochs": 30,
        },
    }

    only_quantum = (*LAYER_OPTIONS, "output_blocks", "head_blocks")
    of_our_models = (
        *("size", "dropout", "kernels", "location", "output_blocks"),
        *("layers", "heads", "head_blocks"),
    )

    n_circuits: Count = 16
    epochs: Count = 200
    batch_size: Count = 32
    betas: tuple[Annotated[float, Field(ge=0, lt=1)], Annotated[float, Field(ge=0, lt=1)]] = (
        0.9,
        0.99,
    )
    warm_up: Annotated[float, Field(ge=0, lt=1)] = 0.05
    max_gradient_norm: Annotated[Positive | None, Keyword] = 1.0

    model: str = "tacotron"
    rate: Annotated[int, Field(ge=8000, le=48000)] = 22050
    n_mels: Annotated[int, Field(ge=16, le=128)] = 80
    size: Annotated[int, Field(ge=4, multiple_of=2)] = 256
    reduction: Count = 2
    dropout: Fraction = 0.5
    guided_attention: Annotated[float, Field(ge=0)] = 1.0
    stop_loss: Positive = 1.0
    frame_dropout: Fraction = 0.0
    kernels: Count = 16
    location: bool = True
    output_blocks: bool = False
    layers: Count = 2
    heads: Count = 4
    head_blocks: bool = False

    @classmethod
    def preset(cls, name: str, chosen: dict[str, Any]) -> dict[str, Any]:
        transformer = str(chosen.get("model")).strip().lower() == "transformer"
        return super().preset(name, chosen) | (_FOR_TRANSFORMER[name] if transformer else {})
