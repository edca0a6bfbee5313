"""Many angles evaluated together in torch, with one operation for all that share a form."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._constants import Constant
from .._ir.angles import SUM, Angle, Expression, Input, Symbolic, Weight

Form = tuple[int, str, tuple[float | None, ...]]
"""A depth, a function, and its operands: a number, or None where an input or weight drives it."""


def bare(angle: Any) -> Any:
    """An angle without its scale and offset."""
    return angle.rescaled(1.0, 0.0)


class _Columns:
    """Some angles, from a table whose first axis holds their bare forms."""

    def __init__(self, angles: Sequence[Angle], places: dict[Symbolic, int]) -> None:
        index, scale, offset = np.array(
            [
                (places[bare(a)], a.scale, a.offset) if isinstance(a, Symbolic) else (0, 0, a)
                for a in angles
            ],
            dtype=float,
        ).T
        is_a_run = np.array_equal(index, index[0] + np.arange(len(index)))
        self.run = slice(int(index[0]), int(index[-1]) + 1) if is_a_run else None
        self.index = Constant(index.astype(np.int64))
        self.scale = Constant(scale[:, None]) if (scale != 1).any() else None
        self.offset = Constant(offset[:, None]) if offset.any() else None

    def __call__(self, table: Tensor) -> Tensor:
        values = table[self.run] if self.run else table.index_select(0, self.index.like(table))
        if self.scale is not None:
            values = values * self.scale.like(table)
        return values if self.offset is None else values + self.offset.like(table)


def _function(form: Form) -> Callable[[Tensor], Tensor]:
    _, name, pattern = form
    if name == SUM:
        count, constant = pattern.count(None), sum(n for n in pattern if n is not None)

        def add(values: Tensor) -> Tensor:
            total = values.unflatten(0, (count, -1)).sum(0)
            return total + constant if constant else total

        return add

    def call(values: Tensor) -> Tensor:
        driven = iter(values.chunk(pattern.count(None)))
        operands = (next(driven) if n is None else values.new_full((), n) for n in pattern)
        return getattr(torch, name)(*operands)

    return call


class Formulas:
    """Maps inputs (..., R, n_inputs) and weights (..., n_weights) to (..., R, len(angles))."""

    def __init__(self, angles: Sequence[Angle], n_inputs: int) -> None:
        weights, forms = _parts(angles)
        places: dict[Symbolic, int] = {Input(index): index for index in range(n_inputs)}
        places |= {weight: n_inputs + place for place, weight in enumerate(weights)}
        self.weights = Constant(np.array([w.index for w in weights])) if weights else None
        self.levels: dict[int, list[tuple[Callable[[Tensor], Tensor], _Columns]]] = {}
        for form in sorted(forms, key=lambda form: form[0]):
            by_place = zip(*(each.operands for each in forms[form]), strict=True)
            operands = [o for column in by_place for o in column if isinstance(o, Symbolic)]
            self.levels.setdefault(form[0], []).append(
                (_function(form), _Columns(operands, places))
            )
            places |= {each: len(places) + place for place, each in enumerate(forms[form])}
        self.columns = _Columns(angles, places)
        self.is_the_inputs = list(angles) == list(map(Input, range(n_inputs)))

    def __call__(self, inputs: Tensor, weights: Tensor) -> Tensor:
        if self.is_the_inputs:
            return inputs
        rows = inputs.shape[:-1]
        if self.weights is not None:
            shared = self.weights.gather(weights).unsqueeze(-2).expand(*rows, -1)
            inputs = torch.cat([inputs, shared], -1)
        table = inputs.flatten(0, -2).T
        for level in self.levels.values():
            table = torch.cat([table, *(function(operands(table)) for function, operands in level)])
        return self.columns(table).T.unflatten(0, rows)


def _parts(angles: Sequence[Angle]) -> tuple[list[Weight], dict[Form, list[Expression]]]:
    """The distinct weights and functions inside some angles."""
    weights, forms, seen = [], defaultdict(list), set()
    waiting = list(angles)[::-1]
    while waiting:
        angle = waiting.pop()
        if not isinstance(angle, Weight | Expression) or (part := bare(angle)) in seen:
            continue
        seen.add(part)
        if isinstance(part, Weight):
            weights.append(part)
        else:
            pattern = tuple(None if isinstance(o, Symbolic) else o for o in part.operands)
            forms[part.depth, part.function, pattern].append(part)
            waiting += part.operands[::-1]
    return weights, forms
