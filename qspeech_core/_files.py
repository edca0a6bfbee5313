"""Reading the core's own JSON files."""

import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from ._errors import BackendError

MAX_FILE_BYTES = 2**28
Content = TypeVar("Content")


def read_json(path: str | PathLike[str], kind: str, parse: Callable[[Any], Content]) -> Content:
    """What `parse` makes of a file's JSON. Any fault is an error that names the file."""
    file = Path(path)
    if not file.is_file():
        raise BackendError(f"there is no {kind} file {file}")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise BackendError(f"{file} is over the limit of {MAX_FILE_BYTES >> 20} MiB for a {kind}")
    try:
        return parse(json.loads(file.read_bytes()))
    except KeyError as error:
        raise BackendError(f"{file} is not a {kind}: it has no {error}") from None
    except (ValueError, TypeError, IndexError, RuntimeError) as error:
        raise BackendError(f"{file} is not a valid {kind}: {error}") from None
