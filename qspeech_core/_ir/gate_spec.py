"""How a kind of gate describes itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from inspect import signature
from typing import Any

import numpy as np

from .paulis import pauli_matrix

Part = tuple[Any, ...]
"""A gate's name, its places among the qubits of the whole, and its angle if it has one."""


@dataclass(frozen=True, eq=False)
class GateSpec:
    """A kind of gate. Its matrix, inverse, decomposition and shift rule all follow from this.

    Attributes:
        fixed: The matrix of a gate without an angle.
        rotations: For a gate of one angle θ, commuting Pauli words P with their scales. The gate
            is the product of each exp(−i·scale·θ·P/2).
        parts: Maps the angles to simpler gates that do the same, up to a phase. A gate of several
            angles is defined by this. For any other it is optional.
        undo: For a gate of several angles, maps them to those of its inverse.
    """

    fixed: np.ndarray | None = None
    rotations: tuple[tuple[str, float], ...] = ()
    parts: Callable[..., Sequence[Part]] | None = None
    undo: Callable[..., tuple[Any, ...]] | None = None

    @cached_property
    def n_angles(self) -> int:
        return len(signature(self.undo).parameters) if self.undo else int(bool(self.rotations))

    @cached_property
    def n_qubits(self) -> int:
        if self.fixed is not None:
            return len(self.fixed).bit_length() - 1
        if self.rotations:
            return len(self.rotations[0][0])
        return 1 + max(max(places) for _, places, *_ in self.parts_at([0.0] * self.n_angles))

    def parts_at(self, angles: Sequence[Any]) -> Sequence[Part]:
        return self.parts(*angles) if self.parts else ()

    def matrix(self, angle: float = 0.0) -> np.ndarray:
        """The matrix of a gate of at most one angle. `Gate.matrix` gives that of any gate."""
        if self.fixed is not None:
            return self.fixed
        identity = np.eye(2**self.n_qubits)
        factors = (
            np.cos(scale * angle / 2) * identity - 1j * np.sin(scale * angle / 2) * pauli_matrix(p)
            for p, scale in self.rotations
        )
        return reduce(np.matmul, factors)
