"""Intervals and verdicts that allow for the seeds, the test set and the number of rows.

A figure's error has two parts. One is the spread over seeds. The other is the test set's own
sampling error, found by leaving out one group of clips at a time (the jackknife). Each is widened
by Student's quantile for its own degrees of freedom before they are combined (Banerjee, 1961),
which errs on the safe side however few seeds there are.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import t

from ...data.sampling import stable_fraction
from ...task.metrics import Metric

ERROR_RATE = 0.05
MOST_GROUPS = 100


def group_numbers(units: Sequence[str]) -> np.ndarray:
    """Each clip's group. A unit, such as a speaker, is never divided."""
    ranked = sorted(set(units), key=stable_fraction)
    number = {unit: rank % MOST_GROUPS for rank, unit in enumerate(ranked)}
    return np.array([number[unit] for unit in units])


@dataclass
class Estimate:
    """A figure for each seed, and for each seed its value without each group of clips."""

    values: dict[int, float]
    left_out: dict[int, np.ndarray]

    @classmethod
    def of(
        cls,
        outcomes: dict[int, np.ndarray],
        groups: np.ndarray,
        figure: Callable[[np.ndarray], float],
    ) -> "Estimate":
        numbers = range(groups.max() + 1 if groups.any() else 0)
        return cls(
            {seed: float(figure(rows)) for seed, rows in outcomes.items()},
            {
                s: np.array([figure(rows[groups != n]) for n in numbers])
                for s, rows in outcomes.items()
            },
        )

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired by seed, and by clip."""
        seeds = [seed for seed in self.values if seed in other.values]
        return Estimate(
            {seed: self.values[seed] - other.values[seed] for seed in seeds},
            {seed: self.left_out[seed] - other.left_out[seed] for seed in seeds},
        )

    @property
    def mean(self) -> float | None:
        return float(np.mean(list(self.values.values()))) if self.values else None

    @property
    def lacking(self) -> str | None:
        """What there is too little of for an interval."""
        if len(self.values) < 2:
            return "seeds"
        left_out = np.mean(list(self.left_out.values()), 0)
        if len(left_out) < 2:
            return "speakers"
        return None if np.isfinite(left_out).all() else "clips"

    def interval(self, error_rate: float = ERROR_RATE) -> list[float] | None:
        if self.lacking:
            return None
        values, left_out = (
            np.array(list(self.values.values())),
            np.mean(list(self.left_out.values()), 0),
        )
        parts = (
            (values.var(ddof=1) / len(values), len(values) - 1),
            (left_out.var() * (len(left_out) - 1), len(left_out) - 1),
        )
        reach = math.sqrt(
            sum(variance * t.ppf(1 - error_rate / 2, df) ** 2 for variance, df in parts)
        )
        return [float(values.mean() - reach), float(values.mean() + reach)]


def difference(quantum: Estimate, control: Estimate, metric: Metric, n_rows: int) -> dict[str, Any]:
    """The quantum model's figure less a control's, as one of `n_rows` such differences.

    Bonferroni's correction makes the chance of any wrong verdict among them at most 5%.
    """
    gap = quantum - control
    interval = gap.interval(ERROR_RATE / n_rows)
    if interval is None:
        verdict = f"too few {gap.lacking} to tell"
    elif interval[0] <= 0 <= interval[1]:
        verdict = "no detectable difference"
    elif interval[1] - interval[0] < 1e-12:
        # Rates on a small test set can tie by chance, and an interval of no width proves nothing.
        verdict = "too few clips to tell"
    else:
        is_better = (interval[0] > 0) == metric.higher_is_better
        verdict = "quantum is better" if is_better else "quantum is worse"
    return {
        "difference": gap.mean,
        "difference_interval": metric.clipped(interval, of_difference=True),
        "verdict": verdict,
    }
