"""Settings for classification."""

from ..task.config import Fraction
from ..task.waveforms.config import WaveformConfig


class ClassifyConfig(WaveformConfig):
    label_smoothing: Fraction = 0.1
    balance: bool = False
