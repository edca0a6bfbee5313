"""Short names for content."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import InputError


def digest(value: Any) -> str:
    """A name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """A name for a file's content."""
    try:
        with path.open("rb", buffering=0) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def tensors_digest(tensors: Iterable[Any]) -> str:
    """A name for the values of torch tensors."""
    import torch

    state = hashlib.sha256()
    for tensor in tensors:
        state.update(tensor.contiguous().flatten().view(torch.uint8).numpy(force=True).data)
    return state.hexdigest()[:16]
