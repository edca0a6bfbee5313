"""Gate angles that are affine in one input or one weight."""

from dataclasses import dataclass, replace
from typing import Any, Self

from .._numbers import finite_number, whole_number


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

    def at(self, values: Any) -> Any:
        """The angle for these inputs or weights, which are indexed along their first axis."""
        return self.scale * values[self.index] + self.offset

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
