"""Every gate, expression, sum and amplitude on every backend, against PennyLane's own."""

from functools import cache, partial

import numpy as np
import pennylane as qp
import pytest
import torch
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Operator, random_unitary
from torch.testing import assert_close

from qspeech.storage.qasm import to_qasm
from qspeech_core import (
    GATES,
    Amplitudes,
    BackendError,
    Circuit,
    Gate,
    Input,
    MatrixGate,
    Measurement,
    Noise,
    Weight,
    decompose,
    get_backend,
    get_template,
    import_circuit,
    run,
)
from tests.circuits import random_arguments, value_and_gradients

BACKENDS = ["native", "pennylane", "aer", "cirq"]
NOISE = Noise(depolarizing_1q=0.02, depolarizing_2q=0.06, readout=0.04)
ANGLES = [0.7, -0.4, 1.9, 2.3]
OBSERVABLES = [{"X0 Y2": 0.5, "Z1": -2, "I": 1}, "Y3"]


def matrix_elsewhere(name):
    angles = ANGLES[: GATES[name].n_angles]
    if standard := get_standard_gate_name_mapping().get(name):
        return Operator(standard.base_class(*angles)).reverse_qargs().data
    if name == "fsim":
        import cirq

        return cirq.unitary(cirq.FSimGate(*angles))
    kind = {"xy": "IsingXY", "sqrt_iswap": "SISWAP", "crot": "CRot"}.get(name)
    kind = kind or name.title().replace("_", "")
    return getattr(qp, kind)(*angles, wires=range(GATES[name].n_qubits)).matrix()


@pytest.mark.parametrize("name", GATES)
def test_each_gate_and_its_decomposition_are_the_sdks(name):
    wires, expected = range(GATES[name].n_qubits), matrix_elsewhere(name)
    gate = Gate(name, wires, ANGLES[: GATES[name].n_angles])
    np.testing.assert_allclose(gate.matrix, expected, atol=1e-12)
    assert_is_made_of(decompose(gate), expected)


@pytest.mark.parametrize("n_qubits", [1, 2, 3, 4])
def test_any_matrix_is_decomposed(n_qubits):
    matrix = random_unitary(2**n_qubits, n_qubits).data
    assert_is_made_of(decompose(MatrixGate(range(n_qubits), matrix)), matrix)


def assert_is_made_of(parts, matrix):
    wires = range(len(matrix).bit_length() - 1)
    operations = [qp.I(0), *(qp.QubitUnitary(part.matrix, part.qubits) for part in parts)]
    product = qp.matrix(qp.tape.QuantumScript(operations), wire_order=wires)
    assert abs(np.vdot(product, matrix)) == pytest.approx(len(matrix))


def own_circuit(seed, wide=True):
    """A quarter of the gates that are not basic. Each four seeds in a row cover them all."""
    rng, x, w = np.random.default_rng(seed), [*map(Input, range(4))], [*map(Weight, range(2))]
    angles = [x[0], w[0], x[1] * x[2], np.tanh(x[3] * w[1]), w[0] ** 2 - w[1], 0.4]
    gates = [Gate("u", [qubit], [x[qubit], 0.3, w[qubit % 2]]) for qubit in range(4)]
    if seed % 2 and wide:
        gates[:2] = [Amplitudes([1, 0], [x[0], x[1] * w[0], 0.3, x[2]])]
    for name in [*list(GATES)[22:][seed % 4 :: 4], "rxzy", "rzx"]:
        spec = Gate(name, range(len(name) - 1), 0).spec if name not in GATES else GATES[name]
        chosen = [angles[place] for place in rng.integers(len(angles), size=spec.n_angles)]
        gates += [Gate(name, rng.permutation(4)[: spec.n_qubits], chosen)]
    gates += [MatrixGate([3, 1], random_unitary(4, seed).data)]
    measurement = Measurement(OBSERVABLES) if seed < 2 else Measurement.probabilities([3, 0])
    kept = [gate for gate in gates if wide or len(gate.qubits) <= 2]
    return Circuit.from_gates(4, kept, measurement)


def by_matrices(circuit, noise, x, w):
    """Each gate as its matrix, and after it the noise, on PennyLane's mixed-state simulator."""
    fixed = circuit.substitute(lambda p: p.at(x if isinstance(p, Input) else w))
    operations = []
    for gate in fixed.gates:
        if isinstance(gate, Amplitudes):
            operations.append(qp.StatePrep(np.array(gate.angles), gate.qubits, normalize=True))
            continue
        operations.append(qp.QubitUnitary(gate.matrix, gate.qubits))
        if noise:
            operations.append(qp.QubitChannel(list(noise.kraus(len(gate.qubits))), gate.qubits))
    tape = qp.tape.QuantumScript(operations, [qp.density_matrix(range(4))])
    (state,) = qp.execute([tape], qp.device("default.mixed" if noise else "default.qubit"))
    kept = 1 - 2 * noise.readout[0]
    if circuit.measurement.strings is None:
        flips = (1 + kept * np.array([[1, -1], [-1, 1]])) / 2
        return (flips @ state.diagonal().real.reshape(2, 4, 2).sum(1).T @ flips).ravel()
    xy, z, y = (
        kept ** len(o.wires) * np.trace(state @ qp.matrix(o, wire_order=range(4))).real
        for o in (qp.X(0) @ qp.Y(2), qp.Z(1), qp.Y(3))
    )
    return np.array([0.5 * xy - 2 * z + 1, y])


