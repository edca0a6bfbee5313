"""Any audio file as mono float32 at a chosen rate."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, groupby
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from ...errors import InputError
from ._truncation import is_truncated

MAX_SECONDS = 600
"""The longest clip that is read whole. Longer recordings are streamed."""
# Playlists and other formats that name further files or hosts are not among these.
_OPTIONS = {
    "format_whitelist": "wav,w64,flac,mp3,mov,aac,ogg,aiff,matroska,caf,amr,asf,au,nistsphere",
    "protocol_whitelist": "none",
}
_BLOCK = 2**16
_ID3V1_BYTES, _LONGEST_MP3_FRAME = 128, 2881
_REVERSED = -0.5
"""The correlation with the loudest channel below which a channel counts as reversed."""


def _tag_size(content: bytes) -> int:
    """The length of the tag that `content` starts with, or 0 if it starts with none."""
    if content.startswith(b"TAG"):
        return _ID3V1_BYTES + _tag_size(content[_ID3V1_BYTES:])
    if content.startswith(b"ID3"):
        # After ten bytes of header, whose last four give the size in seven bits each.
        return 10 + sum(byte << 7 * place for place, byte in enumerate(content[9:5:-1]))
    return 0


class _Frames:
    """A stream's frames. MP3 files that were joined end to end have tags between theirs."""

    def __init__(self, container: Any, stream: Any) -> None:
        self.container, self.stream, self.is_joined = container, stream, False

    def __iter__(self) -> Iterator[Any]:
        tag_end = 0
        for packet in self.container.demux(self.stream):
            if self.container.format.name == "mp3" and packet.size:
                if packet.pos >= tag_end and (size := _tag_size(bytes(packet))):
                    tag_end = packet.pos + size
                if packet.pos < tag_end:
                    continue
                self.is_joined = tag_end > 0
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                # A tag's picture can look like frames, the last of which runs into the real ones.
                if not (
                    self.is_joined and packet.size and packet.pos < tag_end + _LONGEST_MP3_FRAME
                ):
                    raise


def _resampled(frames: Iterable[Any], rate: int) -> Iterator[np.ndarray]:
    """Blocks (channels, samples). A stream may change its rate or its channels on the way."""
    for _, alike in groupby(frames, lambda f: (f.sample_rate, f.layout.name, f.format.name)):
        # Channels stay apart: FFmpeg's own downmix would change the level.
        resampler = av.AudioResampler("fltp", rate=rate, frame_size=_BLOCK)
        for frame in chain(alike, [None]):
            if frame is not None:
                frame.pts = None
            yield from (block.to_ndarray() for block in resampler.resample(frame))


def _mono(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The mean of the channels, after turning any that was wired in reverse and would cancel."""
    for n_channels, alike in groupby(blocks, len):
        products = np.zeros((n_channels, n_channels))
        for block in alike:
            if n_channels > 1:
                products += block @ block.T
                levels = np.sqrt(products.diagonal())
                loudest = levels.argmax()
                is_reversed = products[loudest] < _REVERSED * levels * levels[loudest]
                block = np.where(is_reversed[:, None], -block, block)
            yield block.mean(0)


def _blocks(file: BinaryIO, rate: int) -> Iterator[np.ndarray]:
    is_big_endian = file.read(4) == b"RIFX"
    file.seek(0)
    with av.open(file, "r", container_options=_OPTIONS) as container:
        if not container.streams.audio:
            raise ValueError("it has no audio stream")
        stream, count = container.streams.audio[0], 0
        if is_big_endian and stream.codec_context.name.endswith("le"):
            # FFmpeg reads its header, and then decodes its samples as noise.
            raise ValueError("it is a big-endian WAV (RIFX); save it as an ordinary WAV or as FLAC")
        frames = _Frames(container, stream)
        for block in _mono(_resampled(frames, rate)):
            if not np.isfinite(block).all():
                raise ValueError("it holds samples that are not finite")
            count += len(block)
            yield block
        # Joined files state no length for the whole.
        if not frames.is_joined and is_truncated(file, container, stream, count / rate):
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
