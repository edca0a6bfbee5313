"""Speech models with quantum layers, each beside its classical twin."""

from ._m5 import M5, QM5
from ._padding import valid_steps
from ._synthesizer import Spectrograms, Synthesizer
from ._tacotron import QTacotron, Tacotron
from ._transformer_tts import QTransformerTTS, TransformerTTS

__all__ = [
    "M5",
    "QM5",
    "QTacotron",
    "QTransformerTTS",
    "Spectrograms",
    "Synthesizer",
    "Tacotron",
    "TransformerTTS",
    "valid_steps",
]
