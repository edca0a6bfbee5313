"""A task's own part of a run's report."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..terminal.table import Table
from .metrics import Metric


@dataclass
class Picture:
    caption: str
    figure: Any
    """A matplotlib figure, or a PNG file's bytes."""
    audio: bytes | None = None
    """A WAV file that goes with it."""

    @property
    def is_wide(self) -> bool:
        return not isinstance(self.figure, bytes) and self.figure.get_figwidth() > 6

    @property
    def png(self) -> bytes:
        if isinstance(self.figure, bytes):
            return self.figure
        file = io.BytesIO()
        self.figure.savefig(file, format="png")
        return file.getvalue()


@dataclass
class Section:
    title: str
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    drawings: list[str] = field(default_factory=list)
    matrix: Table | None = None
    """Counts, which are shaded by their share of each row."""


@dataclass
class Study:
    """Sections, and a way to take one figure again on whichever backend the run then has."""

    sections: list[Section]
    metric: Metric
    again: Callable[[], float]
