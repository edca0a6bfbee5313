"""Simulating a packed chip one patch at a time. So no crosstalk is modelled."""

from collections.abc import Callable

import torch
from torch import Tensor

from .._lowering.parts import parts_of
from .._lowering.program import Program
from .executable import Executable


class Apart(Executable):
    def __init__(self, program: Program, load: Callable[[Program], Executable]) -> None:
        self.parts = [(part, load(part.program)) for part in parts_of(program)]
        self.max_rows = min(executable.max_rows for _, executable in self.parts)
        self.order = torch.tensor([o for part, _ in self.parts for o in part.outputs]).argsort()

    def explain(self, groups: int, rows: int) -> str:
        return (
            f"{len(self.parts)} parts apart, the first by {self.parts[0][1].explain(groups, rows)}"
        )

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        outputs = [
            torch.as_tensor(
                executable.forward(inputs[..., part.inputs], weights[..., part.weights])
            )
            for part, executable in self.parts
        ]
        return torch.cat(outputs, -1)[..., self.order]
