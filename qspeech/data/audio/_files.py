"""Which files in a folder are audio."""

import os
from collections.abc import Iterable
from pathlib import Path

from ...errors import InputError
from ..suffixes import SUFFIXES, is_audio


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
