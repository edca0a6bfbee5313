"""Each device's twin against its vendor's own simulation of it."""

import cirq
import cirq_google
import numpy as np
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


def moment_by_moment(circuit):
    """Our twin has no idling, so Cirq's model meets each gate alone."""
    return [cirq.Circuit(operation) for operation in circuit.all_operations()]


@pytest.mark.parametrize("qpu", ["rainbow", "weber", "willow_pink"])
def test_googles_twin_agrees_with_cirqs_own_noise_model(qpu):
    """Cirq adds its noise to the circuit that a sampler gets, and simulates that by itself."""
    x, w = (t.detach() for t in random_arguments(CIRCUIT, 1))
    properties = cirq_google.engine.load_device_noise_properties(qpu)
    model, sent = cirq_google.NoiseModelFromGoogleNoiseProperties(properties), []

    class Recording(cirq.Sampler):
        def run_sweep(self, program, params, repetitions=1):
            sent.extend(cirq.resolve_parameters(program, values) for values in params)
            return cirq.Simulator().run_sweep(program, params, repetitions)

    run(CIRCUIT, x, w, get_backend("cirq", qpu=qpu, sampler=Recording(), remote=False, shots=1))
    (circuit,) = sent
    (read,) = (op.qubits for op in circuit.all_operations() if cirq.is_measurement(op))
    noisy = (
        op for alone in moment_by_moment(circuit) for op in alone.with_noise(model).all_operations()
    )
    state = cirq.DensityMatrixSimulator(dtype=np.complex128).simulate(
        cirq.Circuit(op for op in noisy if not cirq.is_measurement(op))
    )
    expected = [
        cirq.Z(qubit)
        .expectation_from_density_matrix(state.final_density_matrix, state.qubit_map)
        .real
        for qubit in read
    ]
    assert run(CIRCUIT, x, w, get_backend(qpu=qpu))[0].tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("qpu", ["fake_torino", "fake_kingston"])
@pytest.mark.parametrize("n_qubits", [1, 2])
def test_small_circuits_land_on_good_qubits(qpu, n_qubits):
    program = lower(get_template("low_qubit", n_qubits).circuit, get_device(qpu))
    assert max(map(max, program.readout)) < 0.02
    assert 0 not in program.physical


@pytest.mark.parametrize("qpu", ["fake_fez", "fake_brisbane"])
def test_a_ring_is_routed_within_its_own_number_of_qubits(qpu):
    circuit = get_template("low_qubit", 8, 2).circuit
    assert lower(circuit, get_device(qpu)).n_qubits == 8
    x, w = (t.detach() for t in random_arguments(circuit, 1))
    sampled = run(circuit, x, w, get_backend("ibm", qpu=qpu, shots=20_000, seed=0))
    assert standard_errors(sampled, run(circuit, x, w, get_backend(qpu=qpu)), 20_000) < 4
