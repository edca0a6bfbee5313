"""Checks on the numbers that users give."""

import math
from numbers import Integral, Real

from ._errors import CircuitError


def whole_number(name: str, value: object, least: int, most: float = math.inf) -> int:
    """`value` as an int, or a `CircuitError` that names it."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise CircuitError(f"{name} must be a whole number {bounds}, got {value!r}")
    return int(value)


def finite_number(name: str, value: object) -> float:
    """`value` as a float, or a `CircuitError` that names it."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise CircuitError(f"{name} must be a finite number, got {type(value).__name__} {value!r}")
    return float(value)
