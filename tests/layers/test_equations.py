"""Each layer against a plain loop over its equations, with circuits written out in PennyLane."""

import math

import pennylane as qp
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import qspeech_layers as q


@pytest.fixture(autouse=True)
def in_double_precision():
    torch.set_default_dtype(torch.float64)
    with torch.no_grad():
        yield
    torch.set_default_dtype(torch.float32)


@qp.qnode(qp.device("default.qubit"))
def low_qubit(features, weights):
    n = len(features)
    for wire in range(n):
        qp.RY(math.atan(min(3, max(-3, features[wire]))), wire)
    for layer in weights.reshape(-1, n, 3):
        for wire in range(n):
            qp.CNOT([wire, (wire + 1) % n])
        for wire in range(n):
            qp.Rot(*layer[wire], wire)
    return [qp.expval(qp.Z(wire)) for wire in range(n)]


def measured(circuit, features, weights):
    return torch.tensor([float(value) for value in circuit(features.tolist(), weights.numpy())])


def block(blocks, x, index=0, count=1):
    """Block `index` of the `count` that a module holds, on one vector."""

    def part(tensor):
        return tensor.chunk(count)[index]

    features = part(blocks.down.weight).flatten(1) @ x + part(blocks.down.bias)
    pairs = zip(features.split(4), part(blocks.bank.vqc.weight), strict=True)
    z = torch.cat([measured(low_qubit, *pair) for pair in pairs])
    return part(blocks.up.weight).flatten(1) @ z + part(blocks.up.bias)


def test_block():
    layer, x = q.LowQubitVQC(5, 3, depth=2, n_circuits=2), 6 * torch.randn(4, 5)
    assert (layer.down(x).abs() > 3).any()
    assert_close(layer(x), torch.stack([block(layer, row) for row in x]))


def test_head():
    @qp.qnode(qp.device("default.qubit"))
    def transfer(features, weights):
        for wire in range(4):
            qp.H(wire)
            qp.RY(features[wire] * math.pi / 2, wire)
            for gate, angle in zip((qp.RX, qp.RY, qp.RZ), weights.reshape(4, 3)[wire], strict=True):
                gate(angle, wire)
        for wire in range(4):
            qp.CNOT([wire, (wire + 1) % 4])
        return [qp.expval(qp.Z(wire)) for wire in range(4)]

    head, x = q.QuantumHead(6, 2), 10 * torch.randn(6)
    assert_close(head(x), head.up(measured(transfer, head.down(x), head.bank.vqc.weight[0])))


def test_conv1d():
    layer = q.QConv1d(4, 6, 3, stride=2, padding=1, dilation=2, groups=2, padding_mode="reflect")
    x = torch.randn(4, 8)
    padded = functional.pad(x, (1, 1), "reflect").chunk(2)
    columns = [
        torch.cat([block(layer, padded[g][:, t : t + 5 : 2].flatten(), g, 2) for g in range(2)])
        for t in range(0, 6, 2)
    ]
    assert_close(layer(x), torch.stack(columns, 1))


def test_conv2d():
    layer, x = q.QConv2d(2, 3, (2, 3)), torch.randn(2, 3, 4)
    for i, j in ((0, 0), (0, 1), (1, 0), (1, 1)):
        assert_close(layer(x)[:, i, j], block(layer, x[:, i : i + 2, j : j + 3].flatten()))


