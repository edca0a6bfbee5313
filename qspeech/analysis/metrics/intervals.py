"""95% confidence intervals."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev


def wilson_interval(successes: int, trials: int) -> list[float]:
    """The interval of a proportion."""
    z = NormalDist().inv_cdf(0.975)
    centre = (successes + z * z / 2) / (trials + z * z)
    reach = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return [max(0.0, centre - reach), min(1.0, centre + reach)]


def mean_interval(values: Sequence[float]) -> list[float] | None:
    """Student's interval of a mean. One value has none."""
    from scipy.stats import t

    if len(values) < 2:
        return None
    reach = float(t.ppf(0.975, len(values) - 1)) * stdev(values) / math.sqrt(len(values))
    return [fmean(values) - reach, fmean(values) + reach]
