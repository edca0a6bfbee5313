"""The surrogate, mitigation and the budget, which are written once for all backends."""

import pytest
import torch
from torch.testing import assert_close

from qspeech_core import BackendError, BudgetError, Noise, Usage, get_backend, get_template, run
from tests.circuits import NOISES, random_arguments, value_and_gradients

CIRCUIT = get_template("low_qubit", 3, 2).circuit


@pytest.mark.parametrize("template", ["low_qubit", "transfer"])
def test_the_surrogate_is_exact_from_a_fixed_number_of_evaluations(template):
    circuit = get_template(template, 3, 2).circuit
    x, w = (t.detach() for t in random_arguments(circuit, 500, groups=(2,)))
    backend = get_backend("aer", noise=NOISES[-1], surrogate=True)
    for _ in range(2):
        assert_close(run(circuit, x, w, backend), run(circuit, x, w, get_backend(noise=NOISES[-1])))
    assert backend.usage.evaluations == 2 * (3**3 + 4)
    assert backend.surrogate_error < 1e-9


def test_the_surrogate_has_gradients_and_reports_shot_error():
    x, w = random_arguments(CIRCUIT, 5)
    found = value_and_gradients(
        lambda x, w: run(CIRCUIT, x, w, get_backend("pennylane", surrogate=True)), x, w
    )
    assert_close(found, value_and_gradients(lambda x, w: run(CIRCUIT, x, w), x, w))
    sampled = get_backend(surrogate=True, shots=100, seed=0)
    run(CIRCUIT, x, w, sampled)
    assert 0.01 < sampled.surrogate_error < 0.6


def test_the_surrogate_is_refused_where_it_would_be_wrong():
    circuit = get_template("reuploading", 2, 2).circuit
    with pytest.raises(BackendError, match="exactly one uncontrolled rotation"):
        run(circuit, *random_arguments(circuit), get_backend(surrogate=True))


@pytest.mark.parametrize("name", ["native", "aer"])
def test_readout_correction_undoes_readout_error(name):
    x, w = (t.detach() for t in random_arguments(CIRCUIT, 5))
    backend = get_backend(name, noise=Noise(readout=(0.03, 0.12)), mitigate="readout")
    assert_close(run(CIRCUIT, x, w, backend), run(CIRCUIT, x, w))


@pytest.mark.parametrize(
    "options",
    [{"noise": Noise(depolarizing_2q=0.01, readout=0.02)}, {"qpu": "fake_manila"}],
    ids=str,
)
def test_both_mitigations_remove_most_of_the_error(options):
    x, w = (t.detach() for t in random_arguments(CIRCUIT, 50))
    raw, readout, both = (
        (run(CIRCUIT, x, w, get_backend(**options, mitigate=m)) - run(CIRCUIT, x, w)).abs().mean()
        for m in (None, "readout", "readout,zne")
    )
    assert both < readout / 3 < raw / 3


def test_a_dry_run_counts_what_the_call_then_uses():
    x, w = random_arguments(CIRCUIT, 3)
    backend = get_backend("aer", shots=10, mitigate="zne")
    with backend.dry_run() as planned:
        run(CIRCUIT, x, w, backend).sum().backward()
    assert backend.usage == Usage()
    run(CIRCUIT, x, w, backend).sum().backward()
    assert backend.usage == planned
    # Three noise scales, and two shifts for each of 3 inputs and 18 weights.
    assert planned.shots == 10 * planned.evaluations == 10 * 3 * 3 * (1 + 2 * 21)


def test_the_budget_spans_calls_and_refuses_a_call_whole():
    x, w = torch.zeros(4, 3), torch.zeros(18)
    backend = get_backend("aer", shots=10, budget=200, mitigate="zne")
    run(CIRCUIT, x, w, backend)
    with pytest.raises(BudgetError, match="80 of the budget's 200"):
        run(CIRCUIT, x, w, backend)
    assert backend.usage.shots == 120
