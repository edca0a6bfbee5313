"""Several evaluations as one result, with the spread that shots give them."""

from collections.abc import Mapping
from statistics import fmean, stdev
from typing import Any

from .metrics import Metric

MAX_REPEATS = 1000


def pooled(results: list[dict[str, Any]], metrics: Mapping[str, Metric]) -> dict[str, Any]:
    """The first result, with the mean of each figure that ranks models, and their "repeats"."""
    first, *others = results
    if not others:
        return first
    found: dict[str, Any] = first | {"repeats": {}}
    for key, metric in metrics.items():
        if metric.higher_is_better is None or first.get(key) is None:
            continue
        values = [result[key] for result in results]
        found[key], found["repeats"][key] = fmean(values), {"values": values, "sd": stdev(values)}
        if first.get(interval := f"{key}_interval"):
            found[interval] = list(map(fmean, zip(*(r[interval] for r in results), strict=True)))
    return found
