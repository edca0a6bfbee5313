"""An angle as text, in the notation of a diagram or of a language."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import cast

from .angles import SUM, Angle, Expression, Parameter


@dataclass(frozen=True)
class Notation:
    """How to write angles.

    Attributes:
        number: Writes a number.
        parameter: Writes the name of an input or a weight.
        times: The sign of a product.
        plus: The sign of a sum.
        functions: A format for each function that is not written `name(operands)`.
    """

    number: Callable[[float], str]
    parameter: Callable[[Parameter], str]
    times: str = " * "
    plus: str = " + "
    functions: Mapping[str, str] = field(default_factory=dict)

    def write(self, angle: Angle) -> str:
        if not isinstance(angle, Parameter | Expression):
            return self.number(cast(float, angle))
        text = self.parameter(angle) if isinstance(angle, Parameter) else self._function(angle)
        if angle.scale != 1:
            text = self.number(angle.scale) + self.times + text
        return text + self.plus + self.number(angle.offset) if angle.offset else text

    def _operand(self, angle: Angle) -> str:
        is_bare = isinstance(angle, Parameter) and (angle.scale, angle.offset) == (1, 0)
        is_positive_number = isinstance(angle, float) and angle >= 0
        return self.write(angle) if is_bare or is_positive_number else f"({self.write(angle)})"

    def _function(self, angle: Expression) -> str:
        if angle.function == SUM:
            return f"({self.plus.join(map(self.write, angle.operands))})"
        forms = {"multiply": "{}" + self.times + "{}", "divide": "{}/{}", **self.functions}
        if angle.function in forms:
            return forms[angle.function].format(*map(self._operand, angle.operands))
        return f"{angle.function}({', '.join(map(self.write, angle.operands))})"
