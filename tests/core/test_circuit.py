import math
import pickle

import pytest
import torch
from torch.testing import assert_close

import qspeech_core
from qspeech_core import (
    GATES,
    BackendError,
    Circuit,
    CircuitError,
    Encoding,
    Gate,
    Input,
    Measurement,
    Noise,
    Variational,
    Weight,
    get_backend,
    inverse,
    run,
)
from tests.circuits import random_circuit

ROTATION = Circuit(
    1,
    [Encoding([Gate("ry", [0], 0.5 * Input(0) + 0.1)]), Variational([Gate("ry", [0], Weight(0))])],
)


@pytest.mark.parametrize("seed", range(6))
def test_circuits_are_values(seed):
    circuit = random_circuit(seed)
    copies = [
        Circuit.from_json(circuit.to_json()),
        eval(repr(circuit), vars(qspeech_core)),
        pickle.loads(pickle.dumps(circuit)),
    ]
    assert {circuit, *copies} == {circuit}
    assert len(circuit.draw().splitlines()) == circuit.n_qubits


@pytest.mark.parametrize("name", GATES)
def test_inverses(name):
    gate = Gate(name, range(GATES[name].n_qubits), [0.7, -0.4, 1.9, 2.3][: GATES[name].n_angles])
    product = torch.from_numpy(inverse(gate).matrix @ gate.matrix)
    assert_close(product, torch.eye(len(product), dtype=product.dtype))


def test_shapes_and_groups():
    x, w = torch.randn(3, 2, 5, 1), torch.randn(3, 1)
    assert_close(run(ROTATION, x, w), (0.5 * x + 0.1 + w[:, None, None]).cos())
    assert_close(run(ROTATION, x, w[0]), (0.5 * x + 0.1 + w[0]).cos())
    assert run(ROTATION, x[0, 0, 0], w[0]).shape == (1,)


def test_thermal_noise_decays_as_t1_and_t2_say():
    backend, nothing = get_backend(noise=Noise.thermal(50, 30, 10)), torch.zeros(0)
    excited = Circuit(1, [Variational([Gate("x", [0])])])
    coherent = Circuit(1, [Variational([Gate("h", [0])])], Measurement(["X0"]))
    assert run(excited, nothing, nothing, backend).item() == pytest.approx(
        1 - 2 * math.exp(-10 / 50)
    )
    assert run(coherent, nothing, nothing, backend).item() == pytest.approx(math.exp(-10 / 30))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Gate("cnot", [0, 1]), "unknown gate 'cnot'.*cx"),
        (lambda: Gate("cx", [0, 0]), "2 distinct"),
        (lambda: Gate("rx", [0]), "needs an angle"),
        (lambda: Encoding([Gate("rx", [0], Weight(0))]), "weights in Variational"),
        (lambda: Circuit(1, [Variational([Gate("x", [1])])]), "outside a circuit of 1"),
        (lambda: Measurement(["Z0 Z0"]), "twice"),
        (lambda: Noise(readout=1.5), "probability"),
        (lambda: Noise.parse("depolarising_2q=0.1"), "depolarizing_2q"),
        (lambda: run(ROTATION, torch.zeros(3, 2), torch.zeros(1)), r"\(\.\.\., 1\), got \(3, 2\)"),
        (lambda: get_backend("quill"), "known ones are aer, cirq, ibm, native, pennylane, qiskit"),
        (lambda: get_backend(shot=3), "unknown option 'shot'"),
        (lambda: get_backend(shots=10**9), "shots"),
        (
            lambda: get_backend("ibm", qpu="fake_manila", noise=Noise(readout=0.1)),
            "cannot honour noise",
        ),
        (lambda: get_backend(qpu="fake_nowhere"), "fake_manila"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises((CircuitError, BackendError), match=message):
        build()
