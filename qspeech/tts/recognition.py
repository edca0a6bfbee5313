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
from ..data.transcripts import plain
from ..errors import InputError
from .text.reading import ENGLISH, as_said

_RATE = 16000
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_WHISPERS_NAMES = {"cmn": "zh", "nb": "no"}
_UNSPACED = ("cmn", "yue", "ja", "th", "my")
"""Languages that are written without spaces, whose errors are counted in characters."""


class Recogniser:
    def __init__(self, name: str, language: str = ENGLISH) -> None:
        self.name, self.language = name, language.partition("-")[0]

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        return from_pretrained("AutoProcessor", self.name), pretrained_model(
            "AutoModelForSpeechSeq2Seq", self.name
        )

    def _language_option(self, generation: Any) -> dict[str, str]:
        code = _WHISPERS_NAMES.get(self.language, self.language)
        is_multilingual = getattr(generation, "is_multilingual", False)
        if f"<|{code}|>" not in (generation.lang_to_id if is_multilingual else ["<|en|>"]):
            raise InputError(f"the recogniser {self.name} does not know the language {code!r}")
        return {"language": code} if is_multilingual else {}

    def transcribe(self, speech: Sequence[np.ndarray], rate: int) -> Iterator[str]:
        processor, model = self._parts
        language = self._language_option(model.generation_config)
        for start in range(0, len(speech), 8):
            batch = [
                resample(torch.from_numpy(s), rate, _RATE).numpy()
                for s in speech[start : start + 8]
            ]
            features = processor(batch, sampling_rate=_RATE, return_tensors="pt").input_features
            # Nobody says this many tokens a second, but on noise Whisper can go on for hundreds.
            a_second = 12 if self.language == "en" else 40
            most = min(400, 12 + a_second * max(map(len, batch)) // _RATE)
            tokens = model.generate(features.to(model.dtype), max_new_tokens=most, **language)
            yield from (
                text.strip() for text in processor.batch_decode(tokens, skip_special_tokens=True)
            )


def _words(text: str, language: str, digits: bool) -> str:
    if digits:
        text = re.sub(r"[0-9]", lambda match: f" {_DIGITS[int(match[0])]} ", text)
    words = plain(as_said(text, language))
    return " ".join(words.replace(" ", "")) if language in _UNSPACED else words


def word_errors(
    references: Sequence[str], transcripts: Sequence[str], language: str = ENGLISH
) -> np.ndarray:
    """Each reference's errors and words. If all are strings of digits, "42" is "four two"."""
    spoken = {word for text in references for word in _words(text, language, False).split()}
    digits = spoken <= set(_DIGITS)
    said, heard = (
        [_words(t, language, digits) for t in each] for each in (references, transcripts)
    )
    return np.array([metrics.word_errors(*pair) for pair in zip(said, heard, strict=True)])


def error_rate(errors: np.ndarray) -> float:
    """From `word_errors`, the rate over all the words together."""
    return float(errors[:, 0].sum() / errors[:, 1].sum())
