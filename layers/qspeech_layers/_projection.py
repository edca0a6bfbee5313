"""The classical maps into and out of the circuits."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from qspeech_core import CircuitError

from ._options import Settings

Layer = TypeVar("Layer", bound=nn.Module)


def with_fixed_weight(layer: Layer, matrix: Tensor) -> Layer:
    """Replace a layer's weight with untrained copies of `matrix`, one below the other."""
    old = layer.get_parameter("weight")
    del layer.weight
    weight = matrix.repeat(len(old) // len(matrix), 1).view_as(old).to(old)
    layer.register_buffer("weight", weight, persistent=False)
    return layer


def projection(
    settings: Settings,
    count: int,
    bias: bool,
    build: Callable[..., Layer],
    *sizes: Any,
    **more: Any,
) -> Layer:
    """A linear or convolutional layer whose rows are the maps of `count` blocks."""
    if settings.projection == "none":
        raise CircuitError('projection="none" is only for convolutions')
    if settings.projection == "linear":
        return build(*sizes, bias=bias, **more)
    # Linear interpolation is a fixed matrix, so it needs no code path of its own.
    layer = build(*sizes, bias=False, **more)
    weight = layer.get_parameter("weight")
    n_out, n_in = len(weight) // count, weight[0].numel()
    places = (torch.arange(n_out, dtype=torch.float64) + 0.5) * n_in / n_out - 0.5
    distances = (places.clamp(0, n_in - 1)[:, None] - torch.arange(n_in)).abs()
    return with_fixed_weight(layer, (1 - distances).clamp(min=0))
