"""Writing audio, and sending it through a lossy codec."""

import io
from pathlib import Path

import av
import numpy as np

from ...storage.atomic import replacing
from ._decode import read_audio

_CODECS = {
    "wav": ("wav", "pcm_s16le"),
    "flac": ("flac", "flac"),
    "mp3": ("mp3", "libmp3lame"),
    "aac": ("mp4", "aac"),
    "opus": ("ogg", "libopus"),
}


def encode_audio(
    samples: np.ndarray, rate: int, codec: str, bit_rate: int | None = None, comment: str = ""
) -> bytes:
    """Mono samples as a file in "wav", "flac", "mp3", "aac" or "opus"."""
    container_format, encoder = _CODECS[codec]
    file = io.BytesIO()
    with av.open(file, "w", format=container_format) as container:
        if comment:
            container.metadata["comment"] = comment
        stream = container.add_stream(encoder, rate=rate, layout="mono")
        assert isinstance(stream, av.AudioStream)
        if bit_rate:
            stream.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(
            samples.clip(-1, 1).astype(np.float32)[None], "flt", "mono"
        )
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def write_wav(path: Path, samples: np.ndarray, rate: int, comment: str = "") -> None:
    with replacing(path) as file:
        file.write(encode_audio(samples, rate, "wav", comment=comment))


def through_codec(samples: np.ndarray, rate: int, codec: str, bit_rate: int) -> np.ndarray:
    """The samples after encoding and decoding."""
    decoded = read_audio(io.BytesIO(encode_audio(samples, rate, codec, bit_rate)), rate)
    # What MP3 adds is its decoder's delay, at the start. The others pad their last frame.
    return decoded[-len(samples) :] if codec == "mp3" else decoded[: len(samples)]
