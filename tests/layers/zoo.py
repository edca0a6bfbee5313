"""One small example of every layer, behind a common face: one tensor in, one tensor out."""

from functools import partial

import torch
from torch import nn

import qspeech_layers as q
from qspeech_core import get_template


class Wrapped(nn.Module):
    def __init__(self, layer, call):
        super().__init__()
        self.layer, self.call = layer, call

    def forward(self, x):
        return self.call(self.layer, x)


def direct(layer, x):
    return layer(x)


def both_outputs(layer, x):
    return torch.cat(layer.step(x, x[..., :3].flip(-1)), -1)


def both_states(layer, x):
    return torch.cat(layer(x, (x[..., :3], x[..., 1:])), -1)


def sequence(layer, x):
    return layer(x)[0]


def self_attention(layer, x):
    return layer(x, x, x)[0]


def bare(**options):
    return q.VQC(get_template("low_qubit").circuit, **options)


# A name, a constructor, one example's shape, and how to call it.
LAYERS = {
    "VQC": (bare, (4,), direct),
    "LowQubitVQC": (partial(q.LowQubitVQC, 4, 3, n_circuits=2), (4,), direct),
    "amplitude": (
        partial(q.LowQubitVQC, 4, 3, False, template="amplitude", n_qubits=2),
        (4,),
        direct,
    ),
    "QuantumHead": (partial(q.QuantumHead, 4, 2), (4,), direct),
    "QConv1d": (partial(q.QConv1d, 2, 4, 2, groups=2), (2, 3), direct),
    "plain QConv1d": (partial(q.QConv1d, 2, 2, 3, projection="none"), (2, 4), direct),
    "QConv2d": (partial(q.QConv2d, 1, 2, 2), (1, 2, 3), direct),
    "Quanv1d": (partial(q.Quanv1d, 1, 2, trainable=True), (1, 3), direct),
    "expressions": (partial(q.LowQubitVQC, 4, 3, template="iqp+real_amplitudes"), (4,), direct),
    "QGRUCell": (partial(q.QGRUCell, 4, 3), (4,), both_outputs),
    "QLSTMCell": (partial(q.QLSTMCell, 4, 3), (4,), both_states),
    "QGRU": (partial(q.QGRU, 2, 3, batch_first=True), (2, 2), sequence),
    "QLSTM": (partial(q.QLSTM, 2, 3, batch_first=True), (2, 2), sequence),
    "QAttention": (
        partial(q.QAttention, 4, 2, batch_first=True, head_blocks=True),
        (2, 4),
        self_attention,
    ),
    "QSelfAttention": (partial(q.QSelfAttention, 3), (2, 3), direct),
}


def make(name, rows=3, dtype=torch.float32, **options):
    build, shape, call = LAYERS[name]
    return Wrapped(build(**options), call).to(dtype), torch.randn(rows, *shape, dtype=dtype)
