"""The detector, from a run's settings and its stored encoder."""

from typing import Any

from torch import nn

from qspeech_models import SpoofDetector

from ..task.encoders.loading import on_stored_encoder
from .config import SpoofConfig


def detector(
    n_outputs: int, config: SpoofConfig, facts: dict[str, Any], **quantum: Any
) -> nn.Module:
    return on_stored_encoder(SpoofDetector, config=config, facts=facts, quantum=quantum)
