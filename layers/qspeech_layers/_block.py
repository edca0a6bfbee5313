"""The low-qubit block, of which every other layer is made."""

# Dynamo cannot evaluate the annotations of a nested function.
from __future__ import annotations

from collections.abc import Callable
from typing import Any, Unpack, cast

import torch
from torch import Tensor, nn

from qspeech_core import CircuitError, whole_number

from ._bank import CircuitBank
from ._options import QuantumOptions, Settings, resolve
from ._projection import is_plain_linear, projection


def check_features(name: str, tensor: Tensor, size: int) -> None:
    if not tensor.ndim or tensor.shape[-1] != size:
        raise CircuitError(f"{name} must have shape (..., {size}), got {tuple(tensor.shape)}")


def _stacked(layer: nn.Module, count: int) -> Callable[[Tensor], Tensor]:
    """A layer's rows as `count` separate maps: (..., count · in) → (count, ..., out)."""

    def by_calling(values: Tensor) -> Tensor:
        every_pair = layer(values.unflatten(-1, (count, -1))).unflatten(-1, (count, -1))
        return every_pair.diagonal(0, -3, -2).movedim(-1, 0)

    if not is_plain_linear(layer):
        return by_calling
    linear = cast(nn.Linear, layer)
    weight = linear.weight.unflatten(0, (count, -1)).mT
    bias = None if linear.bias is None else linear.bias.view(count, 1, -1)

    def by_weight(values: Tensor) -> Tensor:
        rows = values.flatten(0, -2).unflatten(1, (count, -1)).transpose(0, 1)
        mapped = torch.bmm(rows, weight) if bias is None else torch.baddbmm(bias, rows, weight)
        return mapped if values.ndim == 2 else mapped.unflatten(1, values.shape[:-1])

    return by_weight


class Blocks(nn.Module):
    """`count` blocks whose circuits share one backend call."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        count: int,
        bias: bool,
        settings: Settings,
        **factory: Any,
    ) -> None:
        super().__init__()
        self.in_features = whole_number("the input size", in_features, 1)
        self.out_features = whole_number("the output size", out_features, 1)
        self.count, self.has_bias = count, bias
        bank = CircuitBank(count * settings.n_circuits, settings, **factory)
        linear = settings, count, bias, nn.Linear
        self.down = projection(*linear, in_features, bank.in_features, **factory)
        self.bank = bank
        self.up = projection(*linear, bank.out_features // count, count * out_features, **factory)

    @torch.no_grad()
    def start_linear(self) -> None:
        """Initialise for blocks in series, so that a signal gets through them from the first step.

        Entangled outputs are products of sines and cosines, flat at zero and well below 1 in size.
        """
        if isinstance(self.down, nn.Linear):
            if self.down.bias is not None:
                self.down.bias.copy_(0.7 * torch.randn_like(self.down.bias).sign())
            self.up.weight.mul_(3)

    def prepare(self) -> Callable[[Tensor], Tensor]:
        """The part after `down`, for one sequence: (rows, features) → (count, rows, out)."""
        bank, up = self.bank.prepare(), _stacked(self.up, self.count)
        return lambda features: up(bank(features))

    def each(self, values: Tensor) -> Tensor:
        """Each block on an input of its own: (..., count · in) → (..., count · out)."""
        features = _stacked(self.down, self.count)(values).movedim(0, -2).flatten(-2)
        return _stacked(self.up, self.count)(self.bank(features)).movedim(0, -2).flatten(-2)


class LowQubitVQC(Blocks):
    """The twin of `nn.Linear`: linear → clip → arctan → circuits → ⟨Z⟩ → linear.

    >>> LowQubitVQC(64, 10, n_qubits=4, n_circuits=2)(torch.randn(5, 64)).shape
    torch.Size([5, 10])
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
        **options: Unpack[QuantumOptions],
    ) -> None:
        settings = resolve(options)
        super().__init__(in_features, out_features, 1, bias, settings, device=device, dtype=dtype)

    def forward(self, input: Tensor) -> Tensor:
        check_features("input", input, self.in_features)
        return self.up(self.bank(self.down(input)))


class QuantumHead(LowQubitVQC):
    """A classifier for an embedding: the block with the "transfer" template as its default.

    Linear → H, RY(xπ/2) → `depth` × (RX, RY, RZ on each qubit, CNOT ring) → ⟨Z⟩ → linear.

    >>> QuantumHead(256, 2)(torch.randn(5, 256)).shape
    torch.Size([5, 2])
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int = 2,
        bias: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
        **options: Unpack[QuantumOptions],
    ) -> None:
        options.setdefault("template", "transfer")
        super().__init__(in_features, n_classes, bias, device, dtype, **options)
