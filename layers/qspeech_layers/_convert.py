"""Replacing a model's layers with their quantum twins."""

import copy
import sys
from collections.abc import Callable, Iterable
from typing import Any, Unpack

from torch import nn

from qspeech_core import CircuitError

from ._attention import QAttention
from ._block import LowQubitVQC
from ._cells import QGRUCell, QLSTMCell
from ._conv import QConv1d, QConv2d
from ._options import QuantumOptions, resolve, with_one_backend
from ._recurrent import QGRU, QLSTM
from ._selecting import Selector, candidates, leave_fused_paths, listed, select

_CONV = "in_channels out_channels kernel_size stride padding dilation groups padding_mode"
_RECURRENT = "input_size hidden_size num_layers batch_first dropout bidirectional"
_ATTENTION = "embed_dim num_heads dropout add_zero_attn kdim vdim batch_first"
# Each twin, and the attributes that it takes as arguments.
TWINS: dict[type, tuple[Callable[..., nn.Module], str]] = {
    nn.Conv1d: (QConv1d, _CONV),
    nn.Conv2d: (QConv2d, _CONV),
    nn.GRU: (QGRU, _RECURRENT),
    nn.LSTM: (QLSTM, f"{_RECURRENT} proj_size"),
    nn.GRUCell: (QGRUCell, "input_size hidden_size"),
    nn.LSTMCell: (QLSTMCell, "input_size hidden_size"),
    nn.MultiheadAttention: (QAttention, _ATTENTION),
    nn.Linear: (LowQubitVQC, "in_features out_features"),
}


def twin_arguments(layer: nn.Module, twin: type) -> dict[str, Any]:
    """What a layer of either kind shares with its twin, apart from its biases."""
    arguments = {name: getattr(layer, name) for name in TWINS[twin][1].split()}
    weight = next(layer.parameters(), None)
    return (
        arguments
        if weight is None
        else arguments | {"device": weight.device, "dtype": weight.dtype}
    )


def _twin(layer: nn.Module, options: QuantumOptions) -> nn.Module:
    build, arguments = TWINS[type(layer)][0], twin_arguments(layer, type(layer))
    if isinstance(layer, nn.MultiheadAttention):
        arguments |= {
            "bias": layer.in_proj_bias is not None,
            "add_bias_kv": layer.bias_k is not None,
        }
    else:
        arguments["bias"] = layer.bias is not None and layer.bias is not False
    return build(**arguments, **options).train(layer.training)


def _select(
    layers: dict[str, nn.Module], include: Selector | Iterable[Selector] | None
) -> list[str]:
    if include is None:
        names = [name for name, layer in layers.items() if type(layer) is not nn.Linear]
    else:
        names = select(layers, include, "layer that has a twin")
    if not names:
        raise CircuitError(f"nothing to convert; name layers with include= from: {listed(layers)}")
    return names


def convert(
    model: nn.Module,
    include: Selector | Iterable[Selector] | None = None,
    *,
    verbose: bool = True,
    **options: Unpack[QuantumOptions],
) -> nn.Module:
    """A copy of a model in which the chosen layers are newly initialised quantum twins.

    The copy's `converted_layers` maps each replaced layer's name to what became of it.

    Args:
        model: Any torch module. It is left as it is.
        include: Layer types, names or patterns such as "encoder.*". By default, every convolution,
            recurrent layer and attention. `nn.Linear` is replaced only when it is chosen here.
        verbose: Whether to list the replacements on standard error.

    >>> model = nn.Sequential(nn.Conv1d(1, 8, 3), nn.ReLU(), nn.Conv1d(8, 8, 3))
    >>> convert(model, include="2", n_qubits=2, verbose=False).converted_layers
    {'2': 'Conv1d → QConv1d'}
    """
    options = with_one_backend(options)
    resolve(options)
    model = copy.deepcopy(model)
    layers = candidates(model, TWINS)
    names = _select(layers, include)
    # A layer that is used in two places stays one layer.
    twins = {layer: _twin(layer, options) for layer in dict.fromkeys(layers[n] for n in names)}
    replaced = {}
    for name, layer in layers.items():
        if layer in twins:
            replaced[name] = f"{type(layer).__name__} → {type(twins[layer]).__name__}"
            if name:
                model.set_submodule(name, twins[layer])
            else:
                model = twins[layer]
    leave_fused_paths(model)
    vars(model)["converted_layers"] = replaced
    if verbose:
        print(
            *(f"{name or '(the model)'}: {change}" for name, change in replaced.items()),
            sep="\n",
            file=sys.stderr,
        )
    return model
