"""A state in plain torch, to which each block is one real matrix product.

Real arithmetic keeps it exportable to ONNX, and lets one loop serve amplitudes and Pauli values.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Constant, Weight

from .._plans.blocks import Block, Phases, factors, table_size
from .angles import Angles

ROWS, PARTS = "rows", "real and imaginary"


@dataclass(frozen=True)
class State:
    """A tensor with a group axis, and then axes by name, in the order that was last needed."""

    values: Tensor
    axes: tuple[Hashable, ...]

    def starting_with(self, front: Sequence[Hashable]) -> "State":
        axes = (*front, *(axis for axis in self.axes if axis not in front))
        return State(self.values.permute(0, *(1 + self.axes.index(axis) for axis in axes)), axes)

    def times(self, matrix: Tensor, front: Sequence[Hashable]) -> "State":
        """Apply matrices (G, d, d) to these axes, or matrices (G, R, d, d) each to its row."""
        own_rows = [ROWS] if matrix.ndim == 4 else []
        moved, first = self.starting_with([*own_rows, *front]), 1 + len(own_rows)
        last = first + len(front)
        columns = moved.values[..., None].flatten(last).flatten(first, last - 1)
        product = matrix @ columns
        return State(product.view(*product.shape[:first], *moved.values.shape[first:]), moved.axes)


class Blocks:
    """The matrices of some blocks, all built in one batched product.

    Args:
        size: 2 for complex amplitudes, or 4 for real Pauli values.
    """

    def __init__(self, items: Sequence[Block | Phases], width: int, size: int) -> None:
        blocks = [item for item in items if isinstance(item, Block)]
        self.axes: dict[Block, list[Hashable]] = {}
        self.places: dict[Block, int] = {}
        count, length = table_size(blocks)
        parts = np.zeros(
            (count, length, 3, size**width, size**width), complex if size == 2 else float
        )
        parts[:, :, 0] = np.eye(size**width)
        angles = np.full((count, length), Weight(0))
        place = 0
        for block in blocks:
            qubits = block.axes(width)
            self.axes[block], self.places[block] = [PARTS] * (size == 2) + [*qubits], place
            for input_part in range(1 if block.input is None else 3):
                for column, (own, angle) in enumerate(factors(block, qubits, size, input_part)):
                    parts[place, column], angles[place, column] = own, angle or Weight(0)
                place += 1
        if size == 2:
            parts = np.block([[parts.real, -parts.imag], [parts.imag, parts.real]])
        self.is_fixed = not any(block.n_weights for block in blocks)
        # Reversing each factor's number puts neighbours in opposite halves, in every round.
        order = np.arange(length).reshape([2] * (length.bit_length() - 1)).T.ravel()
        self.parts = Constant(parts[:, 0, 0] if self.is_fixed else parts[:, order].swapaxes(0, 1))
        self.weights = Angles.of(angles[:, order].T.ravel())
        driven = {block: block.input for block in blocks if block.input is not None}
        self.inputs = Angles.of(driven.values())
        self.inputs_of = {block: number for number, block in enumerate(driven)}

    def at(self, weights: Tensor) -> Tensor:
        """The matrices (·, G, d, d): one for a block, or three for a block with an input."""
        parts = self.parts.like(weights)
        if self.is_fixed:
            return parts[:, None]
        length, count, _, *shape = parts.shape
        terms = self.weights.trigonometry(weights).transpose(0, 1)
        product = torch.bmm(terms, parts.flatten(3).flatten(0, 1)).view(-1, *shape)
        for _ in range(length.bit_length() - 1):
            earlier, later = product.chunk(2)
            product = torch.bmm(later, earlier)
        return product.view(count, len(weights), *shape)

    def run(self, state: State, matrices: Tensor, inputs: Tensor | None = None) -> State:
        """Apply all the blocks in turn. `inputs` are needed if any of them takes one."""
        if inputs is None or not self.inputs_of:
            return self.apply(state, matrices, matrices.new_empty(1, 1, 0, 3))
        return self.apply(state, matrices, self.inputs.trigonometry(inputs))

    def apply(self, state: State, matrices: Tensor, terms: Tensor) -> State:
        """`terms` (G, R, ·, 3) are (1, cos θ, sin θ) for each block that takes an input."""
        each_matrix, each_input = matrices.unbind(), terms.unbind(2)
        for block, place in self.places.items():
            matrix = each_matrix[place]
            if block in self.inputs_of:
                parts, own = torch.stack(each_matrix[place : place + 3], 1), self.inputs_of[block]
                matrix = (each_input[own] @ parts.flatten(2)).unflatten(2, parts.shape[2:])
            state = state.times(matrix, self.axes[block])
        return state
