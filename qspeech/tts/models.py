"""The voices and their twins, from a run's settings."""

from typing import Any

from torch import nn

from qspeech_models import DurationTTS, QTacotron, QTransformerTTS, Tacotron, TransformerTTS

from .config import DURATION_SETTINGS, TtsConfig


def duration(n_outputs: int, n_symbols: int, config: TtsConfig, **quantum: Any) -> nn.Module:
    own = config.model_dump(include={"reduction", *DURATION_SETTINGS})
    return DurationTTS(n_symbols, n_outputs, classical=config.classical, **own, **quantum)


def tacotron(n_outputs: int, n_symbols: int, config: TtsConfig, **quantum: Any) -> nn.Module:
    own = config.size, config.reduction, config.kernels, config.location, config.dropout
    if config.classical:
        return Tacotron(n_symbols, n_outputs, *own, monotonic=config.monotonic)
    return QTacotron(n_symbols, n_outputs, *own, config.output_blocks, config.monotonic, **quantum)


def transformer(n_outputs: int, n_symbols: int, config: TtsConfig, **quantum: Any) -> nn.Module:
    own = config.size, config.reduction, config.layers, config.heads, config.dropout
    if config.classical:
        return TransformerTTS(n_symbols, n_outputs, *own, monotonic=config.monotonic)
    return QTransformerTTS(
        n_symbols, n_outputs, *own, config.head_blocks, config.monotonic, **quantum
    )
