"""Both samplers, against the binomial and multinomial laws."""

import numpy as np
import pytest
import torch
from scipy import stats

from qspeech_native._cpu.sampler import MAX_KERNEL_SHOTS, sample_in_place
from qspeech_native._torch.sampler import sample

pytestmark = pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
samplers = pytest.mark.parametrize("sampler", [sample_in_place, sample])


def counts(sampler, probabilities, shots, rows, dtype):
    repeated = torch.tensor(probabilities, dtype=dtype).repeat(1, rows, 1)
    found = sampler(repeated, shots, np.random.default_rng(shots))[0].double().numpy() * shots
    np.testing.assert_allclose(found, found.round(), atol=0.01)
    assert found.min() >= 0 and (found.round().sum(1) == shots).all()
    return found.round().astype(int)


@samplers
@pytest.mark.parametrize("shots", [1, 2, 7, 100, 1024, MAX_KERNEL_SHOTS])
@pytest.mark.parametrize("chance", [0.002, 0.25, 0.5, 0.9])
def test_one_qubit_is_binomial(sampler, shots, chance, dtype):
    rows, law = 40_000, stats.binom(shots, chance)
    found = counts(sampler, [chance, 1 - chance], shots, rows, dtype)[:, 0]
    edges = np.unique(law.ppf([0.001, *np.linspace(0.02, 0.98, 25), 0.999]))
    edges = edges[edges < shots]
    seen = np.bincount(np.searchsorted(edges, found), minlength=len(edges) + 1)
    expected = rows * np.diff([0, *law.cdf(edges), 1])
    assert stats.chisquare(seen, expected).pvalue > 1e-4


@samplers
def test_outcomes_have_the_multinomials_covariance(sampler, dtype):
    chances, rows = np.array([0.3, 0, 0.05, 0.15, 0, 0, 0.499, 0.001]), 50_000
    found = counts(sampler, chances, 200, rows, dtype)
    assert not found[:, chances == 0].any()
    covariance = 200 * (np.diag(chances) - np.outer(chances, chances))
    spread = np.sqrt(covariance.diagonal())
    assert (abs(found.mean(0) - 200 * chances) <= 4.5 * spread / rows**0.5).all()
    assert (abs(np.cov(found.T) - covariance) <= 10 * np.outer(spread, spread) / rows**0.5).all()


@samplers
def test_certainty_rounding_and_nan(sampler, dtype):
    given = [[1, 0, 0, 0], [0, -1e-8, 0, 1], [1e-35, 0, 1, 0], [np.nan, 0, 0, 1]]
    found = sampler(torch.tensor([given], dtype=dtype), 1000, np.random.default_rng(0))[0]
    assert found[:3].tolist() == [[1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]
    assert found[3].isnan().all()
