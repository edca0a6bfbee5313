"""SymPy's expressions, which Qiskit and Cirq both give, as angles."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from .._errors import CircuitError
from .._ir.angles import Angle, Parameter, apply, total

_NAMES = {"Mul": "multiply", "Min": "minimum", "Max": "maximum", "Mod": "remainder"}


def angle_from_sympy(expression: Any, roles: Mapping[str, Parameter]) -> Angle:
    """A SymPy expression or a number as an angle, with `roles` in place of its symbols."""
    if not getattr(expression, "free_symbols", None):
        if (number := complex(expression)).imag:
            raise CircuitError(f"an angle must be real, got {number}")
        return number.real
    if expression.is_Symbol:
        return roles[expression.name]
    operands = [angle_from_sympy(each, roles) for each in expression.args]
    kind = type(expression).__name__
    if kind == "Add":
        return total(operands)
    if kind in _NAMES:
        return reduce(lambda a, b: apply(_NAMES[kind], a, b), operands)
    return apply(kind.lower(), *operands)
