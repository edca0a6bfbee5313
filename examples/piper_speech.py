"""Generated speech in a Piper voice, for the scripts that make corpora.

pip install piper-tts huggingface_hub
"""

import wave
from collections.abc import Mapping
from pathlib import Path

from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def generate(texts: Mapping[str, str], folder: Path) -> None:
    """Write each text as `folder`/its name.wav."""
    files = (hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json"))
    voice = PiperVoice.load(*files)
    # Without its sampling noise, the voice makes the same corpus every time.
    steady = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, length_scale=1.1)
    folder.mkdir(parents=True)
    for name, text in texts.items():
        with wave.open(str(folder / f"{name}.wav"), "wb") as file:
            voice.synthesize_wav(text, file, steady)
