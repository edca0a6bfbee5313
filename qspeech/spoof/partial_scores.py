"""Keeping the scores of a long evaluation, so that it can go on after an interruption."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout

from ..data.cache import ArrayCache
from ..data.clips import Clip
from ..storage.digests import tensors_digest
from ..task.processes import place


def _conditions(run: Any) -> list[Any]:
    """Everything that a score depends on, apart from its clip."""
    backend, device = run.backend, run.device.type
    calibration = backend and backend.device and backend.device.snapshot()
    precision = torch.is_autocast_enabled(device) and str(torch.get_autocast_dtype(device))
    # The stored weights may have been changed in memory.
    weights = tensors_digest(p for p in run.model.parameters() if p.requires_grad)
    model = run.description.weights, weights, run.source.source
    return [model, backend and backend.identity, calibration, precision, place()]


def resumably(
    run: Any, clips: Sequence[Clip], score: Callable[[Sequence[Clip]], Iterable[Any]]
) -> list[Any]:
    """`score(clips)`, without those that an interrupted evaluation under these conditions did."""
    # A dry run has no results to keep, and a journal keeps its own.
    if run.rehearsing or (run.backend and run.backend.journal):
        return list(score(clips))
    kept = ArrayCache("scoring", _conditions(run), np.float64)
    lock = FileLock(kept.path.with_suffix(".owner"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        # Another evaluation is using those scores, and will delete them when it ends.
        return list(score(clips))
    try:
        kept.fill({clip.digest: clip for clip in clips}, score, "scoring")
        found = kept.read([clip.digest for clip in clips])
        kept.delete()
        return found
    finally:
        lock.release()
