"""Speech models with quantum layers, each beside its classical twin."""

from ._duration_tts import DurationTTS, TimedSpeech
from ._encoder import EncoderClassifier, SpoofDetector
from ._m5 import M5, QM5
from ._mel_network import MelClassifier, MelNetwork, MelRecogniser
from ._padding import padded, valid_steps
from ._synthesizer import Spectrograms, Synthesizer
from ._tacotron import QTacotron, Tacotron
from ._transformer_tts import QTransformerTTS, TransformerTTS

__all__ = [
    "M5",
    "QM5",
    "DurationTTS",
    "EncoderClassifier",
    "MelClassifier",
    "MelNetwork",
    "MelRecogniser",
    "QTacotron",
    "QTransformerTTS",
    "Spectrograms",
    "SpoofDetector",
    "Synthesizer",
    "Tacotron",
    "TimedSpeech",
    "TransformerTTS",
    "padded",
    "valid_steps",
]
