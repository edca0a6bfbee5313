"""QM5, and its twin M5, from a run's settings."""

from typing import Any

from torch import nn

from qspeech_models import M5, QM5

from ..task.waveforms.config import WaveformConfig


def qm5(n_outputs: int, config: WaveformConfig, **quantum: Any) -> nn.Module:
    if config.classical:
        return M5(n_outputs)
    kernel = config.n_qubits if config.kernel_size == "n_qubits" else config.kernel_size
    return QM5(n_outputs, config.quantum_blocks, kernel, **quantum)
