"""The settings of a task on whole waveforms."""

from typing import Annotated, Literal

from pydantic import Field

from ..config import LAYER_OPTIONS, Config, Count, Keyword, Numbers, Positive

MAX_SECONDS = 60
Rate = Annotated[int, Field(ge=8000, le=48000)]
Seconds = Annotated[
    Annotated[float, Field(ge=1, le=MAX_SECONDS)] | Literal["whole"] | None, Keyword
]
Share = Annotated[float, Field(ge=0, le=0.5)]


class WaveformConfig(Config):
    """Attributes:
    rate: The rate at which the model hears.
    seconds: "whole" keeps each clip's length. A number is the length of every input, and None
        takes that from the corpus.
    normalise: Whether each clip is scaled to a peak of 1.
    shift: The most seconds by which training moves a clip.
    speed: The largest share by which training changes its speed.
    """

    only_quantum = (*LAYER_OPTIONS, "quantum_blocks", "kernel_size")
    of_our_models = ("quantum_blocks", "kernel_size")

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
