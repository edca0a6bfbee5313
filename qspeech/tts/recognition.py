"""How well speech can be understood, by Whisper's transcript of it."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torchaudio.functional import resample

from ..analysis.metrics import transcripts as metrics
from ..data.pretrained import from_pretrained, pretrained_model
from .text import digit_words, normalise

_RATE = 16000


class Recogniser:
    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        return from_pretrained("AutoProcessor", self.name), pretrained_model(
            "AutoModelForSpeechSeq2Seq", self.name
        )

    def transcribe(self, speech: Sequence[np.ndarray], rate: int) -> Iterator[str]:
        processor, model = self._parts
        english = (
            {"language": "en"} if getattr(model.generation_config, "is_multilingual", False) else {}
        )
        for start in range(0, len(speech), 8):
            batch = [
                resample(torch.from_numpy(s), rate, _RATE).numpy()
                for s in speech[start : start + 8]
            ]
            features = processor(batch, sampling_rate=_RATE, return_tensors="pt").input_features
            # Nobody says 12 tokens a second, but on noise Whisper can go on for hundreds.
            most = min(400, 12 + 12 * max(map(len, batch)) // _RATE)
            tokens = model.generate(features.to(model.dtype), max_new_tokens=most, **english)
            yield from (
                text.strip() for text in processor.batch_decode(tokens, skip_special_tokens=True)
            )


def _words(text: str, digits: bool) -> str:
    if digits:
        text = re.sub(r"[0-9]+", lambda match: f" {digit_words(match[0])} ", text)
    return " ".join(re.findall(r"[a-z']+", normalise(text)))


def word_errors(references: Sequence[str], transcripts: Sequence[str]) -> np.ndarray:
    """Each reference's errors and words. If all are strings of digits, "42" is "four two"."""
    spoken = set(re.findall(r"[a-z']+", " ".join(map(normalise, references))))
    digits = spoken <= set(digit_words("0123456789").split())
    said, heard = ([_words(text, digits) for text in texts] for texts in (references, transcripts))
    return np.array([metrics.word_errors(*pair) for pair in zip(said, heard, strict=True)])


def error_rate(errors: np.ndarray) -> float:
    """From `word_errors`, the rate over all the words together."""
    return float(errors[:, 0].sum() / errors[:, 1].sum())
