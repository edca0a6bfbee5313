"""Settings and presets for speech commands."""

from typing import Any, ClassVar

from ..classify.config import ClassifyConfig
from ..task.waveforms.config import Rate, Seconds, Share


class CommandsConfig(ClassifyConfig):
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {},
        "paper": {
            "n_circuits": 1,
            "epochs": 30,
            "betas": (0.9, 0.99),
            "weight_decay": 0.0,
            "shift": 0.0,
            "speed": 0.0,
            "label_smoothing": 0.0,
        },
    }

    model: str = "qm5"
    rate: Rate = 8000
    seconds: Seconds = None
    normalise: bool = True
    speed: Share = 0.15

    @classmethod
    def preset(cls, name: str, chosen: dict[str, Any]) -> dict[str, Any]:
        usual = super().preset(name, chosen)
        is_the_papers_model = str(chosen.get("model", usual["model"])).strip().lower() == "qm5"
        return usual | (
            {"kernel_size": "n_qubits"} if name == "paper" and is_the_papers_model else {}
        )