def test_plain_conv():
    layer, x = q.QConv1d(4, 4, 3, groups=2, projection="none"), torch.randn(4, 4)
    for channel, weights in enumerate(layer.bank.vqc.weight):
        for t in range(2):
            own = x.chunk(2)[channel // 2][:, t : t + 3]
            assert_close(
                layer(x)[channel, t], sum(measured(low_qubit, taps, weights)[0] for taps in own)
            )


def gru_step(cell, x, h):
    r, z = (block(cell.gates, torch.cat([h, x]), i, 2).sigmoid() for i in range(2))
    u = (1 - z) * block(cell.candidate, torch.cat([r * h, x])).tanh() + z * h
    return (
        (u, u)
        if cell.outputs is None
        else (block(cell.outputs, u, 1, 2), block(cell.outputs, u, 0, 2))
    )


def lstm_step(cell, x, state):
    i, f, g, o = (block(cell.gates, torch.cat([state[0], x]), k, 4) for k in range(4))
    c = f.sigmoid() * state[1] + i.sigmoid() * g.tanh()
    h = o.sigmoid() * c.tanh()
    return h, (h, c)


def unrolled(layer, step, x, states):
    """Two bidirectional layers."""
    finals = []
    for first in (0, 2):
        halves = []
        for index, order in ((first, 1), (first + 1, -1)):
            state, outputs = states[index], []
            for vector in list(x)[::order]:
                output, state = step(layer.cells[index], vector, state)
                outputs.append(output)
            halves.append(torch.stack(outputs[::order]))
            finals.append(state)
        x = torch.cat(halves, -1)
    return x, finals


@pytest.mark.parametrize("output_blocks", [True, False])
def test_gru(output_blocks):
    layer = q.QGRU(2, 3, 2, bidirectional=True, output_blocks=output_blocks)
    x, h = torch.randn(3, 2), torch.randn(4, 3)
    output, finals = unrolled(layer, gru_step, x, h)
    assert_close(layer(x, h), (output, torch.stack(finals)))
    assert_close(layer.cells[0].step(x[0], h[0]), gru_step(layer.cells[0], x[0], h[0]))
    assert_close(layer.cells[0](x[0], h[0]), gru_step(layer.cells[0], x[0], h[0])[1])


def test_lstm():
    layer = q.QLSTM(2, 3, 2, bidirectional=True)
    x, h, c = torch.randn(3, 2), torch.randn(4, 3), torch.randn(4, 3)
    output, finals = unrolled(layer, lstm_step, x, list(zip(h, c, strict=True)))
    assert_close(layer(x, (h, c)), (output, tuple(map(torch.stack, zip(*finals, strict=True)))))
    assert_close(
        layer.cells[0](x[0], (h[0], c[0])), lstm_step(layer.cells[0], x[0], (h[0], c[0]))[1]
    )


def rowwise(blocks, x, *which):
    return torch.stack([block(blocks, row, *which) for row in x])


def attended(query, key, value):
    return (query @ key.T / math.sqrt(query.shape[-1])).softmax(-1) @ value


def test_self_attention():
    layer, x = q.QSelfAttention(3), torch.randn(4, 3)
    u = rowwise(layer.before, x)
    assert_close(layer(x), rowwise(layer.after, attended(u, u, u)))


@pytest.mark.parametrize("head_blocks", [True, False])
def test_attention(head_blocks):
    layer = q.QAttention(4, 2, kdim=3, vdim=5, head_blocks=head_blocks)
    inputs = torch.randn(2, 4), torch.randn(3, 3), torch.randn(3, 5)
    projected = [
        rowwise(*pair) for pair in zip((layer.query, layer.key, layer.value), inputs, strict=True)
    ]
    heads = []
    for head in range(2):
        parts = [part.chunk(2, -1)[head] for part in projected]
        if head_blocks:
            parts = [rowwise(layer.before_heads, part, head, 2) for part in parts]
        heads.append(
            rowwise(layer.after_heads, attended(*parts), head, 2)
            if head_blocks
            else attended(*parts)
        )
    for need_weights in (True, False):
        assert_close(
            layer(*inputs, need_weights=need_weights)[0],
            rowwise(layer.output, torch.cat(heads, -1)),
        )


def test_interpolation_and_controls():
    x = torch.randn(2, 7) * 5
    layer = q.LowQubitVQC(7, 9, projection="interpolate", control="identity", clip=None)
    narrow = functional.interpolate(x[:, None], 4, mode="linear").atan()
    assert_close(layer(x), functional.interpolate(narrow, 9, mode="linear")[:, 0])
    assert not layer.state_dict()

    layer = q.LowQubitVQC(7, 9, control="linear")
    control, angles = layer.bank.vqc, layer.down(x).clamp(-3, 3).atan()
    assert_close(layer(x), layer.up(angles @ control.weight[0] + control.bias[0]))

    layer = q.LowQubitVQC(7, 9, control="unentangled")
    first, tilt, _ = layer.bank.vqc.weight.view(4, 3).T
    angles = layer.down(x).clamp(-3, 3).atan()
    assert_close(
        layer(x), layer.up(tilt.cos() * angles.cos() - tilt.sin() * first.cos() * angles.sin())
    )


def test_templates_match_pennylanes():
    @qp.qnode(qp.device("default.qubit"))
    def theirs(name, features, weights):
        if name == "amplitude":
            qp.AmplitudeEmbedding(features, range(3), normalize=True)
        else:
            qp.AngleEmbedding(features.clamp(-3, 3).atan(), range(3), "Y")
        if name == "basic_entangler":
            qp.BasicEntanglerLayers(weights.view(2, 3), range(3))
        elif name == "strongly_entangling":
            qp.StronglyEntanglingLayers(weights.view(2, 3, 3), range(3))
        else:
            for number, layer in enumerate(weights.view(2, 3, 3)):
                if number and name == "reuploading":
                    qp.AngleEmbedding(features.clamp(-3, 3).atan(), range(3), "Y")
                for wire in range(3):
                    qp.CNOT([wire, (wire + 1) % 3])
                for wire in range(3):
                    qp.Rot(*layer[wire], wire)
        return [qp.expval(qp.Z(wire)) for wire in range(3)]

    for name in ("amplitude", "basic_entangler", "strongly_entangling", "reuploading"):
        bank = q.LowQubitVQC(1, 1, template=name, n_qubits=3, depth=2).bank
        features = torch.randn(bank.in_features)
        assert_close(bank(features), torch.stack(theirs(name, features, bank.vqc.weight[0])))
