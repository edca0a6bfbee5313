"""Settings and presets for speech commands."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from ..task.config import LAYER_OPTIONS, Config, Count, Fraction, Keyword, Numbers, Positive

RATE = 8000
MAX_SECONDS = 60


class CommandsConfig(Config):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "paper": {
            "n_circuits": 1,
            "epochs": 30,
            "betas": (0.9, 0.99),
            "weight_decay": 0.0,
            "speed": 0.0,
            "label_smoothing": 0.0,
        },
    }

    only_quantum = (*LAYER_OPTIONS, "quantum_blocks", "kernel_size")

    n_circuits: Count = 8
    epochs: Count = 100
    learning_rate: Positive = 1e-2
    weight_decay: Annotated[float, Field(ge=0)] = 0.2

    quantum_blocks: Annotated[tuple[int, ...], Numbers] = (3, 4)
    kernel_size: Annotated[Count | Literal["n_qubits"] | None, Keyword] = None
    seconds: Annotated[Annotated[float, Field(ge=1, le=MAX_SECONDS)] | None, Keyword] = None
    shift: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    speed: Annotated[float, Field(ge=0, le=0.5)] = 0.15
    label_smoothing: Fraction = 0.1
