"""Keeping held-out audio out of training, and training's audio out of tests."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from ..errors import InputError, some
from ..storage.digests import digest
from ..terminal.progress import note, tracked
from .clips import SPLITS, Clip, Splits


def _span(clip_digest: str) -> tuple[str, float, float]:
    recording, _, span = clip_digest.partition("@")
    start, end = map(float, span.split(":")) if span else (0.0, math.inf)
    return recording, start, end


class Coverage:
    """The audio of some clips, by their digests. Spans that only touch share none."""

    def __init__(self, digests: Iterable[str]) -> None:
        self._starts: dict[str, list[float]] = defaultdict(list)
        ends: dict[str, list[float]] = defaultdict(list)
        for recording, start, end in sorted(map(_span, digests)):
            self._starts[recording].append(start)
            ends[recording].append(end)
        self._reach = {recording: list(accumulate(own, max)) for recording, own in ends.items()}

    def overlaps(self, clip: Clip) -> bool:
        recording, start, end = _span(clip.digest)
        earlier = bisect_left(self._starts.get(recording, []), end)
        return earlier > 0 and self._reach[recording][earlier - 1] > start


def without_leaks(splits: Splits) -> Splits:
    """Leave out of each split the audio that a later stage holds, and refuse an empty split."""
    kept: Splits = {}
    for split in (name for name in SPLITS if name in splits):
        clips, held = splits[split], Coverage(c.digest for part in kept.values() for c in part)
        leaks = [held.overlaps(clip) for clip in tracked(clips, f"reading the {split} split")]
        if repeats := [clip.name for clip, leak in zip(clips, leaks, strict=True) if leak]:
            note(
                f"{len(repeats):,} {split} clips are held out too, and are left out of {split}: "
                f"{some(repeats, 3)}"
            )
        kept[split] = [clip for clip, leak in zip(clips, leaks, strict=True) if not leak]
        if not kept[split]:
            raise InputError(
                f"the {split} split is empty" + (" without its held-out clips" if clips else "")
            )
    return kept


def unseen(clips: Sequence[Clip], seen: set[str], expected: bool) -> list[Clip]:
    """The clips that a run has not learned from. Unless that is `expected`, others are reported."""
    learned = Coverage(seen)
    fresh = [clip for clip in tracked(clips, "reading") if not learned.overlaps(clip)]
    if len(fresh) < len(clips) and not expected:
        names = some((clip.name for clip in clips if learned.overlaps(clip)), 3)
        note(f"{len(clips) - len(fresh):,} clips were used in training, and are left out: {names}")
    if not fresh:
        raise InputError("there is no clip to evaluate that training has not used")
    return fresh


def fingerprint(splits: Splits) -> dict[str, str]:
    return {
        split: f"{len(clips)} clips, {digest([(clip.digest, clip.label) for clip in clips])}"
        for split, clips in splits.items()
    }
