"""What is read from a circuit."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import CircuitError
from .._numbers import finite_number, whole_number

PauliString = tuple[tuple[int, str], ...]
"""(qubit, letter) pairs in qubit order. The empty string is the identity."""
PauliSum = tuple[tuple[PauliString, float], ...]
Observable = str | Mapping[str, float]


def _parse(text: object) -> PauliString:
    factors = text.upper().split() if isinstance(text, str) else []
    if not factors or not all(re.fullmatch(r"[XYZ]\d+", factor) for factor in factors):
        raise CircuitError(
            'an observable is a Pauli string such as "Z0" or "X0 Z1", or a weighted sum such as '
            f'{{"Z0": 0.5, "I": 1}}, got {text!r}'
        )
    string = sorted((int(factor[1:]), factor[0]) for factor in factors)
    if len(dict(string)) < len(string):
        raise CircuitError(f"observable {text!r} names a qubit twice")
    return tuple(string)


def _parse_sum(observable: Observable) -> PauliSum:
    if not isinstance(observable, Mapping):
        return ((_parse(observable), 1.0),)
    terms: dict[PauliString, float] = {}
    for name, coefficient in observable.items():
        string = () if name in ("I", "i") else _parse(name)
        terms[string] = terms.get(string, 0.0) + finite_number(f"the weight of {name}", coefficient)
    return tuple(terms.items())


def _is_one_string(terms: PauliSum) -> bool:
    return len(terms) == 1 and bool(terms[0][0]) and terms[0][1] == 1


def observable_name(string: PauliString) -> str:
    return " ".join(f"{letter}{qubit}" for qubit, letter in string) or "I"


@dataclass(frozen=True, init=False, repr=False)
class Measurement:
    """Expectation values of Pauli strings and their weighted sums, or outcome probabilities.

    >>> Measurement(["z1 x0", {"Z0": 0.5, "I": 2}])
    Measurement(['X0 Z1', {'Z0': 0.5, 'I': 2.0}])

    Attributes:
        strings: The Pauli strings that must be measured, or None for probabilities or the state.
        sums: If any output is not one bare string, each output's strings with their weights.
        qubits: For probabilities, the qubits that are read, or None for all.
        reads_state: Whether this is `Measurement.state()`.
    """

    strings: tuple[PauliString, ...] | None = None
    sums: tuple[PauliSum, ...] | None = None
    qubits: tuple[int, ...] | None = None
    reads_state: bool = False

    def __init__(self, observables: Iterable[Observable]) -> None:
        if isinstance(observables, str | Mapping):
            raise CircuitError(f"give observables as a list: Measurement([{observables!r}])")
        sums = tuple(map(_parse_sum, observables))
        if not sums:
            raise CircuitError("a Measurement needs at least one observable")
        strings = [string for terms in sums for string, _ in terms if string]
        if all(map(_is_one_string, sums)):
            vars(self).update(strings=tuple(strings))
        else:
            # Constants alone need no measurement, but every backend expects one.
            vars(self).update(strings=tuple(dict.fromkeys(strings or [_parse("Z0")])), sums=sums)

    @classmethod
    def probabilities(cls, qubits: Iterable[int] | None = None) -> "Measurement":
        """The probability of each outcome of these qubits, or of all. The first is the high bit."""
        measurement = object.__new__(cls)
        if qubits is not None:
            if not isinstance(qubits, Iterable):
                raise CircuitError(f"give the measured qubits as a list, got {qubits!r}")
            read = tuple(whole_number("a measured qubit", qubit, 0) for qubit in qubits)
            if not 0 < len(read) == len(set(read)):
                raise CircuitError(f"probabilities need distinct qubits, got {list(read)}")
            vars(measurement).update(qubits=read)
        return measurement

    @classmethod
    def state(cls) -> "Measurement":
        """The real and imaginary part of each amplitude in turn, up to a phase.

        Only an exact simulator without noise gives it.
        """
        measurement = object.__new__(cls)
        vars(measurement).update(reads_state=True)
        return measurement

    def read_qubits(self, n_qubits: int) -> list[int]:
        """The qubits that this reads from a circuit of `n_qubits`."""
        if self.strings is None:
            return list(self.qubits or range(n_qubits))
        return sorted({qubit for string in self.strings for qubit, _ in string})

    def n_outputs(self, n_qubits: int) -> int:
        if self.strings is None:
            return 2 ** len(self.read_qubits(n_qubits)) * (2 if self.reads_state else 1)
        return len(self.sums or self.strings)

    @property
    def observables(self) -> list[Any] | None:
        """The observables as `Measurement` takes them, or None for probabilities or the state."""
        if self.sums is None:
            return None if self.strings is None else list(map(observable_name, self.strings))
        return [
            observable_name(terms[0][0])
            if _is_one_string(terms)
            else {observable_name(string): weight for string, weight in terms}
            for terms in self.sums
        ]

    def to_json(self) -> dict[str, Any]:
        """This measurement's entries in a circuit's JSON."""
        optional = {"measured": self.qubits, "state": self.reads_state}
        return {"observables": self.observables} | {k: v for k, v in optional.items() if v}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Measurement":
        if data["observables"] is not None:
            return cls(data["observables"])
        return cls.state() if data.get("state") else cls.probabilities(data.get("measured"))

    def __repr__(self) -> str:
        if self.strings is not None:
            return f"Measurement({self.observables})"
        if self.reads_state:
            return "Measurement.state()"
        return f"Measurement.probabilities({list(self.qubits) if self.qubits else ''})"


def sum_matrix(
    strings: Sequence[PauliString], sums: Sequence[Iterable[tuple[PauliString, float]]]
) -> np.ndarray:
    """The matrix from the strings' values to these weighted sums. Constants are its last row."""
    row = {string: index for index, string in enumerate([*strings, ()])}
    matrix = np.zeros((len(row), len(sums)))
    for output, terms in enumerate(sums):
        for string, weight in terms:
            matrix[row[string], output] = weight
    return matrix
