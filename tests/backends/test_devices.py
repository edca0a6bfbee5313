"""Each device's twin against its vendor's own simulation of it."""

import cirq
import cirq_google
import pytest
import torch
from torch.testing import assert_close

from qspeech_core import Measurement, get_backend, get_device, get_template, lower, run
from tests.circuits import random_arguments

CIRCUIT = get_template("low_qubit").circuit


def standard_errors(sampled, exact, shots):
    return ((sampled - exact) / ((1 - exact**2) / shots).sqrt()).abs().max()


@pytest.mark.parametrize("qpu", ["fake_manila", "fake_fez"])
def test_the_twin_agrees_with_ibm(qpu):
    x, w = (t.detach() for t in random_arguments(CIRCUIT, 4))
    program = lower(CIRCUIT, get_device(qpu))
    assert list(program.measured.values()) != [0, 1, 2, 3]
    assert any(up != down for up, down in program.readout)
    sampled = run(CIRCUIT, x, w, get_backend("ibm", qpu=qpu, shots=100_000, seed=0))
    assert standard_errors(sampled, run(CIRCUIT, x, w, get_backend(qpu=qpu)), 100_000) < 4
    assert standard_errors(sampled, run(CIRCUIT, x, w), 100_000) > 8


def test_bases_of_one_job_are_sampled_independently():
    circuit = get_template("transfer", 2).circuit.measuring(Measurement(["Z1", "Y1"]))
    x, w = torch.zeros(200, 2), torch.zeros(6)
    found = run(circuit, x, w, get_backend("ibm", qpu="fake_manila", shots=20, seed=0))
    assert torch.corrcoef(found.T)[0, 1].abs() < 4 / 200**0.5


@pytest.mark.parametrize("qpu", ["rainbow", "weber", "willow_pink"])
def test_google_processors(qpu):
    x, w = (t.detach() for t in random_arguments(CIRCUIT, 1))
    twin = run(CIRCUIT, x, w, get_backend(qpu=qpu))
    assert_close(run(CIRCUIT, x, w, get_backend("cirq", qpu=qpu)), twin)
    assert 1e-4 < (twin - run(CIRCUIT, x, w)).abs().max() < 0.4

    class Validating(cirq.Sampler):
        def run_sweep(self, program, params, repetitions=1):
            for values in params:
                cirq_google.engine.create_device_from_processor_id(qpu).validate_circuit(
                    cirq.resolve_parameters(program, values)
                )
            return cirq.Simulator(seed=0).run_sweep(program, params, repetitions)

    routed = get_backend("cirq", qpu=qpu, sampler=Validating(), remote=False, shots=20_000)
    assert standard_errors(run(CIRCUIT, x, w, routed), run(CIRCUIT, x, w), 20_000) < 4
