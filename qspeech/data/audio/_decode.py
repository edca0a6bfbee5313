"""Any audio file as mono float32 at a chosen rate."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from ...errors import InputError, some
from ._truncation import is_truncated

MAX_SECONDS = 600
"""The longest clip that is read whole. Longer recordings are streamed."""
# Playlists and other formats that name further files or hosts are not among these.
_OPTIONS = {
    "format_whitelist": "wav,w64,flac,mp3,mov,aac,ogg,aiff,matroska,caf,amr,asf,au,nistsphere",
    "protocol_whitelist": "none",
}
_BLOCK = 2**16


def _blocks(file: BinaryIO, rate: int) -> Iterator[np.ndarray]:
    with av.open(file, "r", container_options=_OPTIONS) as container:
        if not container.streams.audio:
            raise ValueError("it has no audio stream")
        stream = container.streams.audio[0]
        # Channels stay apart until here: FFmpeg's own downmix would change the level.
        resampler = av.AudioResampler("fltp", rate=rate, frame_size=_BLOCK)
        count = 0

        def frames() -> Iterator[Any]:
            for frame in container.decode(stream):
                frame.pts = None
                yield from resampler.resample(frame)
            yield from resampler.resample(None)

        for frame in frames():
            block = frame.to_ndarray().mean(0)
            if not np.isfinite(block).all():
                raise ValueError("it holds samples that are not finite")
            count += len(block)
            yield block
        if is_truncated(file, container, stream, count / rate):
            raise ValueError(f"it is truncated after {count / rate:.2f} s")
        if not count:
            raise ValueError("it holds no samples")


def stream_audio(source: Path | BinaryIO, rate: int) -> Iterator[np.ndarray]:
    """A file's samples, a few seconds at a time."""
    try:
        if isinstance(source, Path) and not (source.is_file() and source.stat().st_size):
            raise ValueError("it is empty" if source.is_file() else "there is no such file")
        # FFmpeg gets an open file and never the name, which it might take for a URL.
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
            yield from _blocks(file, rate)
    except av.FFmpegError as error:
        raise InputError(
            f"cannot read {source}: it is damaged or not audio ({error.strerror})"
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {source}: {getattr(error, 'strerror', error)}") from None


def read_audio(source: Path | BinaryIO, rate: int, max_seconds: float = MAX_SECONDS) -> np.ndarray:
    """A whole clip. One longer than `max_seconds` is refused as soon as that is clear."""
    blocks, count = [], 0
    for block in stream_audio(source, rate):
        blocks.append(block)
        count += len(block)
        if count > max_seconds * rate:
            raise InputError(
                f"cannot read {source}: it is over the limit of {max_seconds:g} s for a clip"
            )
    return np.concatenate(blocks)


def read_many(
    paths: Iterable[Path], rate: int, max_seconds: float = MAX_SECONDS
) -> Iterator[np.ndarray | None]:
    """Each clip, or None for one that cannot be read. Those are raised together at the end."""
    problems = []
    for path in paths:
        try:
            yield read_audio(path, rate, max_seconds)
        except InputError as error:
            problems.append(error)
            yield None
    if problems:
        raise InputError(some(problems, 50, "\n"))
