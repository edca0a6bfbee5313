"""`adopt`, against the models that it is given."""

import copy
import pickle

import pennylane as qp
import pytest
import torch
from qiskit.circuit.library import real_amplitudes, z_feature_map
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit_machine_learning.connectors import TorchConnector
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN
from torch import nn
from torch.testing import assert_close

from benchmarks.sdk_models import MODELS
from qspeech_core import CircuitError, Noise
from qspeech_layers import adopt, apply_control, set_backend


def results(module, x):
    x = x.clone().requires_grad_()
    y = module(x)
    slope = torch.linspace(-1, 2, y.numel(), dtype=y.dtype).view(y.shape)
    leaves = [x, *module.parameters()]
    return y, *torch.autograd.grad(y, leaves, slope, allow_unused=True)


def assert_same(adopted, original, x):
    assert_close(results(adopted, x), results(original, x), atol=1e-5, rtol=0)


def layer(function, wires=2, **shapes):
    qnode = qp.QNode(function, qp.device("default.qubit", wires=wires))
    return qp.qnn.TorchLayer(qnode, shapes or {"w": (2,)})


def measuring(measure):
    def circuit(inputs, w):
        qp.AngleEmbedding(inputs, [0, 1])
        qp.BasicEntanglerLayers(w[None], [0, 1], qp.RY)
        return measure()

    return layer(circuit)


def hybrid():
    quantum = measuring(lambda: [qp.expval(qp.Z(0)), qp.expval(qp.X(1))])
    return nn.Sequential(nn.Linear(5, 2), nn.BatchNorm1d(2), quantum, nn.Linear(2, 3))


def connector(kind=EstimatorQNN, **options):
    features, ansatz = z_feature_map(2), real_amplitudes(2, reps=1)
    roles = {"input_params": features.parameters, "weight_params": ansatz.parameters}
    return TorchConnector(kind(circuit=features.compose(ansatz), **roles, **options))


@pytest.mark.parametrize("name", MODELS)
def test_the_libraries_templates_keep_their_values_and_gradients(name):
    original = MODELS[name].build().double()
    x = torch.randn(3, MODELS[name].n_inputs, dtype=torch.float64)
    adopted = adopt(original, x)
    assert_same(adopted, original, x)
    assert_close(adopted.state_dict(), original.state_dict())


@pytest.mark.parametrize("shape", [(2,), (1, 2), (4, 2), (2, 3, 2)], ids=str)
@pytest.mark.parametrize(
    "measure",
    [
        lambda: qp.expval(qp.Z(0)),
        lambda: [qp.expval(qp.Z(0))],
        lambda: [qp.expval(qp.Z(0)), qp.expval(qp.Y(1))],
        lambda: (qp.expval(qp.Z(0)), qp.expval(qp.Y(1))),
        lambda: qp.probs([1]),
        lambda: [qp.probs([1]), qp.probs([0])],
        lambda: (qp.probs([1]), qp.probs([0])),
        lambda: [qp.expval(qp.Z(0)), qp.probs([0, 1])],
    ],
)
def test_a_torch_layers_shapes_stay(measure, shape):
    original, x = measuring(measure), torch.randn(shape)
    assert_same(adopt(original, x), original, x)


def test_state_loads_both_ways_and_the_original_is_untouched():
    original, x = hybrid(), torch.randn(6, 5)
    before = copy.deepcopy(original.state_dict())
    adopted = adopt(original, x)
    assert_close([original.state_dict(), adopted.state_dict()], [before, before])
    assert [n for n, _ in adopted.named_parameters()] == [n for n, _ in original.named_parameters()]
    optimiser = torch.optim.SGD(adopted.parameters(), 0.5)
    adopted(x).square().sum().backward()
    optimiser.step()
    assert_close(original.state_dict(), before)
    original.load_state_dict(adopted.state_dict())
    assert_same(adopted, original, x)
    adopted.load_state_dict(before)
    assert_close(pickle.loads(pickle.dumps(adopted)).state_dict(), before)


def test_several_weights_and_a_layer_used_twice():
    def circuit(inputs, a, b, c):
        qp.RX(inputs[..., 0] * c + a[1, 0], 0)
        qp.Rot(*b, 1)
        qp.CRY(torch.sin(inputs[..., 1]) - a[0].sum(), [0, 1])
        return [qp.expval(qp.Z(0)), qp.expval(qp.Z(1))]

    shared = layer(circuit, c=1, a=(2, 2), b=3)
    original, x = nn.Sequential(shared, nn.Tanh(), shared), torch.randn(4, 2)
    adopted = adopt(original, x)
    assert adopted[0] is adopted[2]
    assert_same(adopted, original, x)


def test_a_layer_written_for_one_row_takes_a_batch_afterwards():
    def circuit(inputs, w):
        for wire in range(2):
            qp.RY(inputs[wire] * w[wire], wire)
        return [qp.expval(qp.Z(0) @ qp.Z(1))]

    original, x = layer(circuit), torch.randn(5, 2)
    assert_close(adopt(original, x[0])(x), torch.stack([original(row) for row in x]))


@pytest.mark.parametrize("backend", ["pennylane", "aer", "cirq"])
def test_an_adopted_model_runs_on_every_backend(backend):
    original, x = hybrid().eval(), torch.randn(2, 5)
    adopted = adopt(original, x)
    set_backend(adopted, backend)
    assert_same(adopted, original, x)
    noise = Noise(depolarizing_2q=0.2, readout=0.1)
    set_backend(adopted, backend, noise=noise)
    noisy = adopted(x)
    set_backend(adopted, "native", noise=noise)
    assert_close(noisy, adopted(x))
    assert not torch.allclose(noisy, original(x), atol=1e-3)


@pytest.mark.parametrize("control", ["identity", "linear", "unentangled", "classical"])
def test_an_adopted_model_has_every_control(control):
    x = torch.randn(4, 5)
    adopted = adopt(hybrid(), x)
    quantum = adopted(x)
    controlled = apply_control(adopted, control)(x)
    assert controlled.shape == quantum.shape
    assert not torch.allclose(controlled, quantum)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"input_gradients": True},
        {"estimator": StatevectorEstimator(), "default_precision": 0.0},
        {"kind": SamplerQNN, "interpret": lambda n: (n % 2, n // 3), "output_shape": (2, 2)},
    ],
)
def test_a_connector_needs_no_example(options):
    original = connector(**options)
    adopted, x = adopt(original), torch.randn(3, 2)
    assert_same(adopted, original, x)
    assert_close(adopted(x[0]), original(x[0]))


class Doubled(qp.qnn.TorchLayer):
    def forward(self, inputs):
        return 2 * super().forward(inputs)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nn.Linear(2, 2), "no TorchLayer and no TorchConnector"),
        (lambda: connector(estimator=StatevectorEstimator()), "default_precision"),
        (lambda: connector(SamplerQNN, sampler=StatevectorSampler()), "shots of its own"),
        (lambda: Doubled(hybrid()[2].qnode, {"w": 2}), "not those of its circuit"),
        (lambda: nn.Sequential(measuring(lambda: qp.var(qp.Z(0)))), r"adopt 0: .*var\(Z"),
    ],
)
def test_what_would_change_is_refused(make, cause):
    with pytest.raises(CircuitError, match=cause):
        adopt(make(), torch.randn(3, 2))


def test_a_torch_layer_asks_for_its_example():
    with pytest.raises(CircuitError, match="example input"):
        adopt(hybrid())
