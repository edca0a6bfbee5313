"""M5 (Dai et al., 2017) and QM5: four convolutional blocks on the raw waveform."""

from collections.abc import Callable, Collection
from typing import Any, Unpack, cast

import torch
from torch import Tensor, nn

from qspeech_core import CircuitError
from qspeech_layers import QConv1d, QuantumOptions, with_one_backend

from ._padding import valid_steps

_CHANNELS = (32, 32, 64, 64)
_FIRST_KERNEL, _FIRST_STRIDE, _KERNEL, _POOL = 80, 16, 3, 4
_QUIETEST = 1e-5


class M5(nn.Module):
    """Waveforms (batch, samples) or (batch, 1, samples) → logits (batch, n_classes).

    Each waveform is scaled to a root mean square of 1. Each block is a convolution, batch norm,
    ReLU and a max-pool of 4. Then come an average over time and a linear layer.

    Args:
        n_classes: The number of words.
        convolutions: For a block's number, from 1, what to build in place of `nn.Conv1d`.
    """

    def __init__(
        self, n_classes: int = 35, convolutions: dict[int, Callable[..., nn.Module]] | None = None
    ) -> None:
        super().__init__()
        self.blocks = nn.Sequential()
        for number, (before, after) in enumerate(zip((1, *_CHANNELS), _CHANNELS, strict=False), 1):
            kernel, stride = (_FIRST_KERNEL, _FIRST_STRIDE) if number == 1 else (_KERNEL, 1)
            build = (convolutions or {}).get(number, nn.Conv1d)
            conv = build(before, after, kernel_size=kernel, stride=stride)
            # ReLU commutes with the maximum, and after it has a quarter of the work.
            self.blocks.append(
                nn.Sequential(conv, nn.BatchNorm1d(after), nn.MaxPool1d(_POOL), nn.ReLU())
            )
        self.classifier = nn.Linear(_CHANNELS[-1], n_classes)

    def embed(self, waveforms: Tensor, lengths: Tensor | None = None) -> Tensor:
        """The classifier's input, (batch, 64)."""
        values = waveforms[:, None] if waveforms.ndim == 2 else waveforms
        if lengths is None:
            level = torch.linalg.vector_norm(values, dim=-1, keepdim=True) / values.shape[-1] ** 0.5
            return self.blocks(values / level.clamp(min=_QUIETEST)).mean(-1)
        values = _masked(values, lengths)
        level = (
            torch.linalg.vector_norm(values, dim=-1, keepdim=True) / lengths[:, None, None].sqrt()
        )
        values = values / level.clamp(min=_QUIETEST)
        for block in self.blocks:
            conv: Any = cast(nn.Sequential, block)[0]
            if conv.padding != "same":
                lengths = (lengths - conv.kernel_size[0]) // conv.stride[0] + 1
            lengths = lengths // _POOL
            values = _masked(block(values), lengths)
        return values.sum(-1) / lengths[:, None].clamp(min=1)

    def forward(self, waveforms: Tensor, lengths: Tensor | None = None) -> Tensor:
        """With `lengths`, a clip's result in eval mode does not depend on its padding."""
        return self.classifier(self.embed(waveforms, lengths))


def _masked(values: Tensor, lengths: Tensor) -> Tensor:
    return values * valid_steps(lengths, values.shape[-1])[:, None]


class QM5(M5):
    """`M5` with `QConv1d` in some of its blocks.

    Args:
        n_classes: The number of words.
        quantum_blocks: The blocks that are quantum, numbered from 1.
        kernel_size: The kernel of the quantum blocks, which then pad to keep their length. None
            keeps M5's kernels.

    >>> QM5(10, n_circuits=8)(torch.randn(2, 8000)).shape
    torch.Size([2, 10])
    """

    def __init__(
        self,
        n_classes: int = 35,
        quantum_blocks: Collection[int] = (3, 4),
        kernel_size: int | None = None,
        **options: Unpack[QuantumOptions],
    ) -> None:
        if not quantum_blocks or not set(quantum_blocks) <= {1, 2, 3, 4}:
            raise CircuitError(f"quantum_blocks must be some of 1 to 4, got {quantum_blocks!r}")
        chosen, options = kernel_size, with_one_backend(options)

        def build(before: int, after: int, kernel_size: int, stride: int) -> nn.Module:
            padding: str | int = "same" if chosen and stride == 1 else 0
            return QConv1d(before, after, chosen or kernel_size, stride, padding, **options)

        super().__init__(n_classes, dict.fromkeys(quantum_blocks, build))
