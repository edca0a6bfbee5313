"""Measurement bases: which outputs share an evaluation, and how outcomes become outputs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from .._errors import BackendError
from .._ir.circuit import MAX_JOINT_QUBITS, Circuit
from .._ir.gates import Gate
from .._ir.operations import Operation
from .decomposition import TO_Z
from .program import Program


def group_outputs(circuit: Circuit) -> list[tuple[dict[int, str], list[int]]]:
    """Greedy groups of qubit-wise commuting outputs: each one's letter per qubit, and outputs."""
    strings = circuit.measurement.strings
    if strings is None:
        read = circuit.measurement.read_qubits(circuit.n_qubits)
        return [(dict.fromkeys(read, "Z"), list(range(circuit.n_outputs)))]
    groups: list[tuple[dict[int, str], list[int]]] = []
    for output, string in enumerate(strings):
        for letters, outputs in groups:
            if all(letters.get(qubit, letter) == letter for qubit, letter in string):
                letters.update(string)
                outputs.append(output)
                break
        else:
            groups.append((dict(string), [output]))
    return [(dict(sorted(letters.items())), outputs) for letters, outputs in groups]


@dataclass(frozen=True)
class Basis:
    """One measurement setting of a program.

    Run the program, then the noiseless `rotations`, and measure `qubits` in Z. An outcome is a
    number whose most significant bit is `qubits[0]`.
    """

    program: Program
    letters: dict[int, str]
    outputs: list[int]

    @cached_property
    def qubits(self) -> list[int]:
        return [self.program.measured[qubit] for qubit in self.letters]

    @property
    def rotations(self) -> list[Gate]:
        pairs = zip(self.qubits, self.letters.values(), strict=True)
        return [Gate(name, [qubit]) for qubit, letter in pairs for name in TO_Z[letter]]

    def bound(self, values: Iterable[Any]) -> list[tuple[Operation, Any]]:
        """`Program.bound`, followed by the rotations."""
        return [*self.program.bound(values), *((gate, None) for gate in self.rotations)]

    def frequencies(self, outcomes: np.ndarray) -> np.ndarray:
        """Sampled outcomes (rows, shots) as a distribution (rows, 2ᵐ)."""
        size = 2 ** len(self.qubits)
        flat = (outcomes + size * np.arange(len(outcomes))[:, None]).ravel()
        counts = np.bincount(flat, minlength=size * len(outcomes))
        return counts.reshape(-1, size) / outcomes.shape[1]

    def misread(
        self, distribution: np.ndarray, shots: int | None, rng: np.random.Generator
    ) -> np.ndarray:
        """Apply readout error: exactly, or by flipping each sampled bit at random."""
        for bit, qubit in enumerate(self.qubits):
            if not any(self.program.readout[qubit]):
                continue
            split = distribution.reshape(len(distribution), 2**bit, 2, -1)
            rates = np.array(self.program.readout[qubit])[:, None]
            if shots is None:
                flipped = split * rates
            else:
                flipped = rng.binomial(np.rint(split * shots).astype(np.int64), rates) / shots
            distribution = (split - flipped + flipped[:, :, ::-1]).reshape(distribution.shape)
        return distribution

    def values(self, distribution: np.ndarray) -> np.ndarray:
        """This basis's outputs, from a distribution (rows, 2ᵐ) over its outcomes."""
        strings = self.program.circuit.measurement.strings
        if strings is None:
            return distribution
        signs = (self._signs(dict(strings[output])) for output in self.outputs)
        return np.stack([np.einsum("ro,o->r", distribution, sign) for sign in signs], axis=1)

    def values_of_bits(self, bits: np.ndarray) -> np.ndarray:
        """This basis's outputs, from sampled bits (rows, shots, m) in the order of `qubits`.

        Pauli strings need no distribution, so any number of qubits may be read.
        """
        strings = self.program.circuit.measurement.strings
        if strings is None:
            return self.frequencies(bits @ 2 ** np.arange(len(self.qubits))[::-1])
        column = {qubit: place for place, qubit in enumerate(self.letters)}
        read = ([column[qubit] for qubit, _ in strings[output]] for output in self.outputs)
        odd = [np.bitwise_xor.reduce(bits[..., own], -1).mean(1) for own in read]
        return 1 - 2 * np.stack(odd, 1)

    def _signs(self, read: dict[int, str]) -> np.ndarray:
        factors = (np.array([1.0, -1.0 if qubit in read else 1.0]) for qubit in self.letters)
        return reduce(np.multiply.outer, factors).ravel()


def measurement_bases(program: Program, joint: bool = True) -> list[Basis]:
    """The settings that together give all of a program's outputs.

    Args:
        program: A lowered circuit.
        joint: Whether each setting's whole distribution will be held, which limits its width.
    """
    groups = group_outputs(program.circuit)
    widest = max(len(letters) for letters, _ in groups)
    if joint and widest > MAX_JOINT_QUBITS:
        raise BackendError(
            f"this needs the joint distribution of {widest} measured qubits, and the limit is "
            f"{MAX_JOINT_QUBITS}; the native backend without shots has no such limit"
        )
    return [Basis(program, letters, outputs) for letters, outputs in groups]


def assemble(bases: Sequence[Basis], distributions: Sequence[np.ndarray]) -> np.ndarray:
    """All outputs (rows, n_outputs), from one distribution for each basis."""
    pairs = zip(bases, distributions, strict=True)
    return in_order(bases, [basis.values(distribution) for basis, distribution in pairs])


def in_order(bases: Sequence[Basis], values: Sequence[np.ndarray]) -> np.ndarray:
    """All outputs (rows, n_outputs), from each basis's own."""
    outputs = np.empty((len(values[0]), bases[0].program.circuit.n_outputs))
    for basis, own in zip(bases, values, strict=True):
        outputs[:, basis.outputs] = own
    return outputs
