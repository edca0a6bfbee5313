"""Quanvolutions, against each patch through Qiskit."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from qspeech_core import CircuitError, Noise
from qspeech_layers import Quanv1d, Quanv2d, apply_control
from tests.circuits import qiskit_values


def test_each_patch_goes_through_the_circuit():
    layer, x = Quanv2d(1, 2, stride=2, padding=1, depth=2).double(), torch.rand(2, 1, 3, 4).double()
    vqc = layer.bank.vqc
    patches = nn.functional.unfold(x, 2, stride=2, padding=1).mT.flatten(0, 1).numpy()
    values = [
        torch.tensor(qiskit_values(vqc.circuit, Noise(), p, vqc.weight[0].numpy())) for p in patches
    ]
    assert_close(layer(x), torch.stack(values).view(2, 2, 3, 4).movedim(-1, 1))


def test_groups_and_circuits_each_have_their_channels():
    layer, x = Quanv1d(2, 3, groups=2, n_circuits=2), torch.rand(1, 2, 9)
    changed = torch.cat([x[:, :1], 1 - x[:, 1:]], 1)
    moved = (layer(changed) - layer(x)).abs().amax((0, 2)) > 1e-6
    assert layer.out_channels == 12
    assert moved.tolist() == [False] * 6 + [True] * 6
    assert not torch.allclose(layer(x)[:, :3], layer(x)[:, 3:6])


def test_the_seed_alone_chooses_the_circuit():
    x = torch.rand(2, 1, 9)
    first, again, other = (Quanv1d(1, 4, seed=seed)(x) for seed in (1, 1, 2))
    assert_close(first, again)
    assert not torch.allclose(first, other, atol=0.01)


def test_it_is_fixed_unless_trainable():
    assert not any(p.requires_grad for p in Quanv1d(1, 3).parameters())
    layer = Quanv1d(1, 3, trainable=True)
    layer(torch.rand(2, 1, 5)).square().sum().backward()
    assert layer.bank.vqc.weight.grad.any()


@pytest.mark.parametrize("control", ["identity", "linear", "unentangled", "classical"])
def test_every_control_keeps_the_shape(control):
    layer, x = Quanv2d(2, (1, 2), stride=2), torch.rand(2, 2, 6, 6)
    quantum = layer(x)
    found = apply_control(layer, control)(x)
    assert found.shape == quantum.shape
    assert not torch.allclose(found, quantum)


def test_a_patch_too_large_is_refused():
    with pytest.raises(CircuitError, match="groups=in_channels"):
        Quanv2d(3, 3)
