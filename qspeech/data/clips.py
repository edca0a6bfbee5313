"""The one type that every corpus gives and every task takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ..errors import InputError, some
from ..storage.digests import file_digest

SPLITS = ("test", "validation", "train")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "eval"), "test"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
}


@dataclass(slots=True)
class Clip:
    """A span of a recording, with its labels.

    Attributes:
        name: What tells it from the other clips of its corpus.
        path: The recording.
        label: Its class, its transcript or whatever else the task learns, as text.
        tags: What else is known of it, such as its "speaker" and its "split".
        start: In seconds.
        end: In seconds. By default, the recording's end.
    """

    name: str
    path: Path
    label: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    start: float = 0.0
    end: float = math.inf
    _recording: str = field(default="", repr=False, compare=False)

    @property
    def speaker(self) -> str | None:
        return self.tags.get("speaker") or None

    @property
    def is_whole(self) -> bool:
        return (self.start, self.end) == (0, math.inf)

    @property
    def digest(self) -> str:
        """A name for its audio: the recording's content, and for a span "@start:end"."""
        if self.is_whole:
            self._recording = self._recording or file_digest(self.path)
            return self._recording
        if not self._recording:
            stat = self.path.stat() if self.path.is_file() else None
            self._recording = _shared_digest(self.path, stat and (stat.st_size, stat.st_mtime_ns))
        return f"{self._recording}@{float(self.start)!r}:{float(self.end)!r}"


@lru_cache(maxsize=2**16)
def _shared_digest(path: Path, version: object) -> str:
    """A recording may have thousands of spans, and is read once."""
    return file_digest(path)


Splits = dict[str, list[Clip]]


def speakers_of(clips: Sequence[Clip]) -> set[str] | None:
    """The clips' speakers, or None unless every clip has one."""
    found = {clip.speaker for clip in clips}
    return None if None in found else set(map(str, found))


def check_present(clips: Sequence[Clip]) -> None:
    if missing := [clip.name for clip in clips if not clip.path.is_file()]:
        raise InputError(f"{len(missing):,} clips have no audio file: {some(missing, 50)}")
