"""Verdicts in simulations where the truth is known."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.verdicts import SCENARIOS, share_of_verdicts
from qspeech.analysis.comparison.statistics import Estimate, difference
from qspeech.task import Metric

HIGHER, LOWER = Metric.rate("", True), Metric.rate("", False)
TRIALS = 200


@pytest.mark.parametrize("name", SCENARIOS)
def test_with_no_true_difference_at_most_5_percent_of_tables_have_a_verdict(name):
    limit = 0.05 + 2 * (0.05 * 0.95 / TRIALS) ** 0.5
    assert share_of_verdicts(SCENARIOS[name], TRIALS) <= limit


def test_a_large_true_difference_is_found():
    assert share_of_verdicts(SCENARIOS["clips alone"]._replace(gain=1.5), 50) > 0.9


def estimate(table):
    """From one row of clips for each seed."""
    return Estimate.of(dict(enumerate(np.array(table))), np.arange(len(table[0])), np.mean)


def test_each_source_of_error_alone_gives_students_interval():
    values = np.array([0.8, 0.7, 0.55, 0.62])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate([values] * 2).interval() == pytest.approx(expected)
    assert estimate(np.array([values] * 9).T).interval() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("control", "metric", "n_rows", "verdict"),
    [
        ([0.79, 0.72, 0.58], HIGHER, 1, "no detectable difference"),
        ([0.70, 0.61, 0.49], HIGHER, 1, "quantum is better"),
        ([0.70, 0.61, 0.49], LOWER, 1, "quantum is worse"),
        ([0.70, 0.61, 0.49], HIGHER, 40, "no detectable difference"),
        ([0.70], HIGHER, 1, "too few seeds to tell"),
    ],
)
def test_differences_are_paired_and_allow_for_the_other_rows(control, metric, n_rows, verdict):
    quantum = [0.8, 0.7, 0.6]
    found = difference(
        *(estimate([[v, v] for v in own]) for own in (quantum, control)), metric, n_rows
    )
    assert found["verdict"] == verdict
    if len(control) > 1:
        expected = stats.ttest_rel(quantum, control).confidence_interval(1 - 0.05 / n_rows)
        assert found["difference_interval"] == pytest.approx(expected)


def test_one_test_speaker_gives_no_verdict():
    found = difference(estimate([[0.9], [0.91], [0.92]]), estimate([[0.1]] * 3), HIGHER, 1)
    assert found["verdict"] == "too few speakers to tell"
