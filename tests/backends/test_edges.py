"""Uncommon but valid uses of journals, surrogates and varied backends."""

import pytest
import torch

from qspeech_core import (
    BackendError,
    Calibration,
    Circuit,
    CircuitError,
    Expression,
    Gate,
    Input,
    Measurement,
    Noise,
    ReplayWarning,
    Weight,
    explain,
    fit_surrogate,
    get_backend,
    run,
)

TURNS = [Gate("ry", [0], Input(0)), Gate("ry", [0], Weight(0))]
CIRCUIT = Circuit.from_gates(1, TURNS)


def test_one_fit_holds_circuits_that_differ_only_in_their_classical_stages():
    doubled = Circuit.from_gates(1, TURNS, Measurement([{"Z0": 2}]))
    x, w = torch.randn(5, 1), torch.tensor([0.3])

    def both(backend):
        return torch.cat([run(CIRCUIT, x, w, backend), run(doubled, x, -w, backend)], 1)

    backend = get_backend("aer", surrogate=True)
    found = both(get_backend("native", fit=fit_surrogate(backend, lambda: both(backend))))
    torch.testing.assert_close(found, torch.cat([(x + w).cos(), 2 * (x - w).cos()], 1))


@torch.no_grad()
def test_a_surrogate_without_weights_takes_any_number_of_groups():
    circuit, backend = Circuit.from_gates(1, TURNS[:1]), get_backend("aer", surrogate=True)
    for groups in (3, 1):
        x = torch.randn(groups, 4, 1)
        torch.testing.assert_close(run(circuit, x, torch.empty(groups, 0), backend), x.cos())


@torch.no_grad()
def test_a_journal_knows_a_calibration_by_its_content(tmp_path):
    def sampled(error):
        gates = [{"name": "r", "error": error}, {"name": "cz"}]
        Calibration(name="mine", qubits=[{}] * 2, gates=gates).save(file := tmp_path / "a.json")
        backend = get_backend("aer", qpu=file, shots=100, journal=tmp_path / "journal")
        file.unlink()
        return run(CIRCUIT, torch.ones(20, 1), torch.zeros(1), backend)

    first = sampled(1e-3)
    with pytest.warns(ReplayWarning):
        assert torch.equal(sampled(1e-3), first)
    assert not torch.equal(sampled(2e-3), first)


def test_no_rows_need_no_job(tmp_path):
    options = {"noise": Noise(readout=0.05), "mitigate": "readout", "journal": tmp_path / "journal"}
    backend = get_backend("aer", shots=10, **options)
    assert run(CIRCUIT, torch.zeros(0, 1), torch.zeros(1), backend).shape == (0, 1)


def test_a_varied_backend_is_checked_as_a_new_one_is():
    backend = get_backend("native", noise=Noise(readout=0.1))
    assert backend.varied(mitigate="zne,readout").mitigate == ("readout", "zne")
    sampled = backend.varied(shots=100, surrogate=True)
    fit = fit_surrogate(sampled, lambda: run(CIRCUIT, torch.ones(3, 1), torch.ones(1), sampled))
    assert fit.conditions["shots"] == 100
    for wrong in ({"mitigate": "redout"}, {"gradients": "twn"}, {"seed": 1}):
        with pytest.raises(BackendError):
            backend.varied(**wrong)


def test_mitigation_explains_what_it_wraps():
    backend = get_backend("native", noise=Noise(readout=0.1), mitigate="readout,zne")
    assert "Estimated for" in explain(CIRCUIT, backend)


def test_an_angle_drops_no_part_of_its_expression():
    with pytest.raises(CircuitError, match="alpha="):
        torch.add(Input(0), Input(1), alpha=2)
    angle, x = Expression("sum", [Input(0), Input(1), 1.0]), torch.randn(4, 2)
    found = run(Circuit.from_gates(1, [Gate("ry", [0], angle)]), x, torch.empty(0))
    torch.testing.assert_close(found[:, 0], (x.sum(1) + 1).cos())
