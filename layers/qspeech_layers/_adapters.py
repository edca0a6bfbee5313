"""Residual quantum blocks on a pretrained model's linear layers."""

import inspect
import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from os import PathLike
from typing import TypeVar, Unpack

from torch import Tensor, nn

from qspeech_core import CircuitError

from ._bank import CircuitBank
from ._block import LowQubitVQC
from ._options import QuantumOptions, resolve, with_one_backend
from ._selecting import Selector, candidates, leave_fused_paths, listed, select

Model = TypeVar("Model", bound=nn.Module)


class AdaptedLinear(nn.Linear):
    """A linear layer plus its `adapter`. The layer's own parameters keep their names."""

    adapter: nn.Module

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) + self.adapter(input)


@cache
def _source(kind: type) -> str:
    with suppress(OSError, TypeError):
        bases = (base for base in kind.__mro__ if base not in (nn.Module, object))
        return "".join(map(inspect.getsource, bases))
    return ""


def _is_called(model: nn.Module, name: str) -> bool:
    """Some attention, such as WavLM's, reads its layers' weights and never calls the layers."""
    owner, _, own = name.rpartition(".")
    kind: type = type(model.get_submodule(owner))
    source = _source(kind)
    return f"self.{own}(" in source or f"self.{own}.weight" not in source


def add_adapters(
    model: Model,
    include: Selector | Iterable[Selector] = nn.Linear,
    **options: Unpack[QuantumOptions],
) -> Model:
    """Give linear layers a residual block each, in place, and freeze all but the adapters.

    A block's last map starts at zero, so the model's outputs are unchanged until it is trained.

    >>> model = add_adapters(nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 2)), include="0")
    >>> [name for name, parameter in model.named_parameters() if parameter.requires_grad][:2]
    ['0.adapter.down.weight', '0.adapter.down.bias']

    Args:
        model: Any torch module. It is also returned.
        include: Names or patterns such as "*.attention.*". By default, every `nn.Linear` that its
            owner calls.
    """
    options = with_one_backend(options)
    if resolve(options).projection != "linear":
        raise CircuitError('an adapter needs projection="linear", so that it can start at zero')
    layers = {n: m for n, m in candidates(model, [nn.Linear]).items() if _is_called(model, n)}
    names = select(layers, include, "linear layer that its owner calls")
    if not names:
        raise CircuitError(f"nothing to adapt; name layers with include= from: {listed(layers)}")
    trained = {id(p) for adapter in _adapters(model).values() for p in adapter.parameters()}
    for parameter in model.parameters():
        if id(parameter) not in trained:
            parameter.requires_grad_(False)
    for layer in dict.fromkeys(layers[name] for name in names):
        _adapt(layer, options)  # type: ignore[arg-type]
    leave_fused_paths(model)
    return model


def start_at_zero(last: nn.Module) -> None:
    for parameter in last.parameters():
        nn.init.zeros_(parameter)


def _adapt(layer: nn.Linear, options: QuantumOptions) -> None:
    sizes, weight = (layer.in_features, layer.out_features), layer.weight
    block = LowQubitVQC(*sizes, device=weight.device, dtype=weight.dtype, **options)
    start_at_zero(block.up)
    # As torch's parametrisations do. The layer keeps its hooks, and every reference to it.
    layer.__class__ = AdaptedLinear
    layer.adapter = block.train(layer.training)


def _adapters(model: nn.Module) -> dict[str, nn.Module]:
    return {n: m.adapter for n, m in model.named_modules() if isinstance(m, AdaptedLinear)}


def _state(model: nn.Module) -> dict[str, Tensor]:
    if not (adapters := _adapters(model)):
        raise CircuitError("the model has no adapters; call add_adapters first")
    return {
        key: tensor
        for name, adapter in adapters.items()
        for key, tensor in adapter.state_dict(prefix=f"{name}.adapter.".lstrip(".")).items()
    }


def _circuits(model: nn.Module) -> str:
    """What an adapter's weights mean, apart from their shapes."""
    parts = (part for adapter in _adapters(model).values() for part in adapter.modules())
    # An unentangled control runs another circuit than its template's.
    banks = dict.fromkeys(
        (getattr(bank.vqc, "circuit", bank.template.circuit), bank.clip)
        for bank in parts
        if isinstance(bank, CircuitBank)
    )
    return json.dumps([[circuit.to_json(), clip and float(clip)] for circuit, clip in banks])


def save_adapters(model: nn.Module, path: str | PathLike[str]) -> None:
    """Write a model's adapters, and none of its own weights, as a safetensors file."""
    from safetensors.torch import save_file

    save_file(_state(model), path, {"circuits": _circuits(model)})


def load_adapters(model: Model, path: str | PathLike[str]) -> Model:
    """Read `save_adapters`' file into a model that was given the same adapters."""
    from safetensors import SafetensorError, safe_open

    own = _state(model)
    try:
        with safe_open(path, "pt") as file:
            stored = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            circuits = (file.metadata() or {}).get("circuits")
    except (OSError, SafetensorError) as error:
        raise CircuitError(f"cannot read adapters from {path}: {error}") from None
    shapes = ({(key, tensor.shape) for key, tensor in state.items()} for state in (own, stored))
    if different := set.symmetric_difference(*shapes):
        raise CircuitError(f"the adapters in {path} are not this model's: see {min(different)[0]}")
    if circuits != _circuits(model):
        raise CircuitError(
            f"the adapters in {path} have another template, control or clip than this model's"
        )
    model.load_state_dict(stored, strict=False)
    return model
