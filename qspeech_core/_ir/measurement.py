"""What is read from a circuit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .._errors import CircuitError

PauliString = tuple[tuple[int, str], ...]
"""(qubit, letter) pairs in qubit order. The empty string is the identity."""


def _parse(text: object) -> PauliString:
    factors = text.upper().split() if isinstance(text, str) else []
    if not factors or not all(re.fullmatch(r"[XYZ]\d+", factor) for factor in factors):
        raise CircuitError(f'an observable is a Pauli string such as "Z0" or "X0 Z1", got {text!r}')
    string = sorted((int(factor[1:]), factor[0]) for factor in factors)
    if len(dict(string)) < len(string):
        raise CircuitError(f"observable {text!r} names a qubit twice")
    return tuple(string)


def observable_name(string: PauliString) -> str:
    return " ".join(f"{letter}{qubit}" for qubit, letter in string)


@dataclass(frozen=True, init=False, repr=False)
class Measurement:
    """Expectation values of Pauli strings, or the probability of each outcome.

    >>> Measurement(["Z0", "z1 x0"])
    Measurement(['Z0', 'X0 Z1'])
    """

    strings: tuple[PauliString, ...] | None

    def __init__(self, observables: Iterable[str]) -> None:
        if isinstance(observables, str):
            raise CircuitError(f"give observables as a list: Measurement([{observables!r}])")
        object.__setattr__(self, "strings", tuple(map(_parse, observables)))
        if not self.strings:
            raise CircuitError("a Measurement needs at least one observable")

    @classmethod
    def probabilities(cls) -> "Measurement":
        """The 2ⁿ outcome probabilities, qubit 0 most significant."""
        measurement = object.__new__(cls)
        object.__setattr__(measurement, "strings", None)
        return measurement

    @property
    def observables(self) -> list[str] | None:
        """The observables' names, or None for probabilities."""
        return None if self.strings is None else list(map(observable_name, self.strings))

    def __repr__(self) -> str:
        names = self.observables
        return "Measurement.probabilities()" if names is None else f"Measurement({names})"
