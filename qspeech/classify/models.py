"""The classifiers, from a run's settings."""

from typing import Any

from torch import nn

from qspeech_models import M5, QM5, EncoderClassifier, MelClassifier

from ..task.encoders.loading import on_stored_encoder
from ..task.waveforms.config import WaveformConfig
from .config import ClassifyConfig


def qm5(n_outputs: int, config: WaveformConfig, **quantum: Any) -> nn.Module:
    if config.classical:
        return M5(n_outputs)
    kernel = config.n_qubits if config.kernel_size == "n_qubits" else config.kernel_size
    return QM5(n_outputs, config.quantum_blocks, kernel, **quantum)


def mel(n_outputs: int, config: WaveformConfig, facts: dict[str, Any], **quantum: Any) -> nn.Module:
    return MelClassifier(n_outputs, **config.mel_network(facts), **quantum)


def encoder(
    n_outputs: int, config: ClassifyConfig, facts: dict[str, Any], **quantum: Any
) -> nn.Module:
    return on_stored_encoder(
        EncoderClassifier, n_outputs, config=config, facts=facts, quantum=quantum
    )
