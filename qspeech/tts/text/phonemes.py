"""Pronunciation, by eSpeak NG. Its licence is the GPL, so it comes only with an extra."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from qspeech_core import require_extra

from ...errors import check_names
from .reading import is_english


@cache
def _espeak(language: str) -> Any:
    require_extra("phonemes", "phonemizer", "espeakng_loader")
    import espeakng_loader
    from phonemizer.backend import EspeakBackend
    from phonemizer.backend.espeak.wrapper import EspeakWrapper
    from phonemizer.logger import get_logger

    # The extra's own build, so that a voice is pronounced alike on every computer.
    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    names = {name.lower(): name for name in EspeakBackend.supported_languages()}
    check_names("language", [language], list(names))
    return EspeakBackend(
        names[language],
        preserve_punctuation=True,
        with_stress=True,
        language_switch="remove-flags",
        logger=get_logger("quiet"),
    )


def pronounce(texts: Sequence[str], language: str) -> list[str]:
    """Normalised texts in the International Phonetic Alphabet, with stress and punctuation."""
    if is_english(language):
        # Otherwise the first letter of "a.m." is taken for the article.
        texts = [re.sub(r"\ba m\b", "a-m", text) for text in texts]
    # One at a time, since phonemizer may split or drop a line of a longer list.
    return [" ".join(_espeak(language).phonemize([text], strip=True)) for text in texts]
