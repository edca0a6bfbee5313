"""The twins' arguments, shapes and return values, and `convert`."""

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_sequence, unpack_sequence
from torch.testing import assert_close
from torch.utils._pytree import tree_map

import qspeech_layers as q
from qspeech_core import CircuitError, get_backend, get_template
from qspeech_layers import VQC, apply_control, convert


def shapes(value):
    return tree_map(lambda tensor: getattr(tensor, "shape", None), value)


@pytest.mark.filterwarnings("ignore:Using padding", "ignore:LSTM with projections")
@pytest.mark.parametrize(
    ("twin", "inputs"),
    [
        (nn.Conv1d(4, 6, 4, padding="same", dilation=2, padding_mode="circular"), [(2, 4, 9)]),
        (nn.Conv1d(4, 6, 3, 2, 1, groups=2, bias=False), [(4, 9)]),
        (nn.Conv2d(2, 4, (3, 2), (2, 1), "valid"), [(3, 2, 7, 5)]),
        (nn.GRU(3, 5, 2, dropout=0.5, bidirectional=True), [(4, 2, 3), (4, 2, 5)]),
        (nn.GRU(3, 5, bias=False, batch_first=True), [(2, 4, 3)]),
        (nn.LSTM(3, 5, 2, bidirectional=True, proj_size=2), [(4, 3)]),
        (nn.GRUCell(3, 5), [(3,)]),
        (nn.LSTMCell(3, 5), [(2, 3)]),
        (
            nn.MultiheadAttention(6, 2, kdim=3, vdim=4, add_bias_kv=True, add_zero_attn=True),
            [(4, 2, 6), (5, 2, 3), (5, 2, 4)],
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_shapes_are_the_twins(twin, inputs):
    tensors = [torch.randn(shape) for shape in inputs]
    assert shapes(q.convert(twin)(*tensors)) == shapes(twin(*tensors))


@pytest.mark.parametrize("kind", [q.QGRU, q.QLSTM])
def test_packed_sequences_equal_each_alone(kind):
    layer, sequences = kind(3, 4, 2, bidirectional=True), [torch.randn(n, 3) for n in (2, 5, 3)]
    state = torch.randn(4, 3, 4) if kind is q.QGRU else (torch.randn(4, 3, 4), torch.randn(4, 3, 4))
    packed, final = layer(pack_sequence(sequences, enforce_sorted=False), state)
    for place, output in enumerate(unpack_sequence(packed)):
        own_state, own_final = tree_map(lambda part, place=place: part[:, place], (state, final))
        assert_close((output, own_final), layer(sequences[place], own_state))


def test_dropout_acts_between_layers_and_only_in_training():
    layer, x = q.QGRU(3, 4, 2, dropout=0.5), torch.randn(5, 2, 3)
    assert not torch.equal(layer(x)[0], layer(x)[0])
    assert torch.equal(layer.eval()(x)[0], layer(x)[0])


def test_windows_and_gates_share_calls():
    backend = get_backend(shots=1)
    q.QConv1d(4, 4, 3, groups=2, n_circuits=3, backend=backend)(torch.randn(5, 4, 9))
    assert (backend.usage.jobs, backend.usage.evaluations) == (1, 5 * 7 * 2 * 3)
    for kind, calls in ((q.QLSTM, 1), (q.QGRU, 3)):
        backend = get_backend(shots=1)
        kind(2, 3, backend=backend)(torch.randn(6, 2, 2))
        assert backend.usage.jobs == 6 * calls


@pytest.mark.parametrize("need_weights", [True, False])
@pytest.mark.parametrize("extras", [False, True])
def test_masks_mean_what_they_mean_in_torch(need_weights, extras):
    theirs = nn.MultiheadAttention(6, 2, add_bias_kv=extras, add_zero_attn=extras)
    ours = q.BlockAttention(6, 2, add_bias_kv=extras, add_zero_attn=extras)
    weights = zip(theirs.in_proj_weight.chunk(3), theirs.in_proj_bias.chunk(3), strict=True)
    for layer, (weight, bias) in zip((ours.query, ours.key, ours.value), weights, strict=True):
        layer.load_state_dict({"weight": weight, "bias": bias})
    ours.output.load_state_dict(theirs.out_proj.state_dict())
    if extras:
        ours.bias_kv.data = torch.stack([theirs.bias_k, theirs.bias_v]).detach()
    query, key = torch.randn(4, 3, 6), torch.randn(5, 3, 6)
    padding = torch.arange(5) >= torch.tensor([[5], [2], [4]])
    for masks in (
        {"key_padding_mask": padding, "attn_mask": torch.ones(4, 5).triu(1).bool()},
        {"attn_mask": torch.randn(6, 4, 5), "average_attn_weights": False},
        {"key_padding_mask": torch.randn(3, 5)},
    ):
        assert_close(
            *(
                layer(query, key, key, need_weights=need_weights, **masks)
                for layer in (ours, theirs)
            )
        )


@pytest.mark.parametrize("need_weights", [True, False, None])
def test_masked_and_future_positions_have_no_effect(need_weights):
    layer = (
        q.QSelfAttention(4)
        if need_weights is None
        else q.QAttention(4, 2, batch_first=True, head_blocks=True)
    )

    def call(x, **masks):
        return (
            layer(x, **masks)
            if need_weights is None
            else layer(x, x, x, need_weights=need_weights, **masks)[0]
        )

    x = torch.randn(2, 5, 4)
    other, spoilt = (torch.cat([x[:, :3], x[:, 3:] * factor], 1) for factor in (-9, torch.nan))
    hidden, alone = (torch.arange(5) >= 3).expand(2, 5), call(x[:, :3])
    assert not torch.allclose(call(other)[:, :3], alone, atol=1e-6, rtol=0)
    assert_close(call(spoilt, key_padding_mask=hidden)[:, :3], alone)
    assert_close(call(other, attn_mask=hidden[:1].expand(5, 5))[:, :3], alone)
    assert_close(call(other, is_causal=True)[:, :3], call(x[:, :3], is_causal=True))
    assert call(x, key_padding_mask=torch.ones(2, 5, dtype=torch.bool)).isfinite().all()


@pytest.mark.parametrize("how", ["by hand", "attention", "linear"])
def test_transformers_do_not_bypass_the_circuits_in_eval_mode(how):
    model = nn.Transformer(8, 2, 2, 1, 16, dropout=0.0, batch_first=True)
    if how == "by hand":
        for layer in (*model.encoder.layers, *model.decoder.layers):
            layer.self_attn = q.QAttention(8, 2, batch_first=True)
    else:
        model = q.convert(model, nn.Linear if how == "linear" else None)
    source, target = torch.randn(2, 5, 8), torch.randn(2, 3, 8)
    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    masks = {"src_key_padding_mask": padding, "memory_key_padding_mask": padding}
    masks["tgt_mask"] = model.generate_square_subsequent_mask(3)
    expected = model(source, target, **masks)
    with torch.no_grad():
        assert_close(model.eval()(source, target, **masks), expected)


def test_convert_copies_selects_and_reports(capsys):
    shared = nn.Conv1d(2, 2, 1)
    model = nn.ModuleDict(
        {"a": nn.Sequential(shared, shared), "gru": nn.GRU(2, 2), "out": nn.Linear(2, 2)}
    )
    converted = q.convert(model.double().eval(), n_qubits=3)
    assert list(converted.converted_layers) == ["a.0", "a.1", "gru"]
    assert "gru: GRU → QGRU" in capsys.readouterr().err
    assert type(model["gru"]) is nn.GRU
    assert converted["a"][0] is converted["a"][1]
    assert not converted["gru"].training
    vqc = converted["a"][0].bank.vqc
    assert (vqc.circuit.n_qubits, vqc.weight.dtype) == (3, torch.float64)
    assert list(q.convert(converted, "*").converted_layers) == ["out"]
    with pytest.raises(CircuitError, match=r"'rnn' matches no layer.*gru \(GRU\)"):
        q.convert(model, ["a.*", "rnn"])


def test_set_backend_restores_and_stores_nothing():
    layer = q.LowQubitVQC(2, 2)
    keys = list(layer.state_dict())
    with pytest.raises(ZeroDivisionError), q.set_backend(layer, "aer", shots=5):
        assert layer.bank.vqc.backend.shots == 5
        assert list(layer.state_dict()) == keys
        raise ZeroDivisionError
    assert layer.bank.vqc.backend.name == "native"


def test_inductor_compiles_a_layer():
    layer, x = q.LowQubitVQC(4, 2), torch.randn(3, 4)
    torch.compiler.reset()
    with torch.no_grad():
        assert_close(torch.compile(layer, fullgraph=True)(x), layer(x))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: q.LowQubitVQC(2, 2, n_qbits=2), "unknown option 'n_qbits'.*n_qubits"),
        (lambda: q.LowQubitVQC(2, 2, template="nope"), "known ones.*low_qubit"),
        (lambda: q.LowQubitVQC(2, 2, control="nope"), "control must be one of"),
        (lambda: q.LowQubitVQC(2, 2, n_qubits=10**6), "n_qubits.*1,?024"),
        (lambda: q.LowQubitVQC(2, 2, clip=-1), "clip must be"),
        (
            lambda: q.LowQubitVQC(2, 2, template=get_template("transfer"), n_qubits=2),
            "already built",
        ),
        (lambda: q.LowQubitVQC(2, 2)(torch.zeros(3)), r"\(\.\.\., 2\), got \(3,\)"),
        (lambda: q.QGRU(2, 2, projection="none"), "only for convolutions"),
        (lambda: q.QGRU(2, 3)(torch.zeros(4, 5, 2), torch.zeros(1, 1, 3)), r"\(1, 5, 3\)"),
        (lambda: q.QConv1d(2, 2, 3, projection="none", n_qubits=4), "3 taps"),
        (lambda: q.QAttention(5, 2), "divisible"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


def test_the_classical_control_undoes_convert():
    model = nn.ModuleList(
        [
            nn.Conv1d(4, 8, 3, 2, 1, groups=2, bias=False, padding_mode="reflect"),
            nn.Conv2d(1, 2, 3, padding="same", dilation=2),
            nn.GRU(3, 4, 2, batch_first=True, dropout=0.1, bidirectional=True),
            nn.LSTM(3, 4, bias=False, proj_size=2),
            nn.GRUCell(3, 4),
            nn.LSTMCell(3, 4, bias=False),
            nn.MultiheadAttention(4, 2, add_bias_kv=True, kdim=3, batch_first=True),
            nn.Linear(3, 5, bias=False),
        ]
    ).double()
    model.append(model[0])
    restored = apply_control(convert(model, include="?", verbose=False), "classical")
    assert repr(restored) == repr(model) and restored[0] is restored[-1] and restored[6].batch_first
    assert [(p.shape, p.dtype) for p in restored.parameters()] == [
        (p.shape, p.dtype) for p in model.parameters()
    ]


@pytest.mark.parametrize("control", ["identity", "linear", "unentangled", "classical"])
@pytest.mark.parametrize("groups", [None, 2])
def test_a_bare_circuit_gets_each_control(control, groups):
    vqc, x = VQC(get_template("low_qubit", 3).circuit, groups), torch.randn(2, 5, 3)
    stand_in = apply_control(vqc, control)
    assert stand_in is not vqc and stand_in(x).shape == x.shape
    # No control mixes the groups, and only an affine one mixes the qubits.
    slopes = torch.autograd.functional.vjp(lambda x: stand_in(x)[0, 0, 0], x)[1]
    assert slopes.count_nonzero() == (3 if control in ("linear", "classical") else 1)
