"""Layers under meta-device loading, transformers, LoRA, pruning and Opacus."""

import copy
import math

import peft
import pytest
import torch
import transformers
from opacus import GradSampleModule
from torch import nn
from torch.nn.utils import prune
from torch.testing import assert_close

from qspeech_layers import VQC, LowQubitVQC, QAttention, QConv1d
from tests.layers.zoo import LAYERS, make

PROJECTED = [name for name in LAYERS if name not in ("VQC", "plain QConv1d", "Quanv1d")]
READ_DIRECTLY = ["QGRUCell", "QLSTMCell", "QGRU", "QLSTM", "QAttention"]
FEED_FORWARD = ["VQC", "LowQubitVQC", "amplitude", "QuantumHead", "QConv1d", "plain QConv1d"]
FEED_FORWARD += ["QConv2d", "QSelfAttention"]


@pytest.fixture
def garbage():
    """Make uninitialised memory NaN, so that no test passes by luck."""
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize("name", [*PROJECTED, "plain QConv1d", "Quanv1d"])
def test_fixed_projections_survive_a_load_on_the_meta_device(name, assign, garbage):
    options = {"projection": "interpolate"} if name in PROJECTED else {}
    module, x = make(name, **options)
    with torch.device("meta"):
        loaded, _ = make(name, **options)
    if not assign:
        loaded.to_empty(device="cpu")
    loaded.load_state_dict(module.state_dict(), assign=assign)
    assert_close(loaded(x), module(x))


class Base(transformers.PreTrainedModel):
    config_class = transformers.PretrainedConfig

    def __init__(self, config):
        super().__init__(config)
        self.first = nn.Linear(4, 4)
        self.extend()
        self.post_init()

    def extend(self):
        pass


class Extended(Base):
    def extend(self):
        self.fixed = LowQubitVQC(4, 4, projection="interpolate", n_circuits=16)
        self.control = LowQubitVQC(4, 4, control="linear")
        self.plain = QConv1d(4, 4, 2, projection="none")
        self.attention = QAttention(4, 2, add_bias_kv=True)

    def forward(self, x):
        x = self.control(self.fixed(self.first(x)))
        return self.plain(self.attention(x, x, x)[0].mT)


def test_from_pretrained_initialises_new_weights_and_keeps_stored_ones(tmp_path, garbage):
    Base(transformers.PretrainedConfig()).save_pretrained(tmp_path / "base")
    model, x = Extended.from_pretrained(tmp_path / "base"), torch.randn(2, 3, 4)
    assert all(parameter.isfinite().all() for parameter in model.parameters())
    assert model.fixed.bank.vqc.weight.std().item() == pytest.approx(math.pi / 3**0.5, rel=0.15)
    model.save_pretrained(tmp_path / "extended")
    again = Extended.from_pretrained(tmp_path / "extended")
    assert_close(again.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert_close(again(x), model(x))


def linear_names(module):
    return [name for name, part in module.named_modules() if type(part) is nn.Linear]


@pytest.mark.parametrize("name", READ_DIRECTLY)
def test_lora_adapters_learn_and_equal_their_merged_weights(name):
    module, x = make(name, dtype=torch.float64)
    config = peft.LoraConfig(r=2, target_modules=linear_names(module), init_lora_weights=False)
    adapted = peft.get_peft_model(module, config)
    y = adapted(x)
    y.square().sum().backward()
    assert all(p.grad.any() for p in adapted.parameters() if p.requires_grad)
    assert_close(y, adapted.merge_and_unload()(x))


@pytest.mark.parametrize("name", READ_DIRECTLY)
def test_pruned_layers_train_and_equal_their_masked_weights(name):
    module, x = make(name, dtype=torch.float64)
    weighted = [part for part in module.modules() if isinstance(part, nn.Linear | VQC)]
    for part in weighted:
        prune.l1_unstructured(part, "weight", 0.3)
    optimiser = torch.optim.SGD(module.parameters(), 0.1)
    for _ in range(2):
        optimiser.zero_grad()
        module(x).square().sum().backward()
        optimiser.step()
    y = module(x)
    for part in weighted:
        prune.remove(part, "weight")
    assert_close(y, module(x))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in FEED_FORWARD),
        ("QConv1d", {"n_circuits": 3}),
        ("QConv1d", {"control": "linear"}),
        ("QConv1d", {"projection": "interpolate"}),
        ("plain QConv1d", {"bias": False}),
    ],
    ids=str,
)
def test_opacus_gives_each_examples_own_gradient(name, options):
    module, x = make(name, 3, torch.float64, **options)
    private = GradSampleModule(copy.deepcopy(module), loss_reduction="sum")
    private(x).square().sum().backward()
    for place, row in enumerate(x):
        expected = torch.autograd.grad(module(row[None]).square().sum(), list(module.parameters()))
        assert_close([p.grad_sample[place] for p in private.parameters()], list(expected))
