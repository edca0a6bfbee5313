"""Shots: samples from the true joint distribution, with the exact gradient behind them."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from qspeech_core import (
    Basis,
    Circuit,
    Constant,
    Executable,
    Measurement,
    Program,
    is_traced,
    measurement_bases,
)

from ._cpu.sampler import MAX_KERNEL_SHOTS, sample_in_place
from ._executable import ExactExecutable
from ._torch.sampler import sample
from ._torch.statevector import output_signs

_CHUNK_VALUES = 2**22


def _outcome_program(basis: Basis) -> Program:
    """A program whose outputs are the probabilities of the basis's outcomes, as they are read."""
    sizes = {name: getattr(basis.program.circuit, name) for name in ("n_inputs", "n_weights")}
    return replace(
        basis.program,
        circuit=Circuit(len(basis.qubits), [], Measurement.probabilities(), **sizes),
        operations=(*basis.program.operations, *basis.rotations),
        measured=dict(enumerate(basis.qubits)),
    )


class SampledExecutable(Executable):
    def __init__(self, program: Program, shots: int, rng: np.random.Generator) -> None:
        self.shots, self.rng = shots, rng
        self.bases = measurement_bases(program)
        self.outcomes = [ExactExecutable(_outcome_program(basis)) for basis in self.bases]
        self.exact = ExactExecutable(program)
        self.signs = [
            output_signs(b, misread=False) if program.strings else None for b in self.bases
        ]
        self.order = Constant(np.argsort([output for b in self.bases for output in b.outputs]))

    def explain(self, groups: int, rows: int) -> str:
        return f"{self.shots} shots, drawn from: {self.outcomes[0].explain(groups, rows)}"

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        widest = 2 ** max(len(basis.qubits) for basis in self.bases)
        chunks = inputs.detach().split(max(1, _CHUNK_VALUES // (widest * len(inputs))), 1)
        sampled = _joined([self._sample(chunk, weights.detach()) for chunk in chunks], 1)
        if not (torch.is_grad_enabled() and (inputs.requires_grad or weights.requires_grad)):
            return sampled
        exact = self.exact.forward(inputs, weights)
        return sampled + (exact - exact.detach())

    def _frequencies(self, probabilities: Tensor) -> Tensor:
        if probabilities.is_cuda or is_traced():
            return sample(probabilities, self.shots, self.rng)
        # torch has no binomial sampler on other devices, such as Apple's.
        sampler = sample_in_place if self.shots <= MAX_KERNEL_SHOTS else sample
        return sampler(probabilities.cpu(), self.shots, self.rng).to(probabilities.device)

    def _sample(self, inputs: Tensor, weights: Tensor) -> Tensor:
        values = []
        for outcomes, signs in zip(self.outcomes, self.signs, strict=True):
            frequencies = self._frequencies(outcomes.forward(inputs, weights))
            values.append(signs.overlaps(frequencies.mT).mT if signs else frequencies)
        return values[0] if len(values) == 1 else self.order.gather(torch.cat(values, -1))


def _joined(tensors: list[Tensor], axis: int) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.cat(tensors, axis)
