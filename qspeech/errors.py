"""The application's errors."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any

from qspeech_core import QSpeechError


class InputError(QSpeechError, ValueError):
    """A file, a corpus, a config or a run folder cannot be used. The message says why."""


class TrainingError(QSpeechError, RuntimeError):
    """Training cannot go on. The last checkpoint is intact."""


def some(items: Iterable[object], most: int = 10, separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    names = list(map(str, items))
    rest = [f"and {len(names) - most:,} more"] if len(names) > most else []
    return separator.join(names[:most] + rest)


def check_names(kind: str, given: Iterable[Any], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(str(name).lower(), known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
            raise InputError(f"unknown {kind} {name!r}; {hint}")
