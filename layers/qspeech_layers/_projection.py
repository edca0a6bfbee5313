"""The classical maps into and out of the circuits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from qspeech_core import CircuitError, Constant

from ._options import Settings


class _Uninitialised(TorchFunctionMode):
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        is_initialiser = getattr(function, "__module__", None) == nn.init.__name__
        return None if is_initialiser else function(*args, **kwargs or {})


def without_storage(build: Callable[..., nn.Module], *sizes: Any, **more: Any) -> Any:
    """A classical layer that has only its shapes, and has checked its arguments."""
    # Drawing weights on the meta device would import sympy, which takes half a second.
    with _Uninitialised():
        return build(*sizes, **more | {"device": "meta"})


class FixedMap(nn.Module):
    """A linear or convolutional layer whose weight is copies of `matrix`, one below the other.

    The weight is no buffer, since `to_empty` and `from_pretrained` fill a buffer that no
    `state_dict` holds with garbage.

    Args:
        shaped: The layer that gives the sizes and the window. It may be on the meta device.
    """

    def __init__(self, shaped: Any, matrix: np.ndarray) -> None:
        super().__init__()
        shape = shaped.weight.shape
        self.matrix = Constant(np.tile(matrix, (shape[0] // len(matrix), 1)).reshape(shape))
        self._apply_weight = getattr(shaped, "_conv_forward", functional.linear)

    def forward(self, input: Tensor) -> Tensor:
        return self._apply_weight(input, self.matrix.like(input), None)


def is_plain_linear(layer: nn.Module) -> bool:
    """Whether reading a layer's weight gives what calling it does.

    Adapters replace the layer, and pruning and per-sample gradients work through its hooks.
    """
    return type(layer) is nn.Linear and not is_hooked(layer)


def is_hooked(module: nn.Module) -> bool:
    """Whether something must see every call, which only the module's own call gives it."""
    forward = module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)
    return bool(forward or module._backward_hooks or module._backward_pre_hooks)


def projection(
    settings: Settings,
    count: int,
    bias: bool,
    build: Callable[..., nn.Module],
    *sizes: Any,
    **more: Any,
) -> Any:
    """A linear or convolutional layer whose rows are the maps of `count` blocks."""
    if settings.projection == "none":
        raise CircuitError('projection="none" is only for convolutions')
    if settings.projection == "linear":
        return build(*sizes, bias=bias, **more)
    shaped = without_storage(build, *sizes, bias=False, **more)
    n_out, n_in = len(shaped.weight) // count, shaped.weight[0].numel()
    places = (np.arange(n_out) + 0.5) * n_in / n_out - 0.5
    distances = np.abs(places.clip(0, n_in - 1)[:, None] - np.arange(n_in))
    return FixedMap(shaped, (1 - distances).clip(min=0))
