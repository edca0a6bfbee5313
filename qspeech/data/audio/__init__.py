"""Decoding and encoding audio files."""

from ._decode import read_audio, stream_audio
from ._encode import encode_audio, through_codec, write_wav
from ._reading import cut_spans, read_clip, read_clips
from ._resampling import Resampler

__all__ = [
    "Resampler",
    "cut_spans",
    "encode_audio",
    "read_audio",
    "read_clip",
    "read_clips",
    "stream_audio",
    "through_codec",
    "write_wav",
]
