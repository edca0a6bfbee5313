"""Gate angles that depend on inputs and weights."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Self, Union

import numpy as np

from .._errors import CircuitError
from .._numbers import finite_number, whole_number

Angle = Union[float, "Symbolic"]

_OF_ONE = "sin cos tan arcsin arccos arctan sinh cosh tanh exp log sqrt abs sign"
_OF_TWO = "multiply divide pow arctan2 minimum maximum remainder"
FUNCTIONS = dict.fromkeys(_OF_ONE.split(), 1) | dict.fromkeys(_OF_TWO.split(), 2)
"""How many operands each function takes. NumPy and torch both have it under this name."""
SUM = "sum"
"""The one other function, which takes any number of operands."""
MAX_EXPRESSION_SIZE = 100_000
MAX_EXPRESSION_DEPTH = 100


class Symbolic:
    """An angle of the form `scale * something + offset`, and its arithmetic."""

    scale: float
    offset: float

    @property
    def n_inputs(self) -> int:
        """One more than the highest input that this depends on, or 0."""
        raise NotImplementedError

    @property
    def n_weights(self) -> int:
        """One more than the highest weight that this depends on, or 0."""
        raise NotImplementedError

    def rescaled(self, scale: float, offset: float) -> Self:
        """The same thing with this scale and offset in place of its own."""
        raise NotImplementedError

    def __mul__(self, factor: Any) -> Any:
        if isinstance(factor, Symbolic):
            return Expression("multiply", [self, factor])
        factor = finite_number("an angle's factor", factor)
        return self.rescaled(self.scale * factor, self.offset * factor)

    def __add__(self, term: Any) -> Any:
        if isinstance(term, Symbolic):
            return total([self, term])
        return self.rescaled(self.scale, self.offset + finite_number("an angle's added term", term))

    __rmul__ = __mul__
    __radd__ = __add__

    def __truediv__(self, divisor: Any) -> Any:
        if isinstance(divisor, Symbolic):
            return Expression("divide", [self, divisor])
        if not finite_number("an angle's divisor", divisor):
            raise CircuitError(f"{self!r} cannot be divided by zero")
        return self * (1 / divisor)

    def __rtruediv__(self, dividend: Any) -> Any:
        return 0.0 if dividend == 0 else Expression("divide", [dividend, self])

    def __pow__(self, exponent: Any) -> Any:
        return self if exponent == 1 else Expression("pow", [self, exponent])

    def __rpow__(self, base: Any) -> Any:
        return Expression("pow", [base, self])

    def __mod__(self, divisor: Any) -> Any:
        return Expression("remainder", [self, divisor])

    def __abs__(self) -> Any:
        return Expression("abs", [self])

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, term: Any) -> Any:
        return self + -term

    def __rsub__(self, term: Any) -> Any:
        return -self + term

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any) -> Any:
        each = np.frompyfunc(partial(apply, ufunc.__name__), len(operands), 1)
        return each(*(np.array(operand, dtype=object) for operand in operands))

    @classmethod
    def __torch_function__(
        cls, function: Any, kinds: Any, operands: Any, options: Any = None
    ) -> Any:
        if options:
            raise CircuitError(f"an angle cannot use {function.__name__} with {min(options)}=")
        return apply(function.__name__, *operands)

    def _shown(self, core: str) -> str:
        scale = "" if self.scale == 1 else f"{self.scale!r} * "
        return scale + core + (f" + {self.offset!r}" if self.offset else "")


@dataclass(frozen=True, repr=False)
class Parameter(Symbolic):
    """The angle `scale * value[index] + offset`. Use `Input` or `Weight`."""

    index: int
    scale: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        kind = type(self).__name__
        object.__setattr__(self, "index", whole_number(f"the index of {kind}", self.index, 0))
        object.__setattr__(self, "scale", finite_number(f"the scale of {kind}", self.scale))
        object.__setattr__(self, "offset", finite_number(f"the offset of {kind}", self.offset))

    @property
    def n_inputs(self) -> int:
        return self.index + 1 if isinstance(self, Input) else 0

    @property
    def n_weights(self) -> int:
        return self.index + 1 if isinstance(self, Weight) else 0

    def rescaled(self, scale: float, offset: float) -> Self:
        return type(self)(self.index, scale, offset)

    def at(self, values: Any) -> Any:
        """The angle for these inputs or weights, which are indexed along their first axis."""
        return self.scale * values[self.index] + self.offset

    def __repr__(self) -> str:
        return self._shown(f"{type(self).__name__}({self.index})")


class Input(Parameter):
    """An angle that changes from row to row: `0.5 * Input(1) + 0.1`."""


class Weight(Parameter):
    """A trainable angle, shared by all rows: `2 * Weight(0)`."""


@dataclass(frozen=True, init=False, repr=False)
class Expression(Symbolic):
    """The angle `scale * function(*operands) + offset`.

    Arithmetic on angles makes these, and so do the functions of NumPy and torch.

    >>> 2 * np.sin(Weight(0) * Input(1))
    2.0 * Expression('sin', [Expression('multiply', [Weight(0), Input(1)])])
    """

    function: str
    operands: tuple[Angle, ...]
    scale: float
    offset: float
    # Parts may be shared, so these are kept: a walk through them could take exponential time.
    _n_inputs_and_weights: tuple[int, int] = field(compare=False)
    _n_terms: int = field(compare=False)
    _depth: int = field(compare=False)
    _hash: int = field(compare=False)

    def __init__(
        self, function: str, operands: Iterable[Angle], scale: float = 1.0, offset: float = 0.0
    ) -> None:
        operands = tuple(checked_angle(f"an operand of {function}", each) for each in operands)
        if function != SUM and FUNCTIONS.get(function) != len(operands):
            raise CircuitError(
                f"an angle cannot use {function} of {len(operands)} operand(s). The functions of "
                f"one are {_OF_ONE}, and those of two are {_OF_TWO}"
            )
        symbols = [each for each in operands if isinstance(each, Symbolic)]
        if not symbols:
            raise CircuitError(f"an Expression needs an input or a weight, got {list(operands)}")
        inner = [each for each in operands if isinstance(each, Expression)]
        vars(self).update(
            function=function,
            operands=operands,
            scale=finite_number("the scale of an Expression", scale),
            offset=finite_number("the offset of an Expression", offset),
            _n_inputs_and_weights=(
                max(s.n_inputs for s in symbols),
                max(s.n_weights for s in symbols),
            ),
            _n_terms=len(operands) + sum(each._n_terms for each in inner),
            _depth=1 + max((each.depth for each in inner), default=0),
            _hash=hash((function, operands, scale, offset)),
        )
        if self._n_terms > MAX_EXPRESSION_SIZE or self.depth > MAX_EXPRESSION_DEPTH:
            raise CircuitError(
                f"an angle is limited to {MAX_EXPRESSION_SIZE:,} terms, nested "
                f"{MAX_EXPRESSION_DEPTH} deep; compute it in torch, and give it as an input"
            )

    @staticmethod
    def of(function: str, *operands: Any) -> Angle:
        """A function of angles, by its name in NumPy or torch, and as simple as it can be."""
        return apply(function, *operands)

    @property
    def n_inputs(self) -> int:
        return self._n_inputs_and_weights[0]

    @property
    def n_weights(self) -> int:
        return self._n_inputs_and_weights[1]

    @property
    def depth(self) -> int:
        """How many functions deep this is."""
        return self._depth

    def rescaled(self, scale: float, offset: float) -> Self:
        return type(self)(self.function, self.operands, scale, offset)

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        # Strings hash differently in each process, so the kept hash must not travel.
        return Expression, (self.function, self.operands, self.scale, self.offset)

    def __repr__(self) -> str:
        return self._shown(f"Expression({self.function!r}, {list(self.operands)})")


def checked_angle(name: str, value: object) -> Angle:
    """`value` as an angle, or a `CircuitError` that names it."""
    return value if isinstance(value, Input | Weight | Expression) else finite_number(name, value)


def total(terms: Iterable[Angle]) -> Angle:
    """The sum of some angles. Multiples of one thing are gathered, so x + x stays affine."""
    offset, scales = 0.0, dict[Any, float]()
    waiting = list(terms)[::-1]
    while waiting:
        term = waiting.pop()
        if not isinstance(term, Symbolic):
            offset += term
            continue
        offset += term.offset
        if isinstance(term, Expression) and term.function == SUM:
            waiting += [each * term.scale for each in term.operands[::-1]]
        else:
            bare = term.rescaled(1.0, 0.0)
            scales[bare] = scales.get(bare, 0.0) + term.scale
    parts = [bare * scale for bare, scale in scales.items() if scale]
    if len(parts) > 1:
        return Expression(SUM, parts, offset=offset)
    return parts[0] + offset if parts else offset


_OPERATORS: dict[str, Any] = {
    SUM: lambda *terms: total(terms),
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "negative": lambda a: -a,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "sigmoid": lambda a: apply("tanh", a / 2) / 2 + 0.5,
    "relu": lambda a: apply("maximum", a, 0.0),
}
_ALIASES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2"}
_ALIASES |= {"sub": "subtract", "mul": "multiply", "div": "divide", "neg": "negative"}
_ALIASES |= {"absolute": "abs", "power": "pow"}


def apply(function: str, *operands: Any) -> Angle:
    """A function of some angles, by its name in NumPy or torch. Numbers give a number."""
    function = _ALIASES.get(function, function)
    if function in _OPERATORS:
        return _OPERATORS[function](*operands)
    if function in FUNCTIONS and not any(isinstance(each, Symbolic) for each in operands):
        with np.errstate(all="ignore"):
            return float(getattr(np, function)(*map(float, operands)))
    return operands[0] ** operands[1] if function == "pow" else Expression(function, operands)


def substitution(replace: Callable[[Parameter], Angle]) -> Callable[[Angle], Angle]:
    """A function that puts `replace(Input(i))` in place of each input or weight in an angle."""

    @cache
    def rewrite(angle: Angle) -> Angle:
        if isinstance(angle, Parameter):
            return replace(angle.rescaled(1.0, 0.0)) * angle.scale + angle.offset
        if isinstance(angle, Expression):
            return apply(angle.function, *map(rewrite, angle.operands)) * angle.scale + angle.offset
        return angle

    return rewrite
