"""The application's errors. This module imports nothing, so that light commands start fast."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, a corpus, a config or a run folder cannot be used. The message says why."""


class TrainingError(RuntimeError):
    """Training cannot go on. The last checkpoint is intact."""


def some(items: Iterable[object], most: int = 10, separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    names = list(map(str, items))
    rest = [f"and {len(names) - most:,} more"] if len(names) > most else []
    return separator.join(names[:most] + rest)
