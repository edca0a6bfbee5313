"""Quanvolutions: each patch through a random circuit (Henderson and others, 2020)."""

import math
import random
from itertools import count
from typing import Any, ClassVar, Unpack

import numpy as np
import torch
from torch import Tensor, nn

from qspeech_core import (
    Circuit,
    CircuitError,
    Encoding,
    Gate,
    Input,
    Template,
    Variational,
    Weight,
    whole_number,
)

from ._bank import CircuitBank
from ._conv import Size, patches
from ._options import QuantumOptions, resolve
from ._projection import without_storage
from ._vqc import VQC

MAX_PATCH = 16
_CNOT_SHARE = 0.3


def _random_template(n_qubits: int, depth: int, stream: random.Random) -> Template:
    """RY(πx), then `depth` × (a rotation about a random axis on each qubit, among random CNOTs)."""

    # Of all seeded streams, only `random()` is promised to stay the same between versions.
    def below(limit: int) -> int:
        return int(stream.random() * limit)

    stages: list[Any] = [Encoding(Gate("ry", [q], math.pi * Input(q)) for q in range(n_qubits))]
    weights = map(Weight, count())
    for _ in range(depth):
        gates, waiting = [], list(range(n_qubits))
        while waiting:
            qubit = waiting.pop(below(len(waiting)))
            gates.append(Gate("r" + "xyz"[below(3)], [qubit], next(weights)))
            is_last_chance = not waiting and len(gates) == n_qubits
            if n_qubits > 1 and (stream.random() < _CNOT_SHARE or is_last_chance):
                gates.append(Gate("cx", [qubit, (qubit + 1 + below(n_qubits - 1)) % n_qubits]))
        stages.append(Variational(gates))
    return Template(Circuit(n_qubits, stages), n_qubits)


class _Quanv(nn.Module):
    twin: ClassVar[Any]

    def __init__(
        self,
        in_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        trainable: bool = False,
        seed: int = 0,
        **options: Unpack[QuantumOptions],
    ) -> None:
        super().__init__()
        window: dict[str, Any] = {"kernel_size": kernel_size, "stride": stride, "padding": padding}
        window |= {"dilation": dilation, "padding_mode": padding_mode}
        twin = without_storage(self.twin, in_channels, groups, groups=groups, **window)
        self.in_channels, self.groups, self.has_bias = in_channels, groups, True
        self.kernel_size, self.stride, self.dilation = twin.kernel_size, twin.stride, twin.dilation
        self.padding, self.padding_mode = twin.padding, twin.padding_mode
        size, stream = twin.weight[0].numel(), random.Random(whole_number("seed", seed, 0))
        settings = resolve(_with_template(size, stream, options))
        if settings.template.width != size:
            raise CircuitError(
                f"a patch has {size} values, and the circuit takes {settings.template.width}"
            )
        self.patches = patches(self.twin, in_channels, window)
        self.bank = CircuitBank(groups * settings.n_circuits, settings, device=device, dtype=dtype)
        self.out_channels = self.bank.out_features
        if isinstance(vqc := self.bank.vqc, VQC):
            angles = np.array([stream.random() for _ in range(vqc.weight.numel())])
            with torch.no_grad():
                vqc.weight.copy_(torch.from_numpy(2 * np.pi * angles).view_as(vqc.weight))
        self.bank.requires_grad_(trainable)

    def forward(self, input: Tensor) -> Tensor:
        axis = -1 - len(self.kernel_size)
        each_group = self.patches(input).movedim(axis, -1).unflatten(-1, (self.groups, 1, -1))
        copies = each_group.expand(*each_group.shape[:-2], self.bank.count // self.groups, -1)
        return self.bank(copies.flatten(-3)).movedim(-1, axis).contiguous()


def _with_template(size: int, stream: random.Random, options: QuantumOptions) -> QuantumOptions:
    if options.get("projection", "linear") != "linear":
        raise CircuitError("a quanvolution has no projection; QConv1d and QConv2d have")
    if "template" in options:
        return {"n_qubits": size} | options if isinstance(options["template"], str) else options
    if options.get("n_qubits", size) != size:
        raise CircuitError(
            f"a patch of {size} values takes {size} qubits, not {options['n_qubits']}"
        )
    if size > MAX_PATCH:
        raise CircuitError(
            f"a patch of {size} values would take {size} qubits, and the limit is {MAX_PATCH}; "
            "give groups=in_channels to read each channel on its own"
        )
    depth = whole_number("depth", options.get("depth", 1), 1, 1000)
    return options | {"template": _random_template(size, depth, stream), "depth": 1}


class Quanv1d(_Quanv):
    """Each patch through a seeded random circuit, with one qubit a value and one channel a qubit.

    A patch has in_channels / groups × kernel_size values, which should lie between 0 and 1. The
    output has `out_channels` = in_channels × kernel_size × n_circuits channels.

    >>> Quanv1d(1, 4, stride=2)(torch.rand(3, 1, 10)).shape
    torch.Size([3, 4, 4])

    Args:
        trainable: Whether the circuit's angles are trained.
        seed: Chooses the gates and their first angles. A `state_dict` holds only the angles.
        **options: The layers' keywords, apart from `projection`. A `template` takes the random
            circuit's place.
    """

    twin = nn.Conv1d


class Quanv2d(_Quanv):
    """`Quanv1d` for images and spectrograms.

    >>> Quanv2d(1, 2, stride=2)(torch.rand(3, 1, 40, 50)).shape
    torch.Size([3, 4, 20, 25])
    """

    twin = nn.Conv2d
