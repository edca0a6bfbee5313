"""Each gate's parameter-shift rule, worked out from its description."""

import math
from functools import cache
from itertools import product

import numpy as np

from .._ir.angles import Weight
from .._ir.gate_spec import GateSpec
from .._ir.gate_table import gate_spec
from .._ir.gates import Gate
from .._ir.paulis import pauli_matrix
from .._lowering.decomposition import decompose

Rule = list[tuple[float, float]]
"""f′(θ) = Σ c·(f(θ + s) − f(θ − s)) over these pairs (s, c)."""


def _eigenvalues(spec: GateSpec) -> np.ndarray:
    """The λ for which the gate multiplies some state by exp(−iλθ)."""
    if len(spec.rotations) == 1:
        return spec.rotations[0][1] * np.array([-0.5, 0.5])
    return np.linalg.eigvalsh(sum(scale * pauli_matrix(word) for word, scale in spec.rotations)) / 2


@cache
def frequencies(name: str, place: int) -> list[float]:
    """The frequencies at which an expectation value can vary with one of a gate's angles."""
    spec = gate_spec(name)
    angles = [Weight(0) if index == place else 0.0 for index in range(spec.n_angles)]
    parts = decompose(Gate(name, range(spec.n_qubits), angles), lambda part: len(part.angles) < 2)
    spectra = [_eigenvalues(part.spec) * part.angle.scale for part in parts if part.symbols]
    sums = np.array([sum(choice) for choice in product(*spectra)])
    return [gap for gap in np.unique(np.subtract.outer(sums, sums).round(10)).tolist() if gap > 0]


def rule_for(found: list[float]) -> Rule:
    """The rule that is exact at these frequencies (Wierichs, Izaac, Wang and Lin, 2022)."""
    shifts = [(2 * step + 1) * math.pi / (2 * max(found)) for step in range(len(found))]
    coefficients = np.linalg.solve(2 * np.sin(np.outer(found, shifts)), found)
    return list(zip(shifts, coefficients.tolist(), strict=True))
