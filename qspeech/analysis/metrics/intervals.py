"""95% confidence intervals."""

import math
from statistics import NormalDist


def wilson_interval(successes: int, trials: int) -> list[float]:
    """The interval of a proportion."""
    z = NormalDist().inv_cdf(0.975)
    centre = (successes + z * z / 2) / (trials + z * z)
    reach = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return [max(0.0, centre - reach), min(1.0, centre + reach)]
