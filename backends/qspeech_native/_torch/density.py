"""Density matrices and dense observables in plain torch, with four Pauli values an axis."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qspeech_core import Constant

from .._plans.dense import DenseHeisenberg
from .._plans.density import DensityMatrix
from .._plans.encoding import Encoded
from .._plans.targets import OUTPUT, STATE_INDEX
from .angles import Angles
from .register import ROWS, Blocks, State


class _Start:
    """Products over the qubits of (1, cos θ, sin θ, anything), where `pauli_maps` begin."""

    def __init__(self, encoded: Encoded) -> None:
        self.qubits = range(encoded.program.n_qubits)
        self.encoded = list(encoded.angles)
        self.angles = Angles.of(encoded.angles.values())

    def halves(self, inputs: Tensor, sizes: Sequence[int]) -> list[Tensor]:
        """(G, ·, R) for each half of the qubits, from the first `sizes` values of each."""
        theta = self.angles(inputs).mT
        one = torch.ones_like(theta)
        columns = torch.stack([one, theta.cos(), theta.sin(), one][: max(sizes)], 2).unbind(1)
        own = dict(zip(self.encoded, columns, strict=True))
        halves = []
        for qubits in np.array_split(self.qubits, 2):
            product = inputs.new_ones(len(inputs), 1, inputs.shape[1])
            for qubit in qubits:
                values = own[qubit] if qubit in own else product.new_ones(1, sizes[qubit], 1)
                product = (product[:, :, None] * values[:, None]).flatten(1, 2)
            halves.append(product)
        return halves

    def state(self, inputs: Tensor) -> State:
        high, low = self.halves(inputs, [4] * len(self.qubits))
        values = (high.mT[..., None] @ low.mT[:, :, None]).flatten(2)
        return State(values.unflatten(2, [4] * len(self.qubits)), (ROWS, *self.qubits))


class PortableDensityMatrix:
    def __init__(self, plan: DensityMatrix, blocks: type[Blocks] = Blocks) -> None:
        places, coefficients = plan.terms
        self.start, self.blocks = _Start(plan.encoded), blocks(plan.blocks, plan.width, 4)
        self.places = places[:, STATE_INDEX]
        self._picks: dict[tuple[Hashable, ...], Constant] = {}
        self.sums = None
        if plan.outcome_maps is None:
            self.sums = Constant(np.eye(plan.n_outputs)[places[:, OUTPUT]] * coefficients[:, None])

    def _picks_for(self, qubits: tuple[Any, ...]) -> Constant:
        """Where the terms lie when the qubits are in this order, which spares moving the state."""
        if qubits not in self._picks:
            shape = [4] * len(qubits)
            codes = np.array(np.unravel_index(self.places, shape))
            self._picks[qubits] = Constant(np.ravel_multi_index(tuple(codes[list(qubits)]), shape))
        return self._picks[qubits]

    def at(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        matrices = self.blocks.at(weights)

        def outputs(inputs: Tensor) -> Tensor:
            final = self.blocks.run(self.start.state(inputs), matrices, inputs).starting_with(
                [ROWS]
            )
            values = self._picks_for(final.axes[1:]).gather(final.values.flatten(2))
            return values if self.sums is None else values @ self.sums.like(values)

        return outputs


class PortableDenseHeisenberg:
    def __init__(self, plan: DenseHeisenberg, blocks: type[Blocks] = Blocks) -> None:
        places, coefficients = plan.terms
        self.plan, self.start = plan, _Start(plan.encoded)
        self.forward, self.backward = (
            blocks(b, plan.width, 4) for b in (plan.forward, plan.backward)
        )
        self.places = Constant(places[:, OUTPUT] * 4 ** len(plan.sizes) + places[:, STATE_INDEX])
        self.coefficients = Constant(coefficients)

    def _observables(self, weights: Tensor) -> State:
        """They stand where a state has its rows."""
        qubits, count = self.start.qubits, self.plan.n_outputs
        zeros = weights.new_zeros(4 ** len(qubits) * count)
        values = zeros.index_add(0, self.places.like(zeros), self.coefficients.like(zeros))
        at_end = State(values.view(1, count, *[4] * len(qubits)), (ROWS, *qubits))
        return self.backward.run(at_end, self.backward.at(weights))

    def _meet(self, observables: State, matrices: Tensor, inputs: Tensor) -> Tensor:
        state = self.forward.run(self.start.state(inputs), matrices, inputs).starting_with([ROWS])
        return state.values.flatten(2) @ observables.starting_with(state.axes).values.flatten(2).mT

    def at(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        start, sizes, observables = self.start, self.plan.sizes, self._observables(weights)
        if self.plan.forward:
            return partial(self._meet, observables, self.forward.at(weights))
        in_order = observables.starting_with([ROWS, *start.qubits]).values
        kept = [slice(None), slice(None), *map(slice, sizes)]
        table = in_order[tuple(kept)].flatten(2)

        def outputs(inputs: Tensor) -> Tensor:
            high, low = start.halves(inputs, sizes)
            by_halves = table.unflatten(2, (high.shape[1], low.shape[1]))
            sums = (by_halves.flatten(1, 2) @ low).unflatten(1, by_halves.shape[1:3])
            return (sums * high[:, None]).sum(2).mT

        return outputs
