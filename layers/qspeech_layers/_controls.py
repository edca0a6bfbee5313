"""Turning a finished model into one of its controls, or into its classical twin."""

from typing import Any, cast

import torch
from torch import nn

from qspeech_core import CircuitError

from ._adapters import AdaptedLinear, start_at_zero
from ._adopted import AdoptedLayer, Arrangement
from ._attention import QAttention
from ._bank import CircuitBank, LinearControl, unentangled
from ._convert import TWINS, twin_arguments
from ._kernel import QuantumKernel
from ._quanv import Quanv1d, Quanv2d
from ._vqc import VQC, RowsFirstVQC

_CONTROLS = ("identity", "linear", "unentangled", "classical")


class _GroupsFirst(nn.Module):
    """A `LinearControl` that is called as a `VQC` with `n_circuits` is."""

    def __init__(self, control: LinearControl) -> None:
        super().__init__()
        self.control = control

    def forward(self, inputs: Any) -> Any:
        return self.control(inputs.movedim(0, -2)).movedim(-2, 0)


def _stand_in(vqc: VQC, control: str) -> nn.Module:
    circuit = vqc.circuit
    factory: dict[str, Any] = {"device": vqc.weight.device, "dtype": vqc.weight.dtype}
    is_grouped = vqc.weight.ndim == 2
    if control == "unentangled":
        if (kept := unentangled(circuit)) == circuit:
            return vqc
        return type(vqc)(kept, vqc.n_circuits if is_grouped else None, vqc.backend, **factory)
    if control == "identity":
        if circuit.n_inputs != circuit.n_outputs:
            raise CircuitError(
                f"the identity cannot stand in for a circuit with {circuit.n_inputs} inputs and "
                f'{circuit.n_outputs} outputs; build its layer with control="identity"'
            )
        return nn.Identity()
    if not is_grouped:
        return nn.Linear(circuit.n_inputs, circuit.n_outputs, **factory)
    linear = LinearControl(circuit, vqc.n_circuits, **factory)
    return linear if isinstance(vqc, RowsFirstVQC) else _GroupsFirst(linear)


class _Arranged(nn.Module):
    """The control for an adopted layer's circuit, with that layer's shapes."""

    def __init__(self, control: nn.Module, arrangement: Arrangement) -> None:
        super().__init__()
        self.control, self.arrangement = control, arrangement

    def forward(self, inputs: Any) -> Any:
        return self.arrangement(self.control, inputs)


def _for_adopted(layer: AdoptedLayer, control: str) -> nn.Module:
    weights = layer.flat_weights()
    vqc = VQC(layer.circuit, None, layer.backend, weights.device, weights.dtype)
    found = _stand_in(vqc, control)
    return layer if found is vqc else _Arranged(found, layer.arrangement)


def _torch_twin(layer: nn.Module) -> nn.Module | None:
    if isinstance(layer, QuantumKernel):
        # Its bank becomes the identity, which leaves a Gaussian kernel on the features.
        layer.bank.vqc = nn.Identity()
        return layer
    if isinstance(layer, QAttention) and layer.is_called_in_parts:
        # torch's attention has no such parts. With linear projections, this layer is its own twin.
        layer.before_heads = layer.after_heads = None
        return None
    kinds = [(twin, kind) for twin, (kind, _) in TWINS.items()]
    for twin, kind in [*kinds, (nn.Conv1d, Quanv1d), (nn.Conv2d, Quanv2d)]:
        if isinstance(layer, cast(type, kind)):
            own: dict[str, Any] = {"bias": layer.has_bias}
            if isinstance(layer, QAttention):
                own["add_bias_kv"] = layer.bias_kv is not None
            return twin(**twin_arguments(layer, twin), **own)
    if isinstance(layer, CircuitBank):
        like = next(layer.parameters(), torch.empty(0))
        return nn.Linear(layer.in_features, layer.out_features, True, like.device, like.dtype)
    return None


def apply_control(model: nn.Module, control: str) -> nn.Module:
    """Replace, in place, every circuit of a model with a newly initialised control.

    "classical" replaces each quantum layer with its `torch.nn` twin. The others are those of the
    layers' `control` keyword, and leave alone a layer that was built with one.

    >>> from qspeech_layers import QConv1d
    >>> apply_control(nn.Sequential(QConv1d(1, 8, 3)), "classical")[0]
    Conv1d(1, 8, kernel_size=(3,), stride=(1,))
    """
    if control not in _CONTROLS:
        raise CircuitError(f"control must be one of {', '.join(_CONTROLS)}, got {control!r}")
    # A layer that is used in two places stays one layer.
    replaced: dict[nn.Module, nn.Module] = {}

    def visit(module: nn.Module) -> nn.Module:
        if module not in replaced:
            twin = _torch_twin(module) if control == "classical" else None
            if isinstance(module, VQC):
                twin = _stand_in(module, control)
                twin.requires_grad_(module.weight.requires_grad)
            elif isinstance(module, AdoptedLayer):
                twin = _for_adopted(module, control)
            if twin is None:
                for name, child in list(module._modules.items()):
                    module._modules[name] = child if child is None else visit(child)
            if isinstance(module, AdaptedLinear) and control == "classical":
                start_at_zero(module.adapter)
            replaced[module] = module if twin is None else twin.train(module.training)
        return replaced[module]

    return visit(model)
