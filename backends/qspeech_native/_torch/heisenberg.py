"""Polynomials and sweeps in plain torch: gathers, products and one matrix product."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Constant, Input

from .._plans.heisenberg import FEATURE, PARENT, Heisenberg
from .._plans.sweep import Sweep
from .._plans.tape import FACTOR, SLOT, SOURCE, Tape
from .angles import Angles


def _padded(owner: np.ndarray, n_owners: int, values: np.ndarray) -> Constant:
    """`values`, sorted by `owner`, as one zero-padded row for each owner."""
    column = np.arange(len(owner)) - np.searchsorted(owner, owner)
    table = np.zeros((n_owners, column.max(initial=0) + 1), dtype=values.dtype)
    table[owner, column] = values
    return Constant(table)


class _Levels:
    """A tape, run one depth at a time: factors (..., F) → slots (..., S)."""

    def __init__(self, tape: Tape) -> None:
        self.levels = []
        for start, stop in pairwise(tape.level_starts):
            rows = tape.rows[start:stop]
            slot = rows[:, SLOT] - rows[0, SLOT]
            columns = rows[:, SOURCE], rows[:, FACTOR], tape.scales[start:stop]
            self.levels.append([_padded(slot, slot[-1] + 1, column) for column in columns])

    def __call__(self, factors: Tensor) -> Tensor:
        values = factors[..., :1]
        for source, factor, scale in self.levels:
            terms = source.gather(values) * factor.gather(factors) * scale.like(values)
            values = torch.cat([values, terms.sum(-1)], -1)
        return values


class PortableSweep:
    def __init__(self, plan: Sweep) -> None:
        # The angles are read from each row's inputs, followed by its group's weights.
        self.n_inputs = max((angle.n_inputs for angle in plan.angles), default=0)
        self.angles = Angles.of(
            angle if isinstance(angle, Input) else replace(angle, index=self.n_inputs + angle.index)
            for angle in plan.angles
        )
        self.levels = _Levels(plan.tape)
        self.results, self.scales = Constant(plan.results), Constant(plan.result_scales)

    def at(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        def outputs(inputs: Tensor) -> Tensor:
            shared = weights[:, None].expand(-1, inputs.shape[1], -1)
            factors = self.angles.factors(torch.cat([inputs[..., : self.n_inputs], shared], -1))
            return self.results.gather(self.levels(factors)) * self.scales.like(inputs)

        return outputs


class PortablePolynomial:
    def __init__(self, plan: Heisenberg) -> None:
        polynomial = plan.polynomial
        self.inputs, self.weights = (
            Angles(polynomial.input_angles),
            Angles(polynomial.weight_angles),
        )
        self.levels = _Levels(polynomial.tape)
        used, monomial = np.unique(np.append(polynomial.term_monomial, 0), return_inverse=True)
        monomial, n_outputs = monomial[:-1], len(polynomial.output_starts) - 1
        self.features = self._feature_table(polynomial.monomials.astype(np.int64), used)
        output = np.repeat(np.arange(n_outputs), np.diff(polynomial.output_starts))
        columns = polynomial.term_slot.astype(np.int64), polynomial.term_scale
        self.dense = plan.dense
        if self.dense:
            tables = [np.zeros((len(used), n_outputs), dtype=column.dtype) for column in columns]
            for table, column in zip(tables, columns, strict=True):
                table[monomial, output] = column
            self.slots, self.scales = map(Constant, tables)
        else:
            self.slots, self.scales = (_padded(output, n_outputs, column) for column in columns)
            self.monomial = _padded(output, n_outputs, monomial)

    @staticmethod
    def _feature_table(tree: np.ndarray, nodes: np.ndarray) -> Constant:
        """The features of each monomial, padded with 1 to a power of two, one row a factor."""
        columns: list[np.ndarray] = []
        while nodes.any() or len(columns).bit_count() != 1:
            columns.append(np.where(nodes > 0, tree[nodes, FEATURE] + 1, 0))
            nodes = tree[nodes, PARENT]
        return Constant(np.array(columns))

    def at(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        values = self.levels(self.weights.factors(weights))
        coefficients = self.slots.gather(values) * self.scales.like(values)

        def outputs(inputs: Tensor) -> Tensor:
            products = self.features.gather(self.inputs.factors(inputs))
            # Halving, not `prod`, whose backward pass makes a GPU wait for the host.
            while products.shape[-2] > 1:
                low, high = products.chunk(2, -2)
                products = low * high
            monomials = products.squeeze(-2)
            if self.dense:
                return monomials @ coefficients
            return (self.monomial.gather(monomials) * coefficients[:, None]).sum(-1)

        return outputs
