"""Settings for speech recognition."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from ..task.config import Count, Fraction, Keyword, Lower, Positive
from ..task.waveforms.config import MEL_SETTINGS, Share, WaveformConfig


class AsrConfig(WaveformConfig):
    of_model: ClassVar = {"ctc": MEL_SETTINGS}

    model: str = "ctc"
    units: Annotated[Literal["characters", "words"] | None, Keyword] = None
    language_model: bool = True
    n_circuits: Count = 16
    channels: Annotated[int, Field(ge=1, le=4096)] = 128
    batch_size: Count = 16
    learning_rate: Positive = 6e-3
    weight_decay: Annotated[float, Field(ge=0)] = 0.1
    max_gradient_norm: Annotated[Positive | None, Keyword] = 5.0
    epochs: Count = 140
    warp: Share = 0.2
    masks: Share = 0.25
    dropout: Fraction = 0.15
    background_share: Fraction = 0.5
    # A clip that is cut or shifted would no longer hold all of its text.
    seconds: Annotated[Literal["whole"], Lower] = "whole"
    shift: Annotated[Share, Field(le=0)] = 0.0
    speed: Annotated[Share, Field(le=0)] = 0.0

    @classmethod
    def preset(cls, name: str, chosen: dict[str, Any]) -> dict[str, Any]:
        is_ours = str(chosen.get("model", "ctc")).strip().lower() == "ctc"
        return ({"norm": "layer"} if is_ours else {}) | super().preset(name, chosen)
