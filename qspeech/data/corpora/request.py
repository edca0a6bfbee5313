"""What a reader of corpora is asked for, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..clips import SPLITS, Clip


@dataclass(frozen=True)
class Target:
    """What a task learns from each clip.

    Attributes:
        column: The manifest's column that holds it: "label" or "text".
        has_classes: Whether labels are classes, each of which belongs in every split.
        new_texts: Whether held-out clips need new texts, in place of new speakers.
        vocabulary: For a task with fixed classes, the class that each spelling stands for. The
            spellings are in lower case, with no spaces or punctuation.
    """

    column: str = "label"
    has_classes: bool = False
    new_texts: bool = False
    vocabulary: Mapping[str, str] | None = None

    def stratum(self, clip: Clip) -> str:
        """The group whose share a split or a sample keeps."""
        return clip.label if self.has_classes else ""


@dataclass(frozen=True)
class Request:
    """Attributes:
    columns: The user's `--columns`.
    pattern: The user's `--pattern`.
    splits: The splits that are needed. A reader may leave others out.
    subset: The value of the "subset" tag to test on, for corpora that have one.
    config: The run's settings, for a task whose labels depend on them.
    """

    target: Target
    columns: str | None = None
    pattern: str | None = None
    splits: tuple[str, ...] = SPLITS
    subset: str | None = None
    config: Any = None

    @property
    def pattern_has_label(self) -> bool:
        return "{label" in (self.pattern or "")


@dataclass
class Corpus:
    """Attributes:
    clips: Either all of them have a "split" tag, or none has.
    is_complete: Whether the corpus is published with these splits, so that none may be added.
    noise_files: Its recordings of background noise, which are no clips.
    """

    clips: list[Clip]
    is_complete: bool = False
    noise_files: Sequence[Path] = ()

    @property
    def declares_test(self) -> bool:
        return self.is_complete or any(clip.tags.get("split") == "test" for clip in self.clips)
