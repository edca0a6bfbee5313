"""Writing files so that a crash or a full disk never leaves half of one."""

import filecmp
import json
import mmap
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError
from ..terminal.progress import note


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes `path`'s place once the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def check_replaceable(path: Path, overwrite: bool, mark: bytes | None = None) -> None:
    """Refuse to replace a file unasked, unless it holds the `mark` of those that we write."""
    if overwrite or not path.exists():
        return
    if mark is not None and path.is_file() and path.stat().st_size:
        with (
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if content.find(mark) >= 0:
                return
    raise InputError(f"{path} already exists; give --overwrite to replace it, or another name")


@contextmanager
def adding_to(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files go into `folder`. One that is in their way gets another name."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", folder) as scratch:
        yield Path(scratch)
        for new in sorted(path for path in Path(scratch).rglob("*") if path.is_file()):
            path = folder / new.relative_to(scratch)
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists() and not filecmp.cmp(path, new, shallow=False):
                names = (path.with_stem(f"{path.stem}.earlier-{number}") for number in count(1))
                kept = path.rename(next(name for name in names if not name.exists()))
                note(f"what was in {path} is now in {kept.name}")
            new.replace(path)
