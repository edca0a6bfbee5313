"""Deciding whether training may use a folder."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..data.corpora.request import Corpus
from ..data.leaks import fingerprint
from ..errors import InputError
from ..storage.folder import Description, RunFolder
from ..task.config import READING, Config
from ..task.hooks import get_task

_LOCK = ".lock"


def holds_files(folder: Path) -> bool:
    return folder.exists() and any(
        path.suffix != ".partial" and path.name != _LOCK for path in folder.iterdir()
    )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock is in the folder, where other users and other computers can see it."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; choose another --out")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another process is training in {folder}") from None
    try:
        yield
    finally:
        lock.release()
        if is_new and not holds_files(folder):
            shutil.rmtree(folder, ignore_errors=True)


def check_free(folder: RunFolder, resume: bool, overwrite: bool) -> None:
    """Refuse a folder that holds anything, unless it holds a run and that was asked for."""
    if resume and overwrite:
        raise InputError("give --resume or --overwrite, not both")
    if not holds_files(folder.path):
        return
    folder.take_replacement()
    if folder.config.exists():
        folder.describe()
    elif not folder.replacement.path.exists():
        raise InputError(f"{folder.path} is not empty and holds no run; choose another --out")
    if not (resume or overwrite):
        raise InputError(
            f"{folder.path} already holds a run; give --resume, --overwrite or another --out"
        )


def identity(task: str, config: Config, source: str | None) -> dict[str, object]:
    """What makes two runs on one corpus the same run."""
    values = config.model_dump(mode="json", exclude=set(READING))
    return {"the task": task, **values, "the digest of the model's code": source}


def stored_identity(earlier: Description) -> dict[str, object]:
    config = get_task(earlier.task).run_type.config_type.checked(earlier.config)
    return identity(earlier.task, config, earlier.source)


def resumed_folder(folder: RunFolder, wanted: dict[str, object]) -> RunFolder:
    """The run that `resume` goes on with: the folder's own, or its unfinished replacement."""
    new = folder.replacement
    if not new.config.exists():
        return folder
    is_old = folder.config.exists() and stored_identity(folder.describe()) == wanted
    return folder if is_old and stored_identity(new.describe()) != wanted else new


def check_same_corpus(folder: RunFolder, now: dict[str, str], corpus: Corpus) -> None:
    earlier = folder.describe()
    if earlier.format == 1 and earlier.weights and earlier.fingerprint != now:
        # Format 1 split some corpora by another rule, which no longer matters to a finished run.
        seen = folder.seen_clips()
        test = [clip for clip in corpus.clips if clip.digest not in seen]
        has_all = seen <= {clip.digest for clip in corpus.clips}
        if has_all and fingerprint({"test": test})["test"] == earlier.fingerprint.get("test"):
            return
    check_unchanged(folder, "corpus", dict(earlier.fingerprint), dict(now))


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
