"""Detection metrics. A higher score means bona fide (for speaker verification, the target)."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

# The cost model of ASVspoof 2019, 2021 and 5.
_SPOOF_PRIOR, _TARGET_SHARE, _FALSE_ALARM_COST = 0.05, 0.99, 10.0
_BETA = (1 - _SPOOF_PRIOR) / (_FALSE_ALARM_COST * _SPOOF_PRIOR)


def _crossing(miss: np.ndarray, false_alarm: np.ndarray) -> tuple[float, int]:
    """The equal error rate of a curve, and the point nearest to it."""
    gap = miss - false_alarm
    after = int(np.searchsorted(gap, 0))
    before = after - 1
    nearest = before if -gap[before] <= gap[after] else after
    if miss[before] < miss[after] and false_alarm[before] > false_alarm[after]:
        # Both classes share this score. No order of them is right, so take the line between.
        share = -gap[before] / (gap[after] - gap[before])
        return float(miss[before] + share * (miss[after] - miss[before])), nearest
    return float(miss[nearest] + false_alarm[nearest]) / 2, nearest


class Curve:
    """Both error rates at every threshold. Point i rejects the i lowest distinct scores."""

    def __init__(self, positive: np.ndarray, negative: np.ndarray) -> None:
        self.positive, self.negative = np.sort(positive), np.sort(negative)
        self.scores = np.append(-np.inf, np.unique(np.concatenate([self.positive, self.negative])))
        self.miss = np.searchsorted(self.positive, self.scores, "right") / len(positive)
        self.false_alarm = 1 - np.searchsorted(self.negative, self.scores, "right") / len(negative)

    @cached_property
    def _equal(self) -> tuple[float, int]:
        return _crossing(self.miss, self.false_alarm)

    @property
    def eer(self) -> float:
        return self._equal[0]

    @property
    def last_rejected(self) -> float:
        """The highest score that is rejected at the equal error rate."""
        return float(self.scores[max(1, self._equal[1])])

    @property
    def threshold(self) -> float:
        """Midway between that score and the next. Scores above it are accepted."""
        point = max(1, self._equal[1])
        return float(self.scores[point : point + 2].mean())

    def eer_interval(self, resamples: int) -> list[float]:
        """The 95% percentile interval from resampling each class's trials."""
        # Far from the crossing the order of scores cannot matter, so those points are merged.
        near = np.abs(self.miss - self.false_alarm) < 8 / math.sqrt(
            min(len(self.positive), len(self.negative))
        )
        near = np.convolve(near, [1, 1, 1])[1:-1] > 0
        point = self._equal[1]
        near[[0, -1]] = near[max(0, point - 1) : point + 2] = True
        rng = np.random.default_rng(0)

        def redrawn(below: np.ndarray, count: int) -> np.ndarray:
            return np.append(0, rng.multinomial(count, np.diff(below)).cumsum()) / count

        miss, rejected = self.miss[near], 1 - self.false_alarm[near]
        rates = [
            _crossing(redrawn(miss, len(self.positive)), 1 - redrawn(rejected, len(self.negative)))[
                0
            ]
            for _ in range(resamples)
        ]
        return np.quantile(rates, [0.025, 0.975]).tolist()

    @property
    def min_dcf(self) -> float:
        """ASVspoof 5's normalised detection cost at the best threshold."""
        return float((_BETA * self.miss + self.false_alarm).min())

    @property
    def act_dcf(self) -> float:
        """The same cost at Bayes' threshold, taking scores as log-likelihood ratios."""
        threshold = -math.log(_BETA)
        return float(
            _BETA * (self.positive < threshold).mean() + (self.negative >= threshold).mean()
        )

    @property
    def cllr(self) -> float:
        """The cost of the log-likelihood ratios, in bits."""
        nats = np.logaddexp(0, -self.positive).mean() + np.logaddexp(0, self.negative).mean()
        return float(nats / (2 * math.log(2)))


class Tandem(NamedTuple):
    asv_eer: float
    min_tdcf_2019: float | None
    min_tdcf_2021: float | None


def tandem_costs(
    countermeasure: Curve, target: np.ndarray, nontarget: np.ndarray, spoof: np.ndarray
) -> Tandem:
    """The minimum t-DCF in front of a speaker verifier that works at its own equal error rate.

    A form is None where that verifier leaves the countermeasure nothing to gain.
    """
    verifier = Curve(target, nontarget)
    threshold = verifier.last_rejected
    prior, other = ((1 - _SPOOF_PRIOR) * share for share in (_TARGET_SHARE, 1 - _TARGET_SHARE))
    c0 = (
        prior * (target < threshold).mean()
        + other * _FALSE_ALARM_COST * (nontarget >= threshold).mean()
    )
    c1, c2 = prior - c0, _SPOOF_PRIOR * _FALSE_ALARM_COST * (spoof >= threshold).mean()
    cost, default = (c1 * countermeasure.miss + c2 * countermeasure.false_alarm).min(), min(c1, c2)
    return Tandem(
        verifier.eer,
        float(cost / default) if default > 0 else None,
        float((c0 + cost) / (c0 + default)) if c1 > 0 and c0 + default > 0 else None,
    )


def calibration(positive: np.ndarray, negative: np.ndarray) -> tuple[float, float]:
    """The slope and offset that make scores log-likelihood ratios. The slope is positive."""
    from scipy.optimize import minimize

    def cost(line: np.ndarray) -> float:
        total = 0.0
        for sign, scores in ((1, positive), (-1, negative)):
            # Platt's soft targets keep the slope finite when the classes do not overlap.
            doubt, margin = 1 / (len(scores) + 2), sign * (line[0] * scores + line[1])
            total += (np.logaddexp(0, -margin) + doubt * margin).mean()
        return total

    slope, offset = minimize(cost, np.array([1.0, 0.0]), bounds=[(1e-3, None), (None, None)]).x
    return float(slope), float(offset)
