"""Shots: samples from the true joint distribution, with the exact gradient behind them."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from qspeech_core import (
    Basis,
    Circuit,
    Executable,
    Measurement,
    Program,
    assemble,
    measurement_bases,
)

from ._executable import ExactExecutable

_CHUNK_VALUES = 2**22


def _outcome_program(basis: Basis) -> Program:
    """A program whose outputs are the probabilities of the basis's outcomes, as they are read."""
    return replace(
        basis.program,
        circuit=Circuit(len(basis.qubits), [], Measurement.probabilities()),
        operations=(*basis.program.operations, *basis.rotations),
        measured=dict(enumerate(basis.qubits)),
    )


class SampledExecutable(Executable):
    def __init__(self, program: Program, shots: int, rng: np.random.Generator) -> None:
        self.shots, self.rng = shots, rng
        self.bases = measurement_bases(program)
        self.outcomes = [ExactExecutable(_outcome_program(basis)) for basis in self.bases]
        self.exact = ExactExecutable(program)

    def explain(self, groups: int, rows: int) -> str:
        return f"{self.shots} shots, drawn from: {self.outcomes[0].explain(groups, rows)}"

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        widest = 2 ** max(len(basis.qubits) for basis in self.bases)
        chunks = inputs.detach().split(max(1, _CHUNK_VALUES // (widest * len(inputs))), 1)
        sampled = torch.cat([self._sample(chunk, weights.detach()) for chunk in chunks], 1)
        if not (torch.is_grad_enabled() and (inputs.requires_grad or weights.requires_grad)):
            return sampled
        exact = self.exact.forward(inputs, weights)
        return sampled + (exact - exact.detach())

    def _sample(self, inputs: Tensor, weights: Tensor) -> Tensor:
        frequencies = []
        for outcomes in self.outcomes:
            exact = outcomes.forward(inputs, weights).flatten(0, 1).clamp(min=0).cpu().double()
            valid = exact.isfinite().all(-1, keepdim=True)
            exact = torch.where(valid, exact, 1.0)
            counts = self.rng.multinomial(self.shots, (exact / exact.sum(-1, keepdim=True)).numpy())
            frequencies.append(np.where(valid.numpy(), counts / self.shots, np.nan))
        values = torch.from_numpy(assemble(self.bases, frequencies))
        return values.unflatten(0, inputs.shape[:2]).to(inputs.dtype).to(inputs.device)
