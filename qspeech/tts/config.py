"""Settings and presets for text to speech."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from ..errors import InputError
from ..task.config import LAYER_OPTIONS, Config, Count, Fraction, Keyword, Lower, Positive
from .spectrogram import MelCodec
from .text.phonemes import pronounce
from .text.reading import ENGLISH

MAX_SECONDS = 30
# Unless its mel loss leads and its past is partly hidden, a transformer learns to ignore the text.
_TRANSFORMER = {"guided_attention": 0.05, "stop_loss": 0.05, "frame_dropout": 0.3}
_ON_A_LAPTOP = {
    **{"rate": 16000, "lowest_hz": 80, "highest_hz": 7600, "phonemes": True},
    **{"batch_size": 16, "learning_rate": 3e-3, "envelope_loss": 1.0},
}
_DURATION = _ON_A_LAPTOP | {
    "size": 192,
    "n_circuits": 24,
    "dropout": 0.3,
    "weight_decay": 0.15,
    "epochs": 50,
}
_FOR_MODEL: dict[str, dict[str, dict[str, Any]]] = {
    "duration": {"default": _DURATION, "laptop": _DURATION},
    "transformer": {
        "default": _TRANSFORMER,
        "paper": {
            "size": 512,
            "heads": 8,
            "reduction": 1,
            "learning_rate": 3e-4,
            "stop_loss": 0.05,
        },
        "small": _TRANSFORMER | {"epochs": 60},
        "laptop": {"stop_loss": 0.05, "layers": 3, "epochs": 30},
    },
}
_SMALL = {"size": 128, "kernels": 4, "reduction": 4, "epochs": 30}
_ALIGNED = {
    "guided_attention": 0.0,
    "aligned_attention": 0.3,
    "monotonic": True,
    "frame_dropout": 0.5,
}
_OF_ATTENTION = ("guided_attention", "aligned_attention", "stop_loss", "frame_dropout")
_OF_TACOTRON = ("kernels", "location", "output_blocks")
_OF_TRANSFORMER = ("layers", "heads", "head_blocks")
_OF_PAPERS_MODELS = (*_OF_TACOTRON, *_OF_TRANSFORMER, "monotonic")
DURATION_SETTINGS = ("size", "dropout", "encoder_blocks", "decoder_blocks")


class TtsConfig(Config):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "paper": {
            "n_circuits": 1,
            "batch_size": 2,
            "output_blocks": True,
            "head_blocks": True,
            "location": False,
            "guided_attention": 0.0,
        },
        "small": _SMALL | {"rate": 16000, "batch_size": 16, "learning_rate": 3e-3},
        "laptop": _SMALL | _ON_A_LAPTOP | _ALIGNED | {"epochs": 20},
    }

    only_quantum = (*LAYER_OPTIONS, "output_blocks", "head_blocks")
    of_our_models = (*DURATION_SETTINGS, *_OF_PAPERS_MODELS)
    of_model: ClassVar = {
        "duration": DURATION_SETTINGS,
        **dict.fromkeys(("tacotron", "transformer"), ("size", "dropout", *_OF_PAPERS_MODELS)),
    }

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
    language: Annotated[str, Lower, Field(pattern=r"^[a-z]{2,4}(-[a-z0-9]+)*$")] = ENGLISH
    phonemes: bool = False
    rate: Annotated[int, Field(ge=8000, le=48000)] = 22050
    n_mels: Annotated[int, Field(ge=16, le=128)] = 80
    lowest_hz: Annotated[float, Field(ge=0)] = 0.0
    highest_hz: Positive = 8000.0
    size: Annotated[int, Field(ge=4, multiple_of=2)] = 256
    reduction: Count = 2
    dropout: Fraction = 0.5
    guided_attention: Annotated[float, Field(ge=0)] = 1.0
    aligned_attention: Annotated[float, Field(ge=0)] = 0.0
    envelope_loss: Annotated[float, Field(ge=0)] = 0.0
    stop_loss: Positive = 1.0
    frame_dropout: Fraction = 0.0
    kernels: Count = 16
    location: bool = True
    output_blocks: bool = False
    layers: Count = 2
    heads: Count = 4
    head_blocks: bool = False
    monotonic: bool = False
    encoder_blocks: Annotated[int, Field(ge=1, le=100)] = 4
    decoder_blocks: Annotated[int, Field(ge=1, le=100)] = 3

    @model_validator(mode="after")
    def _has_bands(self) -> Self:
        if self.lowest_hz >= min(self.highest_hz, self.rate / 2):
            raise ValueError("lowest_hz must be below highest_hz, and below half the rate")
        return self

    @model_validator(mode="after")
    def _learns_its_choices(self) -> Self:
        if self.monotonic and not self.aligned_attention:
            raise ValueError(
                "monotonic attention learns from the aligner, so give aligned_attention above 0"
            )
        return self

    @classmethod
    def preset(cls, name: str, chosen: dict[str, Any]) -> dict[str, Any]:
        shared, model = super().preset(name, chosen), str(chosen.get("model")).strip().lower()
        if model != "duration":
            return shared | _FOR_MODEL.get(model, {}).get(name, {})
        if name not in _FOR_MODEL[model]:
            raise InputError(f"the preset {name!r} is for tacotron and transformer")
        return _FOR_MODEL[model][name]

    def idle_for_model(self) -> list[str]:
        return super().idle_for_model() + list(_OF_ATTENTION if self.model == "duration" else ())

    def overruled(self) -> dict[str, str]:
        of_other = {"tacotron": _OF_TRANSFORMER, "transformer": _OF_TACOTRON}.get(self.model, ())
        return super().overruled() | dict.fromkeys(of_other, "model")

    def codec(self) -> MelCodec:
        return MelCodec(self.rate, self.n_mels, self.lowest_hz, self.highest_hz)

    def symbols(self, texts: Sequence[str]) -> list[str]:
        """Normalised texts as the model reads them: in phonemes, or in their own letters."""
        return pronounce(texts, self.language) if self.phonemes else list(texts)
