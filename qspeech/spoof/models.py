"""The detector, from a run's settings and its stored encoder."""

from typing import Any

from torch import nn

from qspeech_models import SpoofDetector

from .config import SpoofConfig
from .encoder import blank_encoder


def detector(
    n_outputs: int, config: SpoofConfig, facts: dict[str, Any], **quantum: Any
) -> nn.Module:
    return SpoofDetector(
        blank_encoder(facts["encoder"]),
        facts["layers"],
        facts["normalise"],
        config.frozen,
        config.size,
        config.dropout,
        config.classical,
        facts.get("final_norm", True),
        **({} if config.classical else quantum),
    )
