"""Timing calls, and printing tables as Markdown."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence


def once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def medians(*calls: Callable[[], object], seconds: float = 1.0) -> list[float]:
    """Each call's median time. They take turns, so a change in load hits them all."""
    times: list[list[float]] = [[] for _ in calls]
    warm = [once(call) for call in calls]
    for _ in range(3):
        for call, own, first in zip(calls, times, warm, strict=True):
            if own and first > seconds:
                continue
            end = time.perf_counter() + seconds / 3
            own.append(once(call))
            while time.perf_counter() < end:
                own.append(once(call))
    return list(map(statistics.median, times))


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("", "| " + " | ".join(headings) + " |", "|" + "---|" * len(headings), sep="\n")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
