"""`QuantumKernel`, against PennyLane's states."""

import numpy as np
import pennylane as qp
import pytest
import torch
from qiskit.circuit.library import efficient_su2, real_amplitudes, zz_feature_map
from qiskit.quantum_info import Statevector
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC
from torch.testing import assert_close

from qspeech_core import (
    BudgetError,
    CircuitError,
    Measurement,
    Noise,
    get_backend,
    get_template,
    import_circuit,
    run,
)
from qspeech_layers import QuantumKernel, apply_control, set_backend

DEVICE = qp.device("default.qubit", wires=3)


@qp.qnode(DEVICE)
def iqp_state(x):
    qp.IQPEmbedding(x, range(3), n_repeats=2)
    return qp.state()


def rows(count, width=3):
    return torch.randn(count, width, dtype=torch.float64, requires_grad=True)


def with_slopes(gram, *leaves):
    slope = torch.linspace(-1, 2, gram.numel(), dtype=gram.dtype).view(gram.shape)
    return gram, *torch.autograd.grad(gram, leaves, slope)


@pytest.mark.parametrize("backend", ["native", "pennylane", "aer", "cirq"])
@pytest.mark.parametrize("symmetric", [False, True])
def test_the_fidelity_kernel_is_the_overlap_of_states(backend, symmetric):
    x = rows(3)
    y = x if symmetric else rows(2)
    kernel = QuantumKernel(3, template="iqp", depth=2, backend=backend)
    expected = (iqp_state(x) @ iqp_state(y).mH).abs().square()
    found = kernel(x, None if symmetric else y)
    assert_close(with_slopes(found, x, y), with_slopes(expected, x, y))


def test_the_projected_kernel_compares_each_qubits_state():
    x = rows(4)
    pure = iqp_state(x)
    states = torch.stack([qp.math.reduce_statevector(pure, [qubit]) for qubit in range(3)], 1)
    gaps = torch.view_as_real(states[:, None] - states).square().sum((2, 3, 4, 5))
    found = QuantumKernel(3, "projected", 0.7, template="iqp", depth=2)(x)
    assert_close(with_slopes(found, x), with_slopes((-0.7 * gaps).exp(), x))


@pytest.mark.parametrize("template", ["iqp", "amplitude", "reuploading"])
def test_a_device_computes_and_uncomputes(template):
    kernel = QuantumKernel(2, template=template, depth=2, dtype=torch.float64)
    x = rows(4, kernel.in_features)
    leaves = [x, *(p for p in kernel.parameters() if p.numel())]
    exact = with_slopes(kernel(x), *leaves)
    set_backend(kernel, "native", noise=Noise(depolarizing_2q=1e-12))
    assert_close(with_slopes(kernel(x), *leaves), exact)
    backend = get_backend("aer", shots=4096, seed=0)
    set_backend(kernel, backend)
    assert_close(kernel(x), exact[0], atol=5 * 0.5 / 64, rtol=0)
    assert backend.usage.evaluations == 4 * 5 // 2


def test_a_simulator_computes_each_state_once_and_a_budget_stops_the_whole_matrix():
    backend = get_backend("aer")
    QuantumKernel(3, backend=backend)(rows(5), rows(4))
    assert backend.usage.evaluations == 9
    backend = get_backend("aer", shots=10, budget=149)
    with pytest.raises(BudgetError):
        QuantumKernel(3, backend=backend)(rows(5))
    assert not backend.usage.shots


def test_it_is_scikit_learns_kernel():
    x, labels = make_moons(120, noise=0.1, random_state=0)
    kernel = QuantumKernel(2, template="iqp", depth=2)
    model = clone(SVC(kernel=kernel, C=10)).fit(x[:80], labels[:80])
    by_hand = SVC(kernel="precomputed", C=10).fit(kernel(x[:80]), labels[:80])
    found = model.decision_function(x[80:])
    np.testing.assert_allclose(found, by_hand.decision_function(kernel(x[80:], x[:80])))
    assert model.score(x[80:], labels[80:]) > 0.85
    ridge = KernelRidge(kernel=kernel).fit(x[:9], labels[:9])
    by_hand = KernelRidge(kernel="precomputed").fit(kernel(x[:9]), labels[:9])
    np.testing.assert_allclose(ridge.predict(x[9:12]), by_hand.predict(kernel(x[9:12], x[:9])))


def test_slices_multiply_and_the_control_is_gaussian():
    x = rows(4, 6)
    one, both = QuantumKernel(3), QuantumKernel(3, n_circuits=2)
    assert_close(both(x), one(x[:, :3]) * one(x[:, 3:]))
    gaussian = (-torch.cdist(x, x).square() / 2).exp()
    assert_close(QuantumKernel(6, control="identity")(x), gaussian)
    assert_close(apply_control(both, "classical")(x), gaussian)


def test_an_imported_circuit_trains_as_a_kernel():
    @qp.qnode(DEVICE)
    def embedding(inputs, w):
        qp.QAOAEmbedding(inputs, w, range(3))
        return qp.probs()

    circuit = import_circuit(embedding, n_inputs=3, weight_shapes={"w": (2, 6)})
    kernel, x = QuantumKernel(template=circuit, dtype=torch.float64), rows(4)
    (weights,) = kernel.parameters()

    @qp.qnode(DEVICE)
    def state(inputs):
        qp.QAOAEmbedding(inputs, weights.view(2, 6), range(3))
        return qp.state()

    expected = (state(x) @ state(x).mH).abs().square()
    assert_close(with_slopes(kernel(x), weights), with_slopes(expected, weights))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: QuantumKernel(kind="rbf"), "fidelity"),
        (lambda: QuantumKernel(gamma=2), "no gamma"),
        (lambda: QuantumKernel(projection="interpolate"), "no projection"),
        (lambda: QuantumKernel(3)(torch.zeros(2, 4)), r"shape \(rows, 3\)"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(CircuitError, match=cause):
        call()


@pytest.mark.parametrize("ansatz", [real_amplitudes, efficient_su2])
def test_the_templates_are_qiskits(ansatz):
    template = get_template(f"zz_feature_map+{ansatz.__name__}", 3, 2)
    layers = ansatz(3, reps=2, entanglement="linear")
    x, w = np.random.rand(3), np.random.rand(layers.num_parameters)
    whole = zz_feature_map(3, reps=1).assign_parameters(x).compose(layers.assign_parameters(w))
    # Qiskit numbers a layer's weights gate by gate, and we qubit by qubit.
    ours = torch.tensor(w).view(3, -1, 3).mT.flatten()
    circuit = template.circuit.measuring(Measurement.probabilities([2, 1, 0]))
    found = run(circuit, template(torch.tensor(x)), ours)
    np.testing.assert_allclose(found, Statevector(whole).probabilities(), atol=1e-12)


def test_a_line_ansatz_needs_no_routing():
    circuit = get_template("efficient_su2", 5, 2).circuit
    gates, _ = get_backend(qpu="fake_fez").device.route(circuit)
    assert sum(len(gate.qubits) == 2 for gate in gates) == 8


def test_the_linear_control_takes_arrays():
    kernel, x = QuantumKernel(3, control="linear"), torch.rand(5, 3)
    np.testing.assert_allclose(kernel(x.double().numpy()), kernel(x).detach(), atol=1e-6)
