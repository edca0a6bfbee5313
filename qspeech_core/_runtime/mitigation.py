"""Readout correction and zero-noise extrapolation, for any backend."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
import torch
from torch import Tensor

from .._errors import BackendError
from .._ir.circuit import Circuit
from .._ir.measurement import Measurement, PauliString, observable_name, sum_matrix
from .._plugins.backend import Backend
from .._plugins.executable import Executable
from .._remote.usage import Usage
from .format_1 import first_correction

# Richardson extrapolation: the parabola through noise scales 1, 3 and 5, read at 0.
RICHARDSON = {1: 15 / 8, 3: -10 / 8, 5: 3 / 8}
_MAX_READOUT_WEIGHT = 12

ReadoutErrors = dict[int, tuple[float, float]]
"""(P(1|0), P(0|1)) of each measured qubit."""


def expand_readout(
    string: PauliString, factors: Callable[[int], tuple[float, float]]
) -> list[tuple[PauliString, float]]:
    """Multiply out Π (a·P + b·I) over a string's qubits, where (a, b) = factors(qubit)."""
    choices = []
    for qubit, letter in string:
        slope, shift = factors(qubit)
        choices.append([(((qubit, letter),), slope)] + ([((), shift)] if shift else []))
    if sum(len(choice) > 1 for choice in choices) > _MAX_READOUT_WEIGHT:
        raise BackendError(
            f"asymmetric readout error is limited to observables on {_MAX_READOUT_WEIGHT} qubits, "
            f"got one on {len(string)}"
        )
    return [
        (sum((part for part, _ in terms), ()), math.prod(factor for _, factor in terms))
        for terms in product(*choices)
    ]


def apply_per_qubit(matrices: Tensor | list[Tensor], values: Tensor) -> Tensor:
    """Apply matrices (m, 2, 2), one to each bit of the last axis (2ᵐ) of `values`.

    In a list, a larger matrix takes several bits at once.
    """
    for matrix in matrices:
        # Each round takes the highest bits, and leaves them as the lowest.
        by_bits = values.unflatten(-1, (len(matrix), values.shape[-1] // len(matrix)))
        values = (by_bits.mT @ matrix.T).flatten(-2)
    return values


class ZeroNoise(Executable):
    """Runs the circuit with its two-qubit gates folded to 1, 3 and 5 times their number."""

    def __init__(self, compile_folded: Callable[[int], Executable], backend: Backend) -> None:
        self.folded = {scale: compile_folded(scale) for scale in RICHARDSON}
        self.backend, self.noise_gain = backend, sum(c**2 for c in RICHARDSON.values())

    def explain(self, groups: int, rows: int) -> str:
        return f"Extrapolated to zero noise from: {self.folded[1].explain(groups, rows)}"

    def usage(self, groups: int, rows: int) -> Usage:
        return sum((each.usage(groups, rows) for each in self.folded.values()), Usage())

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        self.backend.experiments.require(self.usage(*inputs.shape[:2]))
        terms = [c * self.folded[s].forward(inputs, weights) for s, c in RICHARDSON.items()]
        return torch.stack(terms).sum(0)


class ReadoutCorrected(Executable):
    """Inverts each measured qubit's calibrated confusion matrix. It costs no extra evaluation."""

    def __init__(
        self,
        backend: Backend,
        circuit: Circuit,
        errors: ReadoutErrors,
        compile_circuit: Callable[[Circuit], Executable],
    ) -> None:
        self.backend, self.circuit = backend, circuit
        if any(abs(1 - up - down) < 1e-3 for up, down in errors.values()):
            raise BackendError(f"readout errors {errors} erase the outcome; nothing can correct it")
        strings = circuit.measurement.strings
        self.of_probabilities = strings is None
        if strings is None:
            self.inner = compile_circuit(circuit)
            confusion = [[[1 - up, down], [up, 1 - down]] for up, down in errors.values()]
            self.correction = torch.tensor(np.linalg.inv(confusion))
            gain = self.correction.square().sum(1).mean(1).prod().item()
            self.noise_gain = gain * self.inner.noise_gain
            return

        def inverted(qubit: int) -> tuple[float, float]:
            up, down = errors[qubit]
            return 1 / (1 - up - down), (up - down) / (1 - up - down)

        expansions = [expand_readout(string, inverted) for string in strings]
        # The observables come first, so that their parts fall into the bases they already use.
        parts = (part for terms in expansions for part, _ in terms if part)
        measured = list(dict.fromkeys([*strings, *parts]))
        self.correction = torch.tensor(sum_matrix(measured, expansions))
        self.inner = compile_circuit(circuit.measuring(Measurement(map(observable_name, measured))))
        self.noise_gain = self.correction[:-1].square().sum(0).mean().item() * self.inner.noise_gain

    def explain(self, groups: int, rows: int) -> str:
        return f"With readout correction: {self.inner.explain(groups, rows)}"

    def usage(self, groups: int, rows: int) -> Usage:
        return self.inner.usage(groups, rows)

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        read = self.inner.forward(inputs, weights)
        earlier = first_correction(self.backend, self.circuit, inputs, weights)
        correction = self.correction if earlier is None else earlier.view_as(self.correction)
        correction = correction.to(read.dtype).to(read.device)
        if self.of_probabilities:
            return apply_per_qubit(correction, read)
        return read @ correction[:-1] + correction[-1]
