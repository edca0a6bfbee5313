"""The detector, from a run's settings and its stored encoder."""

from functools import partial
from typing import Any

from torch import nn

from qspeech_models import SpoofDetector

from ..task.encoders.loading import on_stored_encoder
from .config import SpoofConfig


def detector(
    n_outputs: int, config: SpoofConfig, facts: dict[str, Any], **quantum: Any
) -> nn.Module:
    kind = partial(SpoofDetector, ripple=config.ripple)
    return on_stored_encoder(kind, config=config, facts=facts, quantum=quantum)
