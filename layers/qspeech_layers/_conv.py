"""Convolutions that run a block on each window."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Unpack

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_core import CircuitError, Measurement

from ._bank import CircuitBank
from ._initialising import SelfInitialising
from ._options import QuantumOptions, resolve
from ._projection import FixedMap, projection, without_storage

Size = int | Sequence[int]


def patches(twin: Any, channels: int, window: dict[str, Any]) -> FixedMap:
    """A map that gives each tap of each channel a channel of its own."""
    taps = without_storage(twin, 1, 1, **window).weight.numel()
    cut = without_storage(twin, channels, channels * taps, groups=channels, bias=False, **window)
    return FixedMap(cut, np.eye(taps))


class _QConv(SelfInitialising):
    twin: ClassVar[Any]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: torch.dtype | None = None,
        **options: Unpack[QuantumOptions],
    ) -> None:
        super().__init__()
        window: dict[str, Any] = {"kernel_size": kernel_size, "stride": stride, "padding": padding}
        window |= {"dilation": dilation, "padding_mode": padding_mode}
        # A twin without storage checks the arguments, and spells them as torch does.
        twin = without_storage(self.twin, in_channels, out_channels, groups=groups, **window)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = twin.kernel_size, twin.stride, twin.dilation
        self.padding, self.padding_mode = twin.padding, twin.padding_mode
        self.has_bias = bias
        self.plain = options.get("projection") == "none"
        factory = {"device": device, "dtype": dtype}
        if self.plain:
            self._build_plain(window, bias, options, factory)
            return
        settings = resolve(options)
        bank = CircuitBank(groups * settings.n_circuits, settings, **factory)
        conv = partial(projection, settings, groups, bias, self.twin)
        self.down = conv(in_channels, bank.in_features, groups=groups, **window, **factory)
        self.bank = bank
        self.up = conv(bank.out_features, out_channels, 1, groups=groups, **factory)

    def _build_plain(
        self, window: dict[str, Any], bias: bool, options: QuantumOptions, factory: dict[str, Any]
    ) -> None:
        taps = math.prod(self.kernel_size)
        if isinstance(options.get("template", ""), str):
            options.setdefault("n_qubits", taps)
        settings = resolve(options)
        if settings.template.width != taps:
            raise CircuitError(
                f'projection="none" needs one circuit input for each of the kernel\'s {taps} taps, '
                f"but the circuit takes {settings.template.width}"
            )
        if settings.n_circuits > 1 or settings.control == "identity":
            raise CircuitError(
                'projection="none" has one circuit for each output channel and no other weights, '
                'so it takes neither n_circuits nor control="identity"'
            )
        circuit = settings.template.circuit.measuring(Measurement(["Z0"]))
        settings = replace(settings, template=replace(settings.template, circuit=circuit))
        self.down = patches(self.twin, self.in_channels, window)
        self.bank = CircuitBank(self.out_channels, settings, **factory)
        self.bias = nn.Parameter(torch.zeros(self.out_channels, **factory)) if bias else None

    def reset_parameters(self) -> None:
        if self.plain and self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        axis = -1 - len(self.kernel_size)
        features = self.down(input).movedim(axis, -1)
        measured = self._plain(features) if self.plain else self.bank(features)
        measured = measured.movedim(-1, axis).contiguous()
        return measured if self.plain else self.up(measured)

    def _plain(self, windows: Tensor) -> Tensor:
        bank, taps = self.bank, self.bank.template.width
        per_group = self.in_channels // self.groups
        # Every output channel of a group reads the same angles, so they are encoded only once.
        angles = bank.template(windows.unflatten(-1, (self.groups, per_group, taps)), bank.clip)
        readers = self.out_channels // self.groups
        # Contiguous, or flattening the rows would copy them once for each reader.
        shared = angles.transpose(-3, -2).contiguous()[..., None, :]
        rows = shared.expand(*shared.shape[:-2], readers, -1).flatten(-3, -2)
        outputs = bank.vqc(rows)[..., 0].sum(-2)
        return outputs if self.bias is None else outputs + self.bias


class QConv1d(_QConv):
    """The twin of `nn.Conv1d`: a block on each window, whose first linear map is a convolution.

    `projection="none"` is the plain-VQC baseline: one qubit for each kernel tap, and one circuit
    for each output channel, whose ⟨Z₀⟩ is summed over the input channels.

    >>> QConv1d(16, 32, 3, padding="same", n_circuits=8)(torch.randn(2, 16, 50)).shape
    torch.Size([2, 32, 50])
    """

    twin = nn.Conv1d


class QConv2d(_QConv):
    """The twin of `nn.Conv2d`. See `QConv1d`.

    >>> QConv2d(1, 8, 3, stride=2)(torch.randn(2, 1, 9, 9)).shape
    torch.Size([2, 8, 4, 4])
    """

    twin = nn.Conv2d
