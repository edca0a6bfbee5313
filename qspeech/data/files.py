"""Which files are audio, and how their names are matched. None of this needs the decoder."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError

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


def audio_files(folder: Path) -> list[Path]:
    """Every audio file below a folder, in a stable order. Hidden files and folders are left out."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        here = Path(parent)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and os.path.realpath(here / name) not in visited
        )
        found += [here / name for name in sorted(names) if is_audio(name)]
    return found


def expand_paths(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Files as they are, and each folder as the audio files below it."""
    found = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.exists():
            raise InputError(f"{path} does not exist; only local files and folders are read")
        inside = audio_files(path) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no audio files ({' '.join(SUFFIXES)})")
        found += inside
    return found
