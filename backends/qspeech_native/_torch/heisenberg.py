"""A polynomial in plain torch: gathers, products and one matrix product."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Constant

from .._plans.heisenberg import FEATURE, PARENT, Heisenberg
from .._plans.propagation import FACTOR, SLOT, SOURCE
from .angles import Angles


def _padded(owner: np.ndarray, n_owners: int, values: np.ndarray) -> Constant:
    """`values`, sorted by `owner`, as one zero-padded row for each owner."""
    column = np.arange(len(owner)) - np.searchsorted(owner, owner)
    table = np.zeros((n_owners, column.max(initial=0) + 1), dtype=values.dtype)
    table[owner, column] = values
    return Constant(table)


def _with_one(trigonometry: Tensor) -> Tensor:
    """(..., K, 3) as 1, cos θ₀, sin θ₀, cos θ₁, …"""
    one = trigonometry.new_ones(*trigonometry.shape[:-2], 1)
    return torch.cat([one, trigonometry[..., 1:].flatten(-2)], -1)


class PortablePolynomial:
    def __init__(self, plan: Heisenberg) -> None:
        polynomial = plan.polynomial
        self.inputs, self.weights = (
            Angles(polynomial.input_angles),
            Angles(polynomial.weight_angles),
        )
        tape = polynomial.tape.astype(np.int64)
        self.levels = []
        for depth in range(1, polynomial.slot_depth.max() + 1):
            rows = polynomial.slot_depth[tape[:, SLOT]] == depth
            slot = tape[rows, SLOT] - tape[rows, SLOT][0]
            columns: tuple[np.ndarray, ...] = (
                tape[rows, SOURCE],
                tape[rows, FACTOR],
                polynomial.tape_scale[rows],
            )
            self.levels.append([_padded(slot, slot[-1] + 1, column) for column in columns])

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
        factors = _with_one(self.weights.trigonometry(weights))
        values = factors[:, :1]
        for source, factor, scale in self.levels:
            terms = source.gather(values) * factor.gather(factors) * scale.like(values)
            values = torch.cat([values, terms.sum(-1)], -1)
        coefficients = self.slots.gather(values) * self.scales.like(values)

        def outputs(inputs: Tensor) -> Tensor:
            products = self.features.gather(_with_one(self.inputs.trigonometry(inputs)))
            # Halving, not `prod`, whose backward pass makes a GPU wait for the host.
            while products.shape[-2] > 1:
                low, high = products.chunk(2, -2)
                products = low * high
            monomials = products.squeeze(-2)
            if self.dense:
                return monomials @ coefficients
            return (self.monomial.gather(monomials) * coefficients[:, None]).sum(-1)

        return outputs
