"""Recompiling for one weight vector, for simulators whose cost is for each gate of each row."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from .._ir.angles import Weight
from .._ir.gates import Gate
from .._ir.operations import merge_fixed
from .._lowering.program import Program
from .._plugins.executable import Executable


def _at(program: Program, weights: Sequence[float]) -> Program:
    operations = list(program.operations)
    for place, angle in program.driven.items():
        if isinstance(gate := operations[place], Gate) and isinstance(angle, Weight):
            operations[place] = gate.with_angles([angle.at(weights)])
    return replace(program, operations=tuple(merge_fixed(operations)))


class Specialised(Executable):
    """From `min_rows` rows a group, it pays to `load` again with the weights fixed and fused."""

    def __init__(
        self, program: Program, load: Callable[[Program], Executable], min_rows: int
    ) -> None:
        self.program, self.load, self.min_rows = program, load, min_rows
        self.general = load(program)
        self.max_rows = self.general.max_rows

    def explain(self, groups: int, rows: int) -> str:
        return self.general.explain(groups, rows)

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        if inputs.shape[1] < self.min_rows:
            return self.general.forward(inputs, weights)
        groups = zip(inputs.split(1), weights.split(1), strict=True)
        return torch.cat(
            [self.load(_at(self.program, w[0].tolist())).forward(x, w) for x, w in groups]
        )
