"""Reading clips, which may be whole files or spans of long recordings."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

from ...errors import InputError, some
from ..cache import ArrayCache, cache_folder
from ..clips import Clip
from ._decode import MAX_SECONDS, read_audio, stream_audio

_ROUNDING_SECONDS = 0.05
"""How far a span may reach past its recording's end. Tables round, and codecs pad."""


def _cut(spans: Sequence[Clip], rate: int) -> Iterator[np.ndarray]:
    """Spans of one recording, in order of their starts, from one pass over it."""
    blocks, held, first = stream_audio(spans[0].path, rate), deque[np.ndarray](), 0
    end = 0
    for span in spans:
        start, stop = round(span.start * rate), span.end * rate
        while end < stop and (block := next(blocks, None)) is not None:
            held.append(block)
            end += len(block)
            while held and first + len(held[0]) <= start:
                first += len(held.popleft())
            if end - start > 2 * MAX_SECONDS * rate:
                raise _too_long(span, MAX_SECONDS)
        while held and first + len(held[0]) <= start:
            first += len(held.popleft())
        if start >= end or end + _ROUNDING_SECONDS * rate < stop < math.inf:
            raise InputError(
                f"cannot read {span.name}: {span.path} is only {end / rate:.2f} s long; "
                "start and end are in seconds"
            )
        yield np.concatenate(held)[start - first : round(min(stop, end)) - first]


def _too_long(clip: Clip, max_seconds: float) -> InputError:
    return InputError(
        f"cannot read {clip.name}: it is over the limit of {max_seconds:g} s for a clip"
    )


def _span_cache(rate: int) -> ArrayCache:
    """Compressed audio cannot be entered at an exact sample, so spans are cut once and kept."""
    return _opened(cache_folder(), rate)


@cache
def _opened(folder: Path, rate: int) -> ArrayCache:
    return ArrayCache("spans", rate, np.float32)


def read_clip(clip: Clip, rate: int, max_seconds: float = MAX_SECONDS) -> np.ndarray:
    """A clip's samples. For many spans, call `cut_spans` first."""
    if clip.is_whole:
        return read_audio(clip.path, rate, max_seconds)
    samples = _span_cache(rate).get(clip.digest, lambda: next(_cut([clip], rate)))
    if len(samples) > max_seconds * rate:
        raise _too_long(clip, max_seconds)
    return samples.copy()


def cut_spans(clips: Sequence[Clip], rate: int) -> None:
    """Make `read_clip` quick for these clips, with one pass over each recording."""

    def cut(missing: Sequence[Clip]) -> Iterator[np.ndarray]:
        for _, own in groupby(missing, lambda clip: clip.path):
            yield from _cut(list(own), rate)

    spans = sorted((c for c in clips if not c.is_whole), key=lambda clip: (clip.path, clip.start))
    if spans:
        _span_cache(rate).fill({span.digest: span for span in spans}, cut, "cutting")


def read_clips(
    clips: Sequence[Clip], rate: int, max_seconds: float = MAX_SECONDS
) -> Iterator[np.ndarray | None]:
    """Each clip, or None for one that cannot be read. Those are raised together at the end."""
    cut_spans(clips, rate)
    problems = []
    for clip in clips:
        try:
            yield read_clip(clip, rate, max_seconds)
        except InputError as error:
            problems.append(error)
            yield None
    if problems:
        raise InputError(f"{len(problems):,} clips cannot be read:\n" + some(problems, 50, "\n"))
