"""The settings of a task on whole waveforms."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from ..config import (
    LAYER_OPTIONS,
    Config,
    Count,
    Fraction,
    Keyword,
    Lower,
    Numbers,
    Place,
    Positive,
)

MAX_SECONDS = 60
Rate = Annotated[int, Field(ge=8000, le=48000)]
Seconds = Annotated[
    Annotated[float, Field(ge=1, le=MAX_SECONDS)] | Literal["whole"] | None, Keyword
]
Share = Annotated[float, Field(ge=0, le=0.5)]
MEL_SETTINGS = (
    *("n_mels", "centre", "stem_blocks", "channels", "blocks", "norm"),
    *("dropout", "warp", "masks"),
)
"""The arguments of `MelNetwork` that are settings."""


class WaveformConfig(Config):
    """Attributes:
    rate: The rate at which the model hears.
    seconds: "whole" keeps each clip's length. A number is the length of every input, and None
        takes that from the corpus.
    normalise: Whether each clip is scaled to a peak of 1.
    shift: The most seconds by which training moves a clip.
    speed: The largest share by which training changes its speed.
    background: A recording of noise, or a folder of them. By default, the corpus's own.
    background_share: The share of training clips that get such noise.
    """

    only_quantum = (*LAYER_OPTIONS, "quantum_blocks", "kernel_size")
    of_model: ClassVar[dict[str, tuple[str, ...]]] = {
        "qm5": ("quantum_blocks", "kernel_size"),
        "mel": MEL_SETTINGS,
    }
    of_our_models: ClassVar[tuple[str, ...]] = (*of_model["qm5"], *MEL_SETTINGS)

    model: str = "qm5"
    n_circuits: Count = 8
    epochs: Count = 100
    learning_rate: Positive = 1e-2
    weight_decay: Annotated[float, Field(ge=0)] = 0.2

    quantum_blocks: Annotated[tuple[int, ...], Numbers] = (3, 4)
    kernel_size: Annotated[Count | Literal["n_qubits"] | None, Keyword] = None
    rate: Rate = 16000
    seconds: Seconds = "whole"
    normalise: bool = False
    shift: Share = 0.1
    speed: Share = 0.0
    background: Place = None
    background_share: Fraction = 0.0

    n_mels: Annotated[int, Field(ge=8, le=64)] = 40
    centre: bool = True
    stem_blocks: Annotated[int, Field(ge=0, le=100)] = 0
    channels: Annotated[int, Field(ge=1, le=4096)] = 64
    blocks: Annotated[int, Field(ge=1, le=100)] = 4
    norm: Annotated[Literal["batch", "layer"], Lower] = "batch"
    dropout: Fraction = 0.0
    warp: Share = 0.15
    masks: Share = 0.15

    def mel_network(self, facts: dict[str, Any]) -> dict[str, Any]:
        """The arguments of `MelNetwork`, apart from the quantum ones."""
        found = {"classical": self.classical, "highest_hz": facts["highest_hz"]}
        return self.model_dump(include={"rate", *MEL_SETTINGS}) | found
