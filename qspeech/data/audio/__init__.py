"""Finding, decoding and encoding audio files."""

from ._decode import read_audio, read_many, stream_audio
from ._encode import encode_audio, through_codec, write_wav
from ._files import audio_files, expand_paths

__all__ = [
    "audio_files",
    "encode_audio",
    "expand_paths",
    "read_audio",
    "read_many",
    "stream_audio",
    "through_codec",
    "write_wav",
]
