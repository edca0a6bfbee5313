"""Settings and presets for synthetic-speech detection."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from ..task.config import Count, Fraction, Lower, Positive
from ..task.encoders.config import ENCODER_SETTINGS, EncoderConfig


class SpoofConfig(EncoderConfig):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "paper": {
            "layers": "last",
            "balance": False,
            "codecs": 0.0,
            "rawboost": 0.0,
            "segments": True,
        },
        "frozen": {
            "frozen": True,
            "layers": (3,),
            "epochs": 20,
            "batch_size": 16,
            "accumulate": 1,
            "schedule": "one_cycle",
            "learning_rate": 4e-3,
            "weight_decay": 0.05,
            "dropout": 0.2,
        },
    }

    of_our_models = ENCODER_SETTINGS

    model: str = "detector"
    template: str = "transfer"
    batch_size: Count = 32
    accumulate: Count = 8
    learning_rate: Positive = 2e-3
    schedule: Annotated[Literal["one_cycle", "exponential"], Lower] = "exponential"
    decay: Annotated[float, Field(gt=0, le=1)] = 0.7
    keep: Annotated[Literal["best", "last"], Lower] = "best"

    encoder: str = "microsoft/wavlm-large"
    seconds: Annotated[float, Field(ge=0.5, le=30)] = 4.0
    segments: bool = False
    balance: bool = True
    codecs: Fraction = 0.7
    rawboost: Fraction = 0.3
    copies: Annotated[int, Field(ge=0)] = 3
