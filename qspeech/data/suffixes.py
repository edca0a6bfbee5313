"""The endings of audio files' names. Scoring needs them, and not the decoder."""

import unicodedata

SUFFIXES: tuple[str, ...] = (
    ".wav",
    ".flac",
    ".mp3",
    ".m4a",
    ".mp4",
    ".aac",
    ".ogg",
    ".oga",
    ".opus",
)
SUFFIXES += (".aif", ".aiff", ".webm", ".caf", ".amr", ".wma", ".au", ".sph")


def is_audio(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not name.startswith(".")


def without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name


def matching_name(name: str) -> str:
    """A clip's path as a list's entries are matched: corpora are often converted, and lists not."""
    name = unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
    return without_suffix(name).lower()
