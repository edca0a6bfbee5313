"""Means over seeds, and paired differences between the quantum model and each control."""

from statistics import fmean
from typing import Any

from ..metrics.intervals import mean_interval

Outcomes = dict[int, dict[str, Any]]
"""What each seed's run gave."""


def summary(outcomes: Outcomes) -> dict[str, Any]:
    values = [outcome["value"] for outcome in outcomes.values()]
    if not values:
        return {"seeds": [], "values": []}
    first = next(iter(outcomes.values()))
    return {
        "seeds": list(outcomes),
        "values": values,
        "mean": fmean(values),
        "interval": mean_interval(values),
        "parameters": first["parameters"],
        "seconds": fmean(outcome["seconds"] for outcome in outcomes.values()),
    }


def difference(quantum: Outcomes, control: Outcomes, higher_is_better: bool) -> dict[str, Any]:
    """The quantum model's figure less the control's, seed by seed, and what may be said of it."""
    gaps = [quantum[seed]["value"] - control[seed]["value"] for seed in quantum if seed in control]
    interval = mean_interval(gaps)
    if interval is None:
        verdict = "too few seeds to tell"
    elif interval[0] <= 0 <= interval[1]:
        verdict = "no detectable difference"
    elif max(gaps) - min(gaps) < 1e-12:
        # Rates on a small test set can tie by chance, and an interval of no width proves nothing.
        verdict = "too few seeds to tell"
    else:
        verdict = (
            "quantum is better" if (interval[0] > 0) == higher_is_better else "quantum is worse"
        )
    return {
        "difference": fmean(gaps) if gaps else None,
        "difference_interval": interval,
        "verdict": verdict,
    }
