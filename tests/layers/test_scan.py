"""The recurrent layers on arrays, against their torch cells."""

from functools import partial

import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence
from torch.testing import assert_close

from qspeech_core import Noise, get_backend
from qspeech_layers import QGRU, QLSTM, _scan

KINDS = [QLSTM, QGRU, partial(QGRU, output_blocks=False)]
OPTIONS = [
    {},
    {"num_layers": 2, "bidirectional": True, "n_circuits": 2},
    {"bias": False, "clip": 0.5, "template": "reuploading", "depth": 2},
    {"template": "transfer", "n_qubits": 3},
    {"clip": None, "backend": get_backend(noise=Noise(amplitude_damping=0.1, readout=0.05))},
]


def results(layer, x, state, lengths):
    given = x if lengths is None else pack_padded_sequence(x, lengths, enforce_sorted=False)
    outputs, final = layer(given, state if len(state) == 2 else state[0])
    values = [
        outputs if lengths is None else outputs.data,
        *(final if len(state) == 2 else [final]),
    ]
    loss = sum((value * torch.arange(value.numel()).view_as(value).cos()).sum() for value in values)
    leaves = [x, *state, *layer.parameters()]
    first = torch.autograd.grad(loss, leaves, retain_graph=True)
    assert_close(torch.autograd.grad(loss, leaves, retain_graph=True), first)
    (slope,) = torch.autograd.grad(loss, x, create_graph=True)
    return values, first, torch.autograd.grad(slope.square().sum(), leaves, materialize_grads=True)


@pytest.mark.parametrize("lengths", [None, [2, 4, 1]])
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_values_and_two_derivatives(kind, options, lengths, monkeypatch):
    layer = kind(3, 5, dtype=torch.float64, **options)
    x = (2 * torch.randn(4, 3, 3, dtype=torch.float64)).requires_grad_()
    shape = (2 if kind is QLSTM else 1, len(layer.cells), 3, 5)
    state = tuple(part.requires_grad_() for part in torch.randn(shape, dtype=torch.float64))
    assert _scan._array_circuits(layer.cells[0], x, state)
    found = results(layer, x, state, lengths)
    monkeypatch.setattr(_scan, "_array_circuits", lambda *_: None)
    assert_close(found, results(layer, x, state, lengths))


def test_tied_weights_add_up_their_gradients():
    layer, x = QGRU(4, 4, dtype=torch.float64), torch.randn(3, 2, 4, dtype=torch.float64)
    cell = layer.cells[0]
    with torch.no_grad():
        cell.outputs.up.weight.copy_(cell.gates.up.weight)
    apart = torch.autograd.grad(layer(x)[0].sum(), [cell.gates.up.weight, cell.outputs.up.weight])
    cell.outputs.up.weight = cell.gates.up.weight
    assert_close(torch.autograd.grad(layer(x)[0].sum(), cell.gates.up.weight)[0], sum(apart))
