"""Tacotron's CBHG: a bank of convolutions, highway layers and a bidirectional GRU."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._padding import Bidirectional, ConvNorm, valid_steps


class CBHG(nn.Module):
    """(batch, steps, in_size) → (batch, steps, 2 · size)."""

    def __init__(self, in_size: int, size: int, kernels: int, projection_size: int) -> None:
        super().__init__()
        self.bank = nn.ModuleList(ConvNorm(in_size, size, k) for k in range(1, kernels + 1))
        self.widen = ConvNorm(kernels * size, projection_size, 3)
        self.narrow = ConvNorm(projection_size, in_size, 3)
        self.resize = nn.Identity() if in_size == size else nn.Linear(in_size, size, bias=False)
        self.highways = nn.ModuleList(nn.Linear(size, 2 * size) for _ in range(4))
        self.recurrent = Bidirectional(nn.GRU, size, size)

    def forward(self, values: Tensor, lengths: Tensor) -> Tensor:
        valid = valid_steps(lengths, values.shape[1])
        bank = torch.cat([conv(values.mT, valid) for conv in self.bank], 1).relu()
        pooled = functional.max_pool1d(bank, 2, stride=1, padding=1)[..., :-1]
        values = self.resize(values + self.narrow(self.widen(pooled, valid).relu(), valid).mT)
        for highway in self.highways:
            new, gate = highway(values).chunk(2, -1)
            values = values + (gate - 1).sigmoid() * (new.relu() - values)
        return self.recurrent(values, lengths)
