"""Deciding whether training may use a folder."""

import shutil

from ..errors import InputError
from ..storage.folder import Description, RunFolder


def check_free(folder: RunFolder, resume: bool, overwrite: bool) -> None:
    """Refuse a folder that holds anything, unless it holds a run and that was asked for."""
    if resume and overwrite:
        raise InputError("give --resume or --overwrite, not both")
    if folder.path.is_file():
        raise InputError(f"{folder.path} is a file; choose another --out")
    if not (folder.path.exists() and any(p.suffix != ".partial" for p in folder.path.iterdir())):
        return
    if not folder.config.exists():
        raise InputError(f"{folder.path} is not empty and holds no run; choose another --out")
    folder.describe()
    if not (resume or overwrite):
        raise InputError(
            f"{folder.path} already holds a run; give --resume, --overwrite or another --out"
        )


def check_unchanged(
    folder: RunFolder, kind: str, before: dict[str, object], now: dict[str, object]
) -> None:
    changes = [
        f"{key} was {before.get(key)!r} and is now {now.get(key)!r}"
        for key in before | now
        if before.get(key) != now.get(key)
    ]
    if changes:
        raise InputError(
            f"cannot resume {folder.path}, because its {kind} changed: {'; '.join(changes)}"
        )


def begin(folder: RunFolder, description: Description) -> None:
    """Start a run, removing only the files that an earlier one wrote."""
    for directory in (folder.checkpoints, folder.logs):
        shutil.rmtree(directory, ignore_errors=True)
    folder.write(description)
    for file in (folder.weights, folder.metrics, folder.seen):
        file.unlink(missing_ok=True)