@cache
def case(seed, noise):
    circuit = own_circuit(seed, wide=not noise)
    x, w = random_arguments(circuit, 1, seed)
    point = np.concatenate([x.detach()[0], w.detach()])

    def values(point):
        return by_matrices(circuit, noise, point[:4], point[4:])

    slope, steps = np.linspace(-1, 2, circuit.n_outputs), 1e-5 * np.eye(6)
    slopes = torch.tensor([slope @ (values(point + s) - values(point - s)) / 2e-5 for s in steps])
    return circuit, x, w, (torch.tensor(values(point))[None], slopes[None, :4], slopes[4:])


@pytest.mark.parametrize("noise", [Noise(), NOISE], ids=["clean", "noisy"])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", BACKENDS)
def test_values_and_gradients(name, seed, noise):
    circuit, x, w, truth = case(seed, noise)
    circuit = Circuit.from_json(circuit.to_json())
    found = value_and_gradients(partial(run, circuit, backend=get_backend(name, noise=noise)), x, w)
    assert_close(found, truth, atol=1e-6, rtol=0)


@pytest.mark.parametrize("seed", range(4))
def test_plain_torch_and_qasm_give_the_same(seed):
    circuit, x, w, truth = case(seed, Noise())
    found, pull_back = torch.func.vjp(partial(run, circuit), x, w)
    slope = torch.linspace(-1, 2, circuit.n_outputs, dtype=torch.float64)[None]
    assert_close((found, *pull_back(slope)), truth, atol=1e-6, rtol=0)
    if not seed % 2:
        again = import_circuit(to_qasm(circuit, w.tolist()))
        assert_close(run(again.measuring(circuit.measurement), x, w[:0]), truth[0])


@pytest.mark.parametrize("seed", [1, 3])
@pytest.mark.parametrize("name", BACKENDS)
def test_shots_and_wide_gates_under_noise(name, seed):
    circuit, x, w, _ = case(seed, Noise())
    with torch.no_grad():
        for noise in (Noise(), NOISE):
            exact = run(circuit, x, w, get_backend(noise=noise))
            assert_close(run(circuit, x, w, get_backend(name, noise=noise)), exact)
            sampled = run(circuit, x, w, get_backend(name, noise=noise, shots=10_000, seed=0))
            # Five standard deviations of the output that has the largest weights.
            assert 0 < (sampled - exact).abs().max() < 5 * 2.5 / 100


def test_a_wide_gate_meets_the_noise_of_its_parts():
    whole = Gate("ccx", [0, 1, 2])
    start, nothing = [Gate("h", [0]), Gate("x", [1])], torch.zeros(0)
    parts = decompose(whole, lambda gate: len(gate.qubits) <= 2)
    found, expected = (
        run(Circuit.from_gates(3, start + gates), nothing, nothing, get_backend(noise=NOISE))
        for gates in ([whole], parts)
    )
    assert sum(gate.name == "cx" for gate in parts) == 6
    assert_close(found, expected)


@pytest.mark.parametrize("qpu", ["fake_manila", "rainbow"])
def test_a_device_and_its_twin_agree(qpu):
    gates = [Amplitudes([0, 1], map(Input, range(4))), Gate("iswap", [1, 2])]
    gates += [Gate("rot", [2], [Weight(0), Input(0) * Weight(1), 0.3]), Gate("cp", [2, 0], 1.1)]
    circuit = Circuit.from_gates(3, gates, Measurement([{"Z0 X2": 2, "Z1": 1}]))
    x, w = (tensor.detach() for tensor in random_arguments(circuit))
    twin = run(circuit, x, w, get_backend(qpu=qpu))
    assert_close(run(circuit, x, w, get_backend("aer", qpu=qpu)), twin)
    assert 1e-4 < (twin - run(circuit, x, w)).abs().max() < 1


@pytest.mark.parametrize("name", BACKENDS)
def test_only_an_exact_simulator_gives_the_state(name):
    circuit, x, w, _ = case(1, Noise())
    state = run(circuit.measuring(Measurement.state()), x, w, name)
    probabilities = run(circuit.measuring(Measurement.probabilities()), x, w)
    assert_close(state.unflatten(-1, (-1, 2)).square().sum(-1), probabilities)
    with pytest.raises(BackendError, match="only an exact simulator"):
        run(circuit.measuring(Measurement.state()), x, w, get_backend(name, shots=10))


def test_aer_loads_many_amplitudes():
    circuit = get_template("amplitude", 8).circuit
    x, w = (tensor.detach() for tensor in random_arguments(circuit))
    assert get_backend("aer").loads_amplitudes(8)
    assert_close(run(circuit, x, w, "aer"), run(circuit, x, w, "pennylane"))
