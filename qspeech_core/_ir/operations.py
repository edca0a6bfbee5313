"""What a lowered program holds besides gates: fixed unitaries and noise channels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np

from .gates import Gate


@dataclass(frozen=True, eq=False)
class Unitary:
    """A device's own fixed gate on one or two qubits, such as `ecr`. It is never decomposed."""

    name: str
    qubits: tuple[int, ...]
    matrix: np.ndarray

    def on(self, qubits: Iterable[int]) -> "Unitary":
        """This gate on other qubits."""
        return Unitary(self.name, tuple(qubits), self.matrix)


@dataclass(frozen=True, eq=False)
class Channel:
    """ρ → Σ K ρ K† over `kraus`, shaped (count, 2ᵏ, 2ᵏ), first qubit most significant."""

    qubits: tuple[int, ...]
    kraus: np.ndarray


Operation = Gate | Unitary | Channel


def compose_kraus(channels: Sequence[np.ndarray]) -> np.ndarray:
    """The fewest Kraus operators that do what `channels` do in turn."""
    size = channels[0].shape[-1]
    superoperator = np.eye(size * size, dtype=complex)
    for kraus in channels:
        step = np.einsum("kab,kcd->acbd", kraus, kraus.conj())
        superoperator = step.reshape(superoperator.shape) @ superoperator
    choi = superoperator.reshape([size] * 4).transpose(0, 2, 1, 3).reshape(superoperator.shape)
    weights, vectors = np.linalg.eigh(choi)
    kept = weights > 1e-15
    return (vectors[:, kept] * np.sqrt(weights[kept])).T.reshape(-1, size, size)


Reversible = TypeVar("Reversible", bound=Gate | Unitary)


def _inverse_gate(gate: Gate) -> Gate:
    spec = gate.spec
    if spec.fixed is not None:
        return Gate.from_matrix(gate.qubits, spec.fixed.conj().T)
    return gate.with_angles(spec.undo(*gate.angles) if spec.undo else [-gate.angle])


def inverse(gate: Reversible) -> Reversible:
    """The gate that undoes this one."""
    if isinstance(gate, Gate):
        return cast(Reversible, _inverse_gate(gate))
    adjoint = gate.matrix.conj().T
    if np.allclose(adjoint, gate.matrix):
        return gate
    return cast(Reversible, Unitary(f"{gate.name}_dg", gate.qubits, adjoint))


def fold(gates: Iterable[Gate | Unitary], scale: int) -> list[Gate | Unitary]:
    """Write each two-qubit gate G as G (G† G)…, `scale` gates in all, to amplify its noise."""
    folded: list[Gate | Unitary] = []
    for gate in gates:
        folded.append(gate)
        if len(gate.qubits) == 2 and scale > 1:
            folded += [inverse(gate), gate] * (scale // 2)
    return folded


def merge_fixed(operations: Iterable[Any]) -> list[Any]:
    """Each run of fixed one-qubit gates as a single `Unitary`."""
    merged: list[Any] = []
    open_run: dict[int, int] = {}
    for operation in operations:
        qubit, *others = operation.qubits
        driven = not isinstance(getattr(operation, "angle", None), float | None)
        if others or driven or isinstance(operation, Channel):
            for each in operation.qubits:
                open_run.pop(each, None)
            merged.append(operation)
        elif qubit in open_run:
            at = open_run[qubit]
            merged[at] = Unitary("u", operation.qubits, operation.matrix @ merged[at].matrix)
        else:
            open_run[qubit] = len(merged)
            merged.append(Unitary("u", operation.qubits, operation.matrix))
    return merged
