"""The settings of a pretrained encoder and its pooling."""

from typing import Annotated, Any, Literal

from pydantic import Field

from ..config import Config, Fraction, Lower, Numbers, Positive

RATE = 16000
ENCODER_SETTINGS = (
    *("encoder", "layers", "frozen", "encoder_learning_rate", "gradient_checkpointing"),
    *("pooling", "size", "standardise", "dropout"),
)
Layers = Annotated[
    Literal["all", "last", "probe"]
    | Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1)],
    Lower,
    Numbers,
]
Size = Annotated[int, Field(ge=2, multiple_of=2)]


class EncoderConfig(Config):
    encoder: str | None = None
    layers: Layers = "all"
    frozen: bool = False
    encoder_learning_rate: Positive = 2e-5
    gradient_checkpointing: bool = False
    pooling: Annotated[Literal["recurrent", "statistics"], Lower] = "recurrent"
    size: Size = 256
    standardise: bool = False
    dropout: Fraction = 0.0

    def overruled(self) -> dict[str, str]:
        of_training = ("encoder_learning_rate", "gradient_checkpointing") if self.frozen else ()
        return super().overruled() | dict.fromkeys(of_training, "frozen")

    def baselines(self) -> dict[str, dict[str, Any]]:
        """A linear probe on the same frozen features. It needs no cache that the model does not."""
        is_already_one = self.pooling == "statistics"
        if self.encoder is None or not self.frozen or is_already_one:
            return {}
        size = type(self).model_fields["size"].default
        return {"probe": {"control": "classical", "pooling": "statistics", "size": size}}
