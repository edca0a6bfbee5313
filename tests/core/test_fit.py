"""The frugal surrogate, stored fits, estimates and the cheaper gradients."""

import json

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from qspeech_core import (
    BackendError,
    BudgetError,
    Estimate,
    Fit,
    Noise,
    fit_surrogate,
    get_backend,
    get_template,
    run,
)
from qspeech_layers import LowQubitVQC, set_backend
from tests.circuits import random_arguments, value_and_gradients

NOISE = Noise(depolarizing_2q=0.05, readout=(0.05, 0.1))
CIRCUIT = get_template("low_qubit", 3).circuit


@pytest.fixture
def model():
    return nn.Sequential(*(LowQubitVQC(6, 6, n_qubits=3, n_circuits=2) for _ in range(2))).double()


@pytest.fixture
def x():
    return torch.randn(500, 6).double()


def fitted(model, x, backend):
    with set_backend(model, backend):
        return fit_surrogate(backend, lambda: model(x))


@torch.no_grad()
def outputs(model, x, **options):
    with set_backend(model, "native", **options):
        return model(x)


def test_one_job_fits_every_layer_and_its_file_stands_in_for_the_device(model, x, tmp_path):
    backend = get_backend("aer", noise=NOISE, surrogate=True)
    (file := tmp_path / "fit.json").write_text(fitted(model, x, backend).to_json())
    assert (backend.usage.jobs, backend.usage.evaluations) == (1, 4 * (3**3 + 4))
    assert_close(outputs(model, 3 * x, fit=file), outputs(model, 3 * x, noise=NOISE))
    assert Fit.load(file).conditions["backend"] == "aer"


def test_a_fit_serves_its_experiment_and_no_later_one(model, x):
    set_backend(model, backend := get_backend(shots=1000, surrogate=True))
    with backend.experiment() as first, torch.no_grad():
        fit = fit_surrogate(backend, lambda: model(x))
        assert_close(model(x), outputs(model, x, fit=fit))
    with backend.experiment() as second, torch.no_grad():
        model(x)
    assert first.usage.jobs == 1 and second.usage.jobs == 2


@pytest.mark.parametrize("mitigate", [None, "readout,zne"])
def test_chosen_points_beat_even_ones_and_the_stated_error_is_the_real_one(mitigate):
    x, w = 0.7 * torch.randn(40, 200, 3).double().atan(), torch.randn(40, 9).double()
    exact, errors = run(CIRCUIT, x, w, get_backend(noise=NOISE, mitigate=mitigate)), []
    for is_chosen in (False, True):
        backend = get_backend(noise=NOISE, mitigate=mitigate, shots=4000, seed=0, surrogate=True)
        with backend.experiment() as experiment:
            if is_chosen:
                fit_surrogate(backend, lambda b=backend: run(CIRCUIT, x, w, b))
            errors.append((run(CIRCUIT, x, w, backend) - exact).square().mean().sqrt().item())
        # With ZNE it is an upper bound.
        assert 0.9 < experiment.surrogate_standard_error / errors[-1] < (1.3 if mitigate else 1.1)
        assert experiment.usage.shots == 40 * 31 * 4000 * (3 if mitigate else 1)
    assert errors[1] < 0.6 * errors[0]


def test_a_fit_has_gradients_for_inputs_and_refuses_other_weights(model, x):
    fit = fitted(model, x, get_backend(noise=NOISE, surrogate=True))
    set_backend(model, "native", fit=fit)
    with pytest.raises(BackendError, match="cannot be trained"):
        model(x)
    model.requires_grad_(False)
    found = torch.autograd.grad(model(x.requires_grad_()).sum(), x)
    with set_backend(model, "native", noise=NOISE):
        assert_close(found, torch.autograd.grad(model(x).sum(), x))
    model[1].bank.vqc.weight[0, 0] += 0.01
    with pytest.raises(BackendError, match="other weights"):
        model(x)
    with pytest.raises(BackendError, match="does not go with shots="):
        get_backend(fit=fit, shots=10)


def test_equal_circuits_on_different_patches_keep_their_own_fits():
    circuit, placed = get_template("low_qubit", 2).circuit, {"qpu": "fake_manila", "pack": True}
    x, w = torch.ones(2, 3, 2).double(), torch.ones(2, 6).double()
    backend = get_backend(surrogate=True, **placed)
    fit = fit_surrogate(backend, lambda: run(circuit, x, w, backend))
    twin = run(circuit, x, w, get_backend(**placed))
    assert_close(run(circuit, x, w, get_backend(fit=fit)), twin)
    assert (twin[0] - twin[1]).abs().max() > 1e-3


@pytest.mark.parametrize("damage", [{"circuits": [{}]}, {"format": 9}, {"error": None}])
def test_a_damaged_fit_is_named(model, x, damage, tmp_path):
    whole = json.loads(fitted(model, x, get_backend(surrogate=True)).to_json())
    (file := tmp_path / "fit.json").write_text(json.dumps(whole | damage))
    with pytest.raises(BackendError, match=r"fit\.json is not a"):
        get_backend(fit=file)


@pytest.mark.parametrize("trains", [False, True])
def test_every_alternative_costs_what_its_estimate_says(trains):
    layer = LowQubitVQC(2, 2, n_qubits=2, n_circuits=2)

    def work():
        with torch.set_grad_enabled(trains):
            for _ in range(3):
                found = layer(torch.ones(2, 2))
                if trains:
                    found.sum().backward()

    common = {"qpu": "fake_manila", "shots": 16}
    set_backend(layer, first := get_backend("aer", **common))
    ways = Estimate(first, work).alternatives
    assert len(ways) == (12 if trains else 4) and not first.usage.shots
    for options, usage in ways:
        set_backend(layer, backend := get_backend("aer", **common | options))
        with backend.experiment():
            if options["surrogate"] and not trains:
                fit_surrogate(backend, work)
            work()
        assert vars(backend.usage) == pytest.approx(vars(usage)), options


def test_a_large_refusal_shows_the_cheaper_ways():
    backend = get_backend("ibm", qpu="fake_fez", budget="10min")
    x, w = torch.zeros(8, 500, 3), torch.zeros(8, 9)
    with pytest.raises(BudgetError, match=r"(?s)free plan.*pack, surrogate: .*about 90\.9 s"):
        Estimate(backend, lambda: run(CIRCUIT, x, w, backend)).require()


def test_twin_gradients_cost_no_shots():
    x, w = random_arguments(CIRCUIT, 3)
    device = get_backend("aer", noise=NOISE, shots=50, gradients="twin")
    values, *gradients = value_and_gradients(lambda x, w: run(CIRCUIT, x, w, device), x, w)
    twin = value_and_gradients(lambda x, w: run(CIRCUIT, x, w, get_backend(noise=NOISE)), x, w)
    assert_close(gradients, list(twin[1:]))
    assert_close(25 * values, (25 * values).round())
    assert device.usage.evaluations == 3


@pytest.mark.parametrize("name", ["native", "aer"])
def test_spsa_takes_two_evaluations_a_row_and_is_right_on_average(name):
    x, w, rows = *random_arguments(CIRCUIT, 1), 3000
    backend = get_backend(name, gradients="spsa")

    def gradients(backend):
        return torch.autograd.grad(run(CIRCUIT, x.expand(rows, 3), w, backend).mean(), (x, w))

    assert_close(gradients(backend), gradients("native"), atol=0.04, rtol=0)
    assert backend.usage.evaluations == 3 * rows
    assert max(g.abs().max() for g in gradients("native")) > 0.15
