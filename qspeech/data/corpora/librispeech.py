"""LibriSpeech: SPEAKER/CHAPTER folders, each with a SPEAKER-CHAPTER.trans.txt beside its audio."""

import re
from pathlib import Path

from ...errors import InputError
from ..clips import Clip
from ..files import is_audio
from ..tables import read_lines
from .request import Request

_TRANSCRIPTS = re.compile(r"(\w+)-\w+\.trans\.txt")
_SUBSET = re.compile(r"(train|dev|test)-(clean|other)(-\d+)?")
_DEEPEST = 4


def _chapter(root: Path, table: Path, speaker: str) -> list[Clip]:
    subset = next(filter(None, map(_SUBSET.fullmatch, table.relative_to(root).parts)), None)
    tags = {"speaker": speaker} | ({"split": subset[1]} if subset else {})
    audio = {file.stem: file for file in table.parent.iterdir() if is_audio(file.name)}
    clips = []
    for number, line in read_lines(table):
        name, *text = line.split(maxsplit=1)
        if not text:
            raise InputError(f"{table}, line {number} has no text")
        clips.append(
            Clip(name, audio.get(name, table.with_name(f"{name}.flac")), text[0], dict(tags))
        )
    return clips


def read(root: Path, request: Request) -> list[Clip] | None:
    if not root.is_dir() or request.target.column != "text":
        return None
    depths = (root.glob("*/" * depth + "*.trans.txt") for depth in range(_DEEPEST + 1))
    named = (
        (table, _TRANSCRIPTS.fullmatch(table.name)) for found in depths for table in sorted(found)
    )
    return [
        clip for table, name in named if name for clip in _chapter(root, table, name[1])
    ] or None
