"""Adapters on speech encoders with random weights."""

import copy

import pytest
import torch
import transformers
from torch import nn
from torch.testing import assert_close

from qspeech_core import CircuitError
from qspeech_layers import add_adapters, apply_control, load_adapters, save_adapters

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SMALL |= {"intermediate_size": 16, "conv_dim": [8] * 7, "num_conv_pos_embedding_groups": 2}


def encoder(name):
    config = getattr(transformers, f"{name}Config")(**SMALL)
    return getattr(transformers, f"{name}ForCTC")(config).eval()


def train(model, x):
    optimiser = torch.optim.AdamW(model.parameters(), 0.01)
    for _ in range(2):
        optimiser.zero_grad()
        model(x).logits.square().mean().backward()
        optimiser.step()


@pytest.mark.parametrize("name", ["Wav2Vec2", "WavLM"])
def test_they_start_as_no_change_and_are_all_that_learns(name, tmp_path):
    model, x = encoder(name), torch.randn(2, 4000)
    fresh, before, logits = copy.deepcopy(model), copy.deepcopy(model.state_dict()), model(x).logits
    assert_close(add_adapters(model)(x).logits, logits, atol=1e-6, rtol=0)
    started = copy.deepcopy(model.state_dict())
    train(model, x)
    changed = {key for key, value in model.state_dict().items() if not value.equal(started[key])}
    assert changed == started.keys() - before.keys()
    save_adapters(model, tmp_path / "adapters.safetensors")
    load_adapters(add_adapters(fresh), tmp_path / "adapters.safetensors")
    assert torch.equal(fresh(x).logits, model(x).logits)
    assert not torch.allclose(fresh(x).logits, logits)


def test_torchs_fused_encoder_calls_them():
    layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True)
    model, x = add_adapters(nn.TransformerEncoder(layer, 1)), torch.randn(2, 3, 8)
    nn.init.normal_(model.layers[0].linear1.adapter.up.weight)
    with torch.no_grad():
        assert_close(model.eval()(x), model.train()(x))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"include": "1"}, "not this model's"),
        ({"include": "0", "template": "strongly_entangling"}, "another template"),
    ],
)
def test_other_adapters_are_refused(options, cause, tmp_path):
    def model():
        return nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))

    save_adapters(add_adapters(model(), "0"), tmp_path / "file")
    with pytest.raises(CircuitError, match=cause):
        load_adapters(add_adapters(model(), **options), tmp_path / "file")


def test_a_name_that_matches_nothing_lists_the_layers():
    with pytest.raises(CircuitError, match=r"this model has: 0 \(Linear\)"):
        add_adapters(nn.Sequential(nn.Linear(4, 4)), "*.attention")


def test_the_classical_control_of_adapters_also_starts_at_zero():
    model, x = nn.Sequential(nn.Linear(8, 8)), torch.randn(3, 8)
    before = model(x)
    assert torch.equal(apply_control(add_adapters(model), "classical")(x), before)


def test_an_unentangled_adapter_does_not_load_as_an_entangled_one(tmp_path):
    save_adapters(
        add_adapters(nn.Sequential(nn.Linear(8, 8)), control="unentangled"), tmp_path / "a"
    )
    with pytest.raises(CircuitError, match="control"):
        load_adapters(add_adapters(nn.Sequential(nn.Linear(8, 8))), tmp_path / "a")
