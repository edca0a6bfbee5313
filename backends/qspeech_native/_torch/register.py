"""The portable form of a state vector or density matrix: real matrices applied to tensor axes.

Real arithmetic keeps it exportable to ONNX, and lets one loop serve both kinds of state.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Constant, Input, Parameter, Weight

from .._plans.steps import Map, angle_table
from .angles import Angles


def apply(state: Tensor, matrix: Tensor, axes: Sequence[int]) -> Tensor:
    """Apply matrices (d, d), (G, 1, d, d) or (G, R, d, d) to axes of a state (G, R, ...)."""
    places, ends = [axis + 2 for axis in axes], list(range(-len(axes), 0))
    moved = state.movedim(places, ends)
    columns = moved.flatten(2).unflatten(2, (-1, matrix.shape[-1]))
    return (columns @ matrix.mT).reshape(moved.shape).movedim(ends, places)


class Register:
    """Runs maps on a product state. Neighbours on the same axes are multiplied together first."""

    def __init__(self, start: Sequence[np.ndarray], maps: Iterable[Map], shared: int = 0) -> None:
        """`start` has one vector an axis. Maps commute on the first `shared` axes."""
        self.start = Constant(reduce(np.multiply.outer, start))
        self.blocks: list[tuple[tuple[int, ...], list[tuple[Constant, type, int]]]] = []
        angles: dict[type, list[Parameter]] = defaultdict(list)
        latest: dict[int, int] = {}
        for each in maps:
            own = each.axes[shared:]
            at = max(latest.get(axis, -1) for axis in own)
            if at < 0 or self.blocks[at][0] != each.axes:
                at = len(self.blocks)
                self.blocks.append((each.axes, []))
            latest |= dict.fromkeys(own, at)
            kind = type(each.angle)
            self.blocks[at][1].append((Constant(each.parts), kind, len(angles[kind])))
            if each.angle is not None:
                angles[kind].append(each.angle)
        self.inputs, self.weights = (Angles(angle_table(angles[kind])) for kind in (Input, Weight))

    def at(
        self, weights: Tensor, load: Callable[[Tensor], Tensor] | None = None
    ) -> Callable[[Tensor], Tensor]:
        """The final state (G, R, ...) as a function of the inputs. `load` gives another start."""
        weight_terms = self.weights.trigonometry(weights)[:, None]

        def product(block: list[tuple[Constant, type, int]], input_terms: Tensor) -> Tensor:
            matrices = []
            for constant, kind, index in block:
                parts = constant.like(weights)
                if len(parts) == 1:
                    matrices.append(parts[0])
                else:
                    terms = (input_terms if kind is Input else weight_terms)[:, :, index]
                    matrices.append((terms @ parts.flatten(1)).unflatten(-1, parts.shape[1:]))
            return reduce(torch.matmul, reversed(matrices))

        shared = {
            number: product(block, weight_terms)
            for number, (_, block) in enumerate(self.blocks)
            if all(kind is not Input for _, kind, _ in block)
        }

        def final_state(inputs: Tensor) -> Tensor:
            input_terms = self.inputs.trigonometry(inputs)
            start = self.start.like(inputs)
            state = load(inputs) if load else start.expand(*inputs.shape[:2], *start.shape)
            for number, (axes, block) in enumerate(self.blocks):
                matrix = shared[number] if number in shared else product(block, input_terms)
                state = apply(state, matrix, axes)
            return state

        return final_state
