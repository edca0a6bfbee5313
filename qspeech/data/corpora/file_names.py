"""What a file's name says of its clip: by the user's pattern, or by a published convention."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile

import parse

from ...errors import InputError, check_names
from ..clips import Clip
from ..files import without_suffix

_FIELDS = ("label", "speaker", "split")
# In each, the groups make up the speaker.
_PUBLISHED = {
    "Speech Commands": r"(.+)_nohash_\d+",
    "RAVDESS": r"0[1-3]-0[12]-0[1-8]-0[12]-0[12]-0[12]-(\d\d)",
    "CREMA-D": r"(1\d{3})_[a-z]{3}_[a-z]{3}_(?:lo|md|hi|xx|x)",
    "EmoDB": r"(\d\d)[ab]\d\d[wleaftn][a-z]",
    "IEMOCAP": r"(ses\d\d)[fm]_(?:impro|script)\w+_([fm])\d{3}",
}


def apply_pattern(clips: Sequence[Clip], pattern: str) -> None:
    """Take each clip's label, speaker or split from the end of its path, less its extension."""
    form = without_suffix(pattern.replace("\\", "/"))
    try:
        parser = parse.compile(form)
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"cannot read the pattern {pattern!r}: {error}") from None
    check_names("field of a pattern", parser.named_fields or [pattern], _FIELDS)
    for clip in clips:
        parts = clip.path.absolute().parts[-1 - form.count("/") :]
        name = without_suffix(unicodedata.normalize("NFC", "/".join(parts)))
        if (found := parser.parse(name)) is None:
            raise InputError(f"{name!r} ({clip.path}) does not fit the pattern {pattern!r}")
        named = {field: str(value) for field, value in found.named.items()}
        clip.label = named.pop("label", clip.label)
        clip.tags = clip.tags | named


def add_published_speakers(clips: Sequence[Clip]) -> None:
    """If no clip has a speaker and every name follows one corpus's convention, use that."""
    if any(clip.speaker for clip in clips):
        return
    for convention in map(re.compile, _PUBLISHED.values()):
        names = (clip.path.stem.lower() for clip in clips)
        matches = list(takewhile(bool, map(convention.fullmatch, names)))
        if len(matches) == len(clips):
            for clip, match in zip(clips, matches, strict=True):
                clip.tags = clip.tags | {"speaker": "".join(match.groups() if match else ())}
            return
