"""Random circuits over every gate, with every kind of noise, on all four simulators."""

import math
from functools import partial

import pytest
import torch

from qspeech_core import (
    Circuit,
    Encoding,
    Gate,
    Input,
    Measurement,
    Noise,
    Variational,
    get_backend,
    run,
)
from tests.circuits import (
    NOISES,
    qiskit_truth,
    random_arguments,
    random_circuit,
    value_and_gradients,
)

SIMULATORS = ["native", "pennylane", "aer", "cirq"]


@pytest.mark.parametrize(("seed", "noise"), list(enumerate(NOISES * 2, start=100)))
def test_values_and_gradients_agree(seed, noise):
    circuit = random_circuit(seed)
    x, w = random_arguments(circuit, rows=1 + seed % 2, seed=seed)
    truth = qiskit_truth(circuit, noise, x, w)
    for name in SIMULATORS:
        backend = get_backend(name, noise=noise)
        found = value_and_gradients(partial(run, circuit, backend=backend), x, w)
        torch.testing.assert_close({name: found}, {name: truth}, atol=1e-7, rtol=0)


THETA = 0.9
Z, X = math.cos(THETA), math.sin(THETA)


@pytest.mark.parametrize("name", SIMULATORS)
@pytest.mark.parametrize(
    ("noise", "expected"),
    [
        (Noise(), [Z, X, 1]),
        (Noise(depolarizing_1q=0.2), [0.8 * Z, 0.8 * X, 1]),
        (Noise(depolarizing_2q=0.2), [Z, X, 1]),
        (Noise(amplitude_damping=0.36), [0.64 * Z + 0.36, 0.8 * X, 1]),
        (Noise(phase_damping=0.36), [Z, 0.8 * X, 1]),
        (Noise(readout=(0.1, 0.3)), [0.6 * Z + 0.2, 0.6 * X + 0.2, 0.8]),
        (Noise.thermal(50, 30, 10), [1 - (1 - Z) * math.exp(-1 / 5), X * math.exp(-1 / 3), 1]),
    ],
)
def test_one_rotation_beside_an_idle_qubit(name, noise, expected):
    circuit = Circuit(2, [Encoding([Gate("ry", [0], Input(0))])], Measurement(["Z0", "X0", "Z1"]))
    found = run(circuit, torch.tensor([THETA]), torch.empty(0), get_backend(name, noise=noise))
    torch.testing.assert_close(found, torch.tensor(expected))


@pytest.mark.parametrize("name", SIMULATORS)
@pytest.mark.parametrize("shots", [None, 20_000])
def test_a_depolarized_bell_pair(name, shots):
    gates = [Gate("h", [0]), Gate("cx", [0, 1])]
    circuit = Circuit(2, [Variational(gates)], Measurement(["Z0 Z1", "X0 X1", "Y0 Y1"]))
    backend = get_backend(name, noise=Noise(depolarizing_2q=0.2), shots=shots, seed=0)
    found = run(circuit, torch.empty(2, 0), torch.empty(0), backend)
    tolerance = 5 * 0.6 / math.sqrt(shots) if shots else 1e-6
    torch.testing.assert_close(found, torch.tensor([[0.8, 0.8, -0.8]] * 2), atol=tolerance, rtol=0)
    assert torch.equal(found[0], found[1]) == (shots is None)


@pytest.mark.parametrize("name", SIMULATORS)
@pytest.mark.parametrize("shots", [None, 10])
def test_nan_stays_nan(name, shots):
    circuit = random_circuit(0, n_gates=3)
    x, w = (t.detach() for t in random_arguments(circuit, rows=3))
    x[1, 0] = torch.nan
    y = run(circuit, x, w, get_backend(name, shots=shots))
    assert y[1].isnan().all()
    assert y[[0, 2]].isfinite().all()


@pytest.mark.parametrize(("name", "rows"), [("aer", 256), ("cirq", 16)])
@pytest.mark.parametrize("seed", range(3))
def test_many_rows_with_their_weights_fused_in(name, rows, seed):
    circuit, noise = random_circuit(seed), NOISES[-seed]
    x, w = (tensor.detach() for tensor in random_arguments(circuit, rows, groups=(2,)))
    found, expected = (run(circuit, x, w, get_backend(n, noise=noise)) for n in (name, "native"))
    torch.testing.assert_close(found, expected)
