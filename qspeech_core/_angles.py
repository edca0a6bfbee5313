"""Gate angles that are affine in one input or one weight."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Self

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


@dataclass(frozen=True, repr=False)
class Parameter:
    """The angle `scale * value[index] + offset`. Use `Input` or `Weight`."""

    index: int
    scale: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        kind = type(self).__name__
        object.__setattr__(self, "index", whole_number(f"the index of {kind}", self.index, 0))
        object.__setattr__(self, "scale", finite_number(f"the scale of {kind}", self.scale))
        object.__setattr__(self, "offset", finite_number(f"the offset of {kind}", self.offset))

    def __mul__(self, factor: float) -> Self:
        factor = finite_number("an angle's factor", factor)
        return replace(self, scale=self.scale * factor, offset=self.offset * factor)

    def __add__(self, term: float) -> Self:
        return replace(self, offset=self.offset + finite_number("an angle's added term", term))

    __rmul__ = __mul__
    __radd__ = __add__

    def __truediv__(self, divisor: float) -> Self:
        return self * (1 / finite_number("an angle's divisor", divisor))

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, term: float) -> Self:
        return self + -term

    def __rsub__(self, term: float) -> Self:
        return -self + term

    def __repr__(self) -> str:
        scale = "" if self.scale == 1 else f"{self.scale!r} * "
        offset = f" + {self.offset!r}" if self.offset else ""
        return f"{scale}{type(self).__name__}({self.index}){offset}"


class Input(Parameter):
    """An angle that changes from row to row: `0.5 * Input(1) + 0.1`."""


class Weight(Parameter):
    """A trainable angle, shared by all rows: `2 * Weight(0)`."""


Angle = float | Parameter
