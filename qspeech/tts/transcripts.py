"""Transcripts as the voice is asked to say them."""

from collections.abc import Sequence
from pathlib import Path

from ..data.clips import Clip
from ..errors import InputError, some
from ..terminal.progress import note
from .text import normalise, unreadable

MAX_TRANSCRIPT = 1000


def normalise_transcripts(clips: Sequence[Clip], corpus: Path) -> None:
    if dropped := unreadable("".join(clip.label for clip in clips)):
        note(f"these characters of {corpus} cannot be said, and are left out: {some(dropped)}")
    for clip in clips:
        said = normalise(clip.label) if len(clip.label) <= MAX_TRANSCRIPT else ""
        if not said:
            raise InputError(
                f"the transcript of {clip.name} in {corpus} must have words, "
                f"and at most {MAX_TRANSCRIPT:,} characters: {clip.label[:80]!r}"
            )
        clip.label = said
