"""Labelled clips, and the checks that every corpus passes before work starts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError, some
from ..storage.digests import digest, file_digest
from ..terminal.progress import note, tracked
from .sampling import assign_splits, grouped

SPLITS = ("test", "validation", "train")
SPLIT_NAMES = dict.fromkeys(("train", "training"), "train") | dict.fromkeys(
    ("test", "testing", "eval"), "test"
)
SPLIT_NAMES |= dict.fromkeys(("validation", "valid", "val", "dev"), "validation")


@dataclass(slots=True)
class Clip:
    """An audio file, its name within its corpus, and its class or transcript."""

    name: str
    path: Path
    label: str
    tags: dict[str, str] = field(default_factory=dict)
    _digest: str = ""

    @property
    def digest(self) -> str:
        if not self._digest:
            self._digest = file_digest(self.path)
        return self._digest


Splits = dict[str, list[Clip]]


def split_clips(clips: Sequence[Clip], speakers: Sequence[str | None]) -> Splits:
    """A stable 80/10/10 split: by speaker if three or more are known, or else within each label."""
    shares = {"test": 0.1, "validation": 0.1}
    if all(speakers) and 3 <= len(set(speakers)) < len(clips):
        of_speaker = assign_splits(map(str, speakers), shares)
        chosen = {
            clip.name: of_speaker[str(who)] for clip, who in zip(clips, speakers, strict=True)
        }
    else:
        chosen = {}
        for members in grouped(clips, lambda clip: clip.label).values():
            chosen |= assign_splits((clip.name for clip in members), shares)
    return {split: [clip for clip in clips if chosen[clip.name] == split] for split in SPLITS}


def with_missing_splits(splits: Splits, speaker: Callable[[Clip], str | None]) -> Splits:
    """Take from the training clips whichever held-out splits the corpus does not declare."""
    missing = [split for split in SPLITS if split not in splits]
    if not missing:
        return splits
    clips = splits.get("train", [])
    made = split_clips(clips, list(map(speaker, clips)))
    taken = {clip.name for split in missing if split != "train" for clip in made[split]}
    return made | splits | {"train": [clip for clip in clips if clip.name not in taken]}


def without_leaks(splits: Splits) -> Splits:
    """Leave out of each split the audio that a later stage holds, and refuse an empty split."""
    kept: Splits = {}
    held: dict[str, str] = {}
    for split in (name for name in SPLITS if name in splits):
        clips = splits[split]
        reading = tracked(clips, f"reading the {split} split")
        if repeats := [f"{c.name} (as {held[c.digest]})" for c in reading if c.digest in held]:
            note(
                f"{len(repeats):,} {split} clips are held out too, and are left out of {split}: "
                f"{some(repeats, 3)}"
            )
        kept[split] = [clip for clip in clips if clip.digest not in held]
        if not kept[split]:
            raise InputError(
                f"the {split} split is empty" + (" without its held-out clips" if clips else "")
            )
        held |= {clip.digest: f"{clip.name} in {split}" for clip in kept[split]}
    return kept


def unseen(clips: Sequence[Clip], seen: set[str], expected: bool) -> list[Clip]:
    """The clips that a run has not learned from. Unless that is `expected`, others are reported."""
    fresh = [clip for clip in tracked(clips, "reading") if clip.digest not in seen]
    if len(fresh) < len(clips) and not expected:
        names = some((clip.name for clip in clips if clip.digest in seen), 3)
        note(f"{len(clips) - len(fresh):,} clips were used in training, and are left out: {names}")
    if not fresh:
        raise InputError("there is no clip to evaluate that training has not used")
    return fresh


def fingerprint(splits: Splits) -> dict[str, str]:
    return {
        split: f"{len(clips)} clips, {digest([(clip.digest, clip.label) for clip in clips])}"
        for split, clips in splits.items()
    }
