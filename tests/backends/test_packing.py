"""Circuits side by side on one chip."""

from itertools import combinations

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from qspeech_core import (
    BackendError,
    BudgetError,
    JobError,
    Measurement,
    get_backend,
    get_device,
    get_template,
    run,
)
from qspeech_core._lowering.patches import regions_for_packing
from qspeech_layers import VQC, set_backend
from tests.backends.test_devices import standard_errors
from tests.backends.test_experiments import measured_qubits
from tests.circuits import random_arguments, value_and_gradients

CIRCUIT, PAIR = (get_template("low_qubit", n).circuit for n in (4, 2))
# Two patches of Manila's line, in the order in which they are taken.
HALVES = {"qpu": "fake_manila", "layout": [0, 1, 4, 3]}


def arguments(circuit, groups, rows=2):
    return [t.detach() for t in random_arguments(circuit, rows, groups=(groups,))]


@pytest.mark.parametrize(("qpu", "least"), [("fake_fez", 16), ("willow_pink", 8)])
def test_patches_are_good_and_no_two_touch(qpu, least):
    device = get_device(qpu)
    patches, errors = [set(r.qubits) for r in regions_for_packing(device, 4)], device.couplings()
    assert len(patches) >= least
    for one, other in combinations(patches, 2):
        assert not one & other
        assert not any(one & set(pair) and other & set(pair) for pair in errors)
    assert max(error for pair, error in errors.items() for p in patches if p >= set(pair)) < 0.1


@pytest.mark.parametrize("mitigate", [None, "readout,zne"])
@pytest.mark.parametrize("measurement", [None, Measurement.probabilities([1, 0])], ids=str)
def test_each_group_meets_its_own_patch_in_values_and_gradients(mitigate, measurement):
    circuit = PAIR.measuring(measurement or Measurement(["Z0", "X1", "Z0 Z1"]))
    x, w = random_arguments(circuit, 2, groups=(3,))
    alone = [
        get_backend(qpu="fake_manila", layout=layout, mitigate=mitigate)
        for layout in ("0,1", "4,3")
    ]
    expected = value_and_gradients(
        lambda x, w: torch.stack([run(circuit, x[g], w[g], alone[g % 2]) for g in range(3)]), x, w
    )
    for name in ("native", "aer"):
        packed = get_backend(name, pack=True, mitigate=mitigate, **HALVES)
        assert_close(
            value_and_gradients(lambda x, w, b=packed: run(circuit, x, w, b), x, w), expected
        )


@pytest.mark.parametrize("pack", [False, True])
def test_the_device_agrees_with_its_twin(pack):
    x, w, shots = *arguments(CIRCUIT, 6), 50_000
    device = get_backend("ibm", qpu="fake_fez", pack=pack, shots=shots, seed=0)
    sampled = run(CIRCUIT, x, w, device)
    own, other = (run(CIRCUIT, x, w, get_backend(qpu="fake_fez", pack=p)) for p in (pack, not pack))
    assert standard_errors(sampled, own, shots) < 4
    assert (sampled - own).square().sum() < (sampled - other).square().sum()
    assert device.usage.shots == shots * (2 if pack else 12)


def test_a_models_circuits_keep_their_patches_however_the_backend_is_given():
    def model(**backend):
        torch.manual_seed(0)
        return nn.ModuleList(VQC(PAIR, **backend) for _ in range(2))

    built, switched, x = model(backend=get_backend(pack=True, **HALVES)), model(), torch.ones(5, 2)
    set_backend(switched, "native", pack=True, **HALVES)
    for layers in (built, switched):
        for layer, layout in zip(layers, ("0,1", "4,3"), strict=True):
            alone = get_backend(qpu="fake_manila", layout=layout)
            assert_close(layer(x), run(PAIR, x, layer.weight, alone))


def test_without_groups_the_rows_are_packed_and_a_nan_stays_in_its_own():
    backend, (x, w) = get_backend("aer", pack=True, shots=10, **HALVES), arguments(PAIR, 1, 6)
    x[0, 1, 0] = torch.nan
    assert run(PAIR, x[0], w[0], backend).isnan().all(1).tolist() == [False, True] + [False] * 4
    assert backend.usage.shots == 30
    assert run(PAIR, x[:, :0], w, backend).shape == (1, 0, 2)


def test_a_chip_with_no_room_is_refused():
    with pytest.raises(
        BackendError, match="two patches of 4 qubits, and fake_manila has room for 1"
    ):
        run(CIRCUIT, *arguments(CIRCUIT, 2), get_backend(qpu="fake_manila", pack=True))


def test_a_real_device_gets_one_wide_circuit_and_keeps_its_patches_when_resumed(service):
    def attempt(budget="5s"):
        options = {"shots": 1000, "budget": budget, "timeout": 0, "mitigate": "readout"}
        return run(PAIR, x, w, get_backend("ibm", qpu="ibm_somewhere", pack=True, **options))

    x, w = arguments(PAIR, 2)
    with pytest.raises(BudgetError, match=r"about 2.7 s of QPU time, but 2.6 s of the budget's"):
        attempt("2.6s")
    service.hold()
    with pytest.raises(JobError):
        attempt()
    service.hold(False)
    service.recalibrate()
    with pytest.warns(UserWarning, match="collected"):
        assert_close(attempt("2.7s"), run(PAIR, x, w), atol=0.3, rtol=0)
    assert list(map(measured_qubits, service.jobs())) == [{0, 1, 3, 4}]
