"""Noticing a file that was cut short. FFmpeg decodes what is there and says nothing."""

import os
from typing import Any, BinaryIO

# A program that writes WAV to a pipe cannot know the size, and puts a huge one in the header.
_UNKNOWN_SIZE = 0x7FFF0000
_LARGEST_OGG_PAGE = 65_307


def _short_wav(file: BinaryIO, size: int) -> bool:
    """Programs often get the size of the whole file wrong, so only the samples' chunk counts."""
    file.seek(0)
    if file.read(12)[:4] != b"RIFF":
        return False
    while len(header := file.read(8)) == 8:
        promised = int.from_bytes(header[4:], "little")
        if header[:4] == b"data":
            return size - file.tell() < promised < _UNKNOWN_SIZE
        file.seek(promised + promised % 2, os.SEEK_CUR)
    return False


def _short_ogg(file: BinaryIO, size: int) -> bool:
    file.seek(max(0, size - _LARGEST_OGG_PAGE))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def is_truncated(file: BinaryIO, container: Any, stream: Any, seconds: float) -> bool:
    """Whether a file from which `seconds` were decoded promised more."""
    kind, size = container.format.name.split(",")[0], file.seek(0, os.SEEK_END)
    if kind == "wav":
        return _short_wav(file, size)
    if kind == "ogg":
        return _short_ogg(file, size)
    # Elsewhere the duration is a guess from the bit rate. An MP3 states it along with a start time.
    stated = kind in ("flac", "mov", "aiff") or (kind == "mp3" and bool(stream.start_time))
    if not (stated and stream.duration):
        return False
    return seconds < float(stream.duration * stream.time_base) - (0.01 if kind == "flac" else 0.25)
