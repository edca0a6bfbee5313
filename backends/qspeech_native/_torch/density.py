"""Density matrices and dense observables in plain torch, with four Pauli values an axis."""

from collections.abc import Callable, Sequence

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
        values = (high[:, :, None] * low[:, None]).flatten(1, 2)
        return State(values.unflatten(1, [4] * len(self.qubits)), (*self.qubits, ROWS))

    def flat(self, state: State) -> Tensor:
        """(G, 4ⁿ, R), in the order of the qubits."""
        return state.starting_with(self.qubits).values.flatten(1, len(self.qubits))


class PortableDensityMatrix:
    def __init__(self, plan: DensityMatrix) -> None:
        places, coefficients = plan.terms
        self.start, self.blocks = _Start(plan.encoded), Blocks(plan.blocks, plan.width, 4)
        self.picks = Constant(places[:, STATE_INDEX])
        self.sums = None
        if plan.outcome_maps is None:
            self.sums = Constant(np.eye(plan.n_outputs)[places[:, OUTPUT]] * coefficients[:, None])

    def at(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        matrices = self.blocks.at(weights)

        def outputs(inputs: Tensor) -> Tensor:
            final = self.start.flat(self.blocks.run(self.start.state(inputs), matrices, inputs))
            values = final.index_select(1, self.picks.like(final)).mT
            return values if self.sums is None else values @ self.sums.like(values)

        return outputs


class PortableDenseHeisenberg:
    def __init__(self, plan: DenseHeisenberg) -> None:
        places, coefficients = plan.terms
        self.plan, self.start = plan, _Start(plan.encoded)
        self.forward, self.backward = (
            Blocks(b, plan.width, 4) for b in (plan.forward, plan.backward)
        )
        self.places = Constant(places[:, STATE_INDEX] * plan.n_outputs + places[:, OUTPUT])
        self.coefficients = Constant(coefficients)

    def _observables(self, weights: Tensor) -> State:
        """They stand where a state has its rows."""
        qubits, count = self.start.qubits, self.plan.n_outputs
        zeros = weights.new_zeros(4 ** len(qubits) * count)
        values = zeros.index_add(0, self.places.like(zeros), self.coefficients.like(zeros))
        at_end = State(values.view(1, *[4] * len(qubits), count), (*qubits, ROWS))
        return self.backward.run(at_end, self.backward.at(weights))

    def at(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        start, sizes, observables = self.start, self.plan.sizes, self._observables(weights)
        if self.plan.forward:
            table, matrices = start.flat(observables), self.forward.at(weights)
            return lambda x: start.flat(self.forward.run(start.state(x), matrices, x)).mT @ table
        in_order = observables.starting_with([ROWS, *start.qubits]).values
        kept = [slice(None), slice(None), *map(slice, sizes)]
        table = in_order[tuple(kept)].flatten(2)

        def outputs(inputs: Tensor) -> Tensor:
            high, low = start.halves(inputs, sizes)
            by_halves = table.unflatten(2, (high.shape[1], low.shape[1]))
            partial = (by_halves.flatten(1, 2) @ low).unflatten(1, by_halves.shape[1:3])
            return (partial * high[:, None]).sum(2).mT

        return outputs
