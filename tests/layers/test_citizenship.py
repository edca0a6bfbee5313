"""What any torch module is expected to do, checked on every layer."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from torch.func import functional_call, grad, vmap
from torch.testing import assert_close

from qspeech_core import Noise, PlainCircuit, get_backend
from qspeech_layers import VQC, set_backend
from tests.circuits import qiskit_values, random_arguments
from tests.layers.zoo import LAYERS, make

pytestmark = pytest.mark.parametrize("name", LAYERS)
BACKENDS = ["native", "pennylane", "aer", "cirq"]


def gradients(module, x):
    x = x.clone().requires_grad_()
    y = module(x)
    slope = torch.linspace(1, 2, y.numel(), dtype=y.dtype, device=y.device).view(y.shape)
    return y, *torch.autograd.grad(y, [x, *module.parameters()], slope)


def active_by_qiskit(circuit):
    """Whether each weight moves any output, by Qiskit's simulation."""
    x, w = (tensor.detach().numpy() for tensor in random_arguments(circuit, 1))
    plain = PlainCircuit(circuit)
    circuit, x = plain.circuit, plain.inputs(torch.tensor(x), torch.tensor(w)).numpy()
    moves = (qiskit_values(circuit, Noise(), x[0], w + step) for step in np.eye(len(w)))
    start = qiskit_values(circuit, Noise(), x[0], w)
    return [bool(np.abs(moved - start).max() > 1e-9) for moved in moves]


def test_every_weight_is_stored_and_the_active_ones_learn(name):
    module, x = make(name, 7, torch.float64)
    (module(x) * torch.randn_like(module(x))).sum().backward()
    circuits = {f"{n}.weight": m for n, m in module.named_modules() if isinstance(m, VQC)}
    assert circuits.keys() <= module.state_dict().keys()
    assert all(parameter.grad.any() for parameter in module.parameters())
    for vqc in circuits.values():
        learns = (vqc.weight.grad.abs() > 1e-15).reshape(vqc.n_circuits, -1)
        assert learns.tolist() == [active_by_qiskit(vqc.circuit)] * vqc.n_circuits


@pytest.mark.parametrize("backend", BACKENDS)
def test_gradients_reach_upstream_and_copies_work_on_every_backend(name, backend):
    # Cirq takes milliseconds for each of the shifted circuits, so they are as few as can be.
    sized = {} if name in ("VQC", "plain QConv1d") else {"n_qubits": 2}
    module, x = make(name, 1, torch.float64, **sized)
    module.requires_grad_(False)
    expected = torch.autograd.functional.vjp(lambda x: module(x).sum(), x)
    set_backend(module, backend)
    assert_close(
        torch.autograd.functional.vjp(lambda x: module(x).sum(), x), expected, atol=1e-6, rtol=0
    )
    saved = io.BytesIO()
    torch.save(module, saved)
    saved.seek(0)
    for twin in (
        copy.deepcopy(module),
        pickle.loads(pickle.dumps(module)),
        torch.load(saved, weights_only=False),
    ):
        assert {m.backend.name for m in twin.modules() if isinstance(m, VQC)} == {backend}
        assert_close(twin(x).sum(), expected[0], atol=1e-6, rtol=0)
    set_backend(module, backend, shots=64, seed=0)
    slope = torch.autograd.functional.vjp(lambda x: module(x).sum(), x)[1]
    assert slope.isfinite().all() and slope.any()


@pytest.mark.parametrize("rows", [1, 4, 7])
def test_batched_equals_looped(name, rows):
    module, x = make(name, rows)
    assert_close(module(x), torch.stack([module(row) for row in x]))


def test_leading_axes_empty_batches_and_strides(name):
    module, x = make(name, 6)
    y = module(x)
    assert module(x[:0]).shape == (0, *y.shape[1:])
    module(x[:0].requires_grad_()).sum().backward()
    strided = x.transpose(0, -1).contiguous().transpose(0, -1)
    assert not strided.is_contiguous()
    assert_close(module(strided), y)
    # The other layers' twins take one batch axis at most.
    if x.ndim == 2 or name == "QSelfAttention":
        assert_close(module(x.unflatten(0, (2, 3))), y.unflatten(0, (2, 3)))


def test_output_follows_dtype_and_device(name):
    for dtype in (torch.float64, torch.bfloat16, torch.float32):
        module, x = make(name, dtype=dtype)
        assert module(x).dtype == dtype
    # The meta device takes the same path as a GPU, and fails on any copy to the host.
    module, x = module.to("meta"), x.to("meta")
    assert all(tensor.is_meta for tensor in gradients(module, x))


def test_first_and_second_derivatives_match_finite_differences(name):
    module, x = make(name, 2, torch.float64)
    names, values = zip(*module.named_parameters(), strict=True)

    def function(x, *values):
        return functional_call(module, dict(zip(names, values, strict=True)), x)

    arguments = (x.requires_grad_(), *values)
    assert torch.autograd.gradcheck(function, arguments, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, arguments, fast_mode=True)


def test_per_sample_gradients(name):
    module, x = make(name)
    values = dict(module.named_parameters())
    found = vmap(grad(lambda v, row: functional_call(module, v, row[None]).sum()), (None, 0))(
        values, x
    )
    for place, row in enumerate(x):
        expected = torch.autograd.grad(module(row[None]).sum(), list(values.values()))
        assert_close([slopes[place] for slopes in found.values()], list(expected))


def test_compiles_whole(name):
    module, x = make(name)
    torch.compiler.reset()
    compiled = torch.compile(module, fullgraph=True, backend="aot_eager")
    assert_close(gradients(compiled, x), gradients(module, x))


def test_autocast_keeps_circuits_in_float32(name):
    module, x = make(name)
    expected, seen = module(x), []
    for vqc in (m for m in module.modules() if isinstance(m, VQC)):
        vqc.register_forward_hook(lambda module, inputs, output: seen.append(output.dtype))
    with torch.autocast("cpu", torch.bfloat16):
        found = gradients(module, x)
    assert set(seen) == {torch.float32}
    assert_close(found[0].float(), expected, atol=0.05, rtol=0)
    assert all(tensor.isfinite().all() for tensor in found)


def test_exports_with_a_dynamic_batch(name):
    module, x = make(name, 5)
    program = torch.export.export(module, (x[:3],), dynamic_shapes=[{0: torch.export.Dim("batch")}])
    assert_close(program.module()(x), module(x))


def test_silence_is_finite(name):
    module, x = make(name)
    assert all(tensor.isfinite().all() for tensor in gradients(module, torch.zeros_like(x)))


@pytest.mark.parametrize("options", [{}, {"shots": 10}, {"backend": "aer"}], ids=str)
def test_nan_in_is_nan_out_for_that_row_alone(name, options):
    module, x = make(name, 2, backend=get_backend(**options))
    x[0] = torch.nan
    y = module(x)
    assert y[0].isnan().all()
    assert y[1].isfinite().all()
