"""What `predict` says of a recording of any length, window by window."""

from pathlib import Path
from statistics import fmean
from typing import Any

from ..data.audio import stream_audio
from ..task.encoders.config import RATE
from ..terminal.table import Table
from .keys import BONA_FIDE, SPOOF
from .windows import has_speech, windows

UNDECIDED = "undecided"
_WINDOWS_IN_A_CALL = 1024


def judge(run: Any, path: Path) -> dict[str, Any]:
    def verdict(score: float | None) -> dict[str, Any]:
        if score is None:
            return {"label": UNDECIDED, "score": None}
        return {"label": BONA_FIDE if score > run.facts["threshold"] else SPOOF, "score": score}

    spans, waiting, scores = [], [], []
    for start, window in windows(stream_audio(path, RATE), run.listener.window, to_the_end=True):
        spans.append((start / RATE, (start + len(window)) / RATE, speech := has_speech(window)))
        if speech:
            waiting += run.listener.embed(window)
        if len(waiting) == _WINDOWS_IN_A_CALL:
            scores += run.scores(waiting).tolist()
            waiting = []
    scores += run.scores(waiting).tolist()
    each = iter(scores)
    parts = [
        {"start": start, "end": end, **verdict(next(each) if speech else None)}
        for start, end, speech in spans
    ]
    return {"file": str(path), **verdict(fmean(scores) if scores else None), "windows": parts}


def verdict_table(found: list[dict[str, Any]]) -> Table:
    def cells(part: dict[str, Any]) -> list[str]:
        score = part["score"]
        return [part["label"], "too little speech" if score is None else f"{score:.3f}"]

    rows = []
    for file in found:
        rows.append([file["file"], *cells(file)])
        if len(file["windows"]) > 1:
            rows += [
                [f"  {w['start']:.1f} to {w['end']:.1f} s", *cells(w)] for w in file["windows"]
            ]
    return Table("Predictions", ("File", "Label", "Score"), rows)
