"""The density matrix in plain torch, with one axis of four Pauli values for each qubit."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from qspeech_core import Constant

from .._plans.density import GROUND, OUTPUT, STATE_INDEX, DensityMatrix
from .register import Register


class PortableDensityMatrix:
    def __init__(self, plan: DensityMatrix) -> None:
        places, coefficients = plan.terms
        self.register = Register([GROUND] * plan.n_qubits, plan.maps)
        self.picks = Constant(places[:, STATE_INDEX])
        self.sums = None
        if plan.outcome_maps is None:
            self.sums = Constant(np.eye(plan.n_outputs)[places[:, OUTPUT]] * coefficients[:, None])

    def at(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        final_state = self.register.at(weights)

        def outputs(inputs: Tensor) -> Tensor:
            values = self.picks.gather(final_state(inputs).flatten(2))
            return values if self.sums is None else values @ self.sums.like(values)

        return outputs
