"""A text as the sentences that a voice is asked to say."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from sentencex import segment

from ...data.clips import Clip
from ...errors import InputError, some
from ...terminal.progress import note
from . import english

ENGLISH = "en-us"
MAX_CHARACTERS = 100_000
MAX_TRANSCRIPT = 1000
MAX_SENTENCE = 200
_CLAUSE_END = r"(?<=,) |(?<=[，、،])"
_SAID_SIGNS = "%&@+=°"


def is_english(language: str) -> bool:
    return language.partition("-")[0] == "en"


def _is_readable(character: str, language: str) -> bool:
    if is_english(language):
        return english.is_readable(character)
    kind = unicodedata.category(character)
    return kind[0] in "LMNPZ" or kind in ("Sc", "Cc", "Cf") or character in _SAID_SIGNS


def unreadable(text: str, language: str) -> list[str]:
    """The characters that are left out: emoji, most symbols, and in English other scripts."""
    return [character for character in dict.fromkeys(text) if not _is_readable(character, language)]


def _as_written(sentence: str) -> str:
    """In lower case, without the quotes and brackets that have no sound."""
    silent = ("Ps", "Pe", "Pi", "Pf", "Pc", "Cc")
    text = re.sub(r"(?<=\w)’(?=\w)", "'", unicodedata.normalize("NFC", sentence.lower()))
    kept = (" " if unicodedata.category(c) in silent or c == '"' else c for c in text)
    return re.sub(r" (?=[.,?!])", "", " ".join("".join(kept).split()))


def _sentences(text: str, language: str) -> Iterator[str]:
    text = text.translate(dict.fromkeys(map(ord, unreadable(text, language)), " "))
    in_english = is_english(language)
    for paragraph in re.split(r"\n\s*\n", text):
        line = " ".join(paragraph.split())
        line = english.simplified(line) if in_english else line
        for sentence in segment(language.partition("-")[0], line):
            for part in textwrap.wrap(sentence, MAX_TRANSCRIPT):
                said = english.spoken(part) if in_english else _as_written(part)
                if any(map(str.isalnum, said)):
                    yield said


def as_said(text: str, language: str = ENGLISH) -> str:
    """All of a text's sentences on one line. It is empty if there is nothing to say."""
    return " ".join(_sentences(text, language))


def normalise(text: str, language: str = ENGLISH) -> list[str]:
    """The sentences of a text, as a voice would be asked to say them. Long ones are cut at commas.

    In English, numbers, money, units, dates and abbreviations are spelled out. In any other
    `language`, that is left to its phonemes.

    >>> normalise("Dr. Müller’s 16 apples cost $2.50! Is that much?")
    ["doctor muller's sixteen apples cost two dollars fifty cents!", 'is that much?']
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"the text has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}"
        )
    pieces: list[str] = []
    for sentence in _sentences(text, language.strip().lower()):
        first = len(pieces)
        for clause in filter(None, re.split(_CLAUSE_END, sentence)):
            if len(pieces) > first and len(pieces[-1]) + len(clause) < MAX_SENTENCE:
                pieces[-1] += " " + clause
            else:
                pieces += textwrap.wrap(clause, MAX_SENTENCE)
    if not pieces:
        named = some(map(repr, dict.fromkeys("".join(text.split()))))
        raise InputError(
            "the text has nothing to say" + (f"; it holds only {named}" if named else "")
        )
    return pieces


def normalise_transcripts(clips: Sequence[Clip], corpus: Path, language: str) -> None:
    if dropped := unreadable("".join(clip.label for clip in clips), language):
        note(f"these characters of {corpus} cannot be said, and are left out: {some(dropped)}")
    for clip in clips:
        said = as_said(clip.label, language) if len(clip.label) <= MAX_TRANSCRIPT else ""
        if not said:
            raise InputError(
                f"the transcript of {clip.name} in {corpus} must have words in the --language "
                f"{language}, and at most {MAX_TRANSCRIPT:,} characters: {clip.label[:80]!r}"
            )
        clip.label = said
