"""The recogniser, from a run's settings."""

from typing import Any

from torch import nn

from qspeech_models import MelRecogniser

from .config import AsrConfig
from .units import STEPS_A_SECOND


def ctc(n_outputs: int, config: AsrConfig, facts: dict[str, Any], **quantum: Any) -> nn.Module:
    steps = STEPS_A_SECOND[facts["units"]]
    return MelRecogniser(n_outputs, steps_a_second=steps, **config.mel_network(facts), **quantum)
