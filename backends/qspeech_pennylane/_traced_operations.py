"""torch's operations, on arrays of angles."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qspeech_core import CircuitError, Expression


@dataclass(frozen=True)
class Unknown:
    """A value that no angle can express. It is an error only if a gate needs it."""

    cause: str


def objects(values: Any) -> np.ndarray:
    return np.array(values, dtype=object)


def _apply(function: str, *operands: Any) -> Any:
    for operand in operands:
        if isinstance(operand, Unknown):
            return operand
        if isinstance(operand, complex) and operand.imag:
            return Unknown("a complex number")
    return Expression.of(function, *(o.real if isinstance(o, complex) else o for o in operands))


def _each(function: str, *operands: Any) -> np.ndarray:
    apply = np.frompyfunc(partial(_apply, function), len(operands), 1)
    return objects(apply(*map(objects, operands)))


def _reduce(function: Callable[..., Any], values: Any, dim: Any, keepdim: bool) -> np.ndarray:
    values = objects(values)
    axes = range(values.ndim) if dim in (None, []) or not values.ndim else np.atleast_1d(dim)
    moved = np.moveaxis(values, axes, range(-len(axes), 0))
    kept = moved.shape[: values.ndim - len(axes)]
    found = objects([function(*row) for row in moved.reshape(math.prod(kept), -1)]).reshape(kept)
    return np.expand_dims(found, tuple(axes)) if keepdim else found


def _sum(values: Any, dim: Any = None, keepdim: bool = False, **_: Any) -> np.ndarray:
    return _reduce(partial(_apply, "sum"), values, dim, keepdim)


def _mean(values: Any, dim: Any = None, keepdim: bool = False, **_: Any) -> np.ndarray:
    total = _sum(values, dim, keepdim)
    return _each("multiply", total, total.size / values.size)


def _product(*factors: Any) -> Any:
    if len(factors) == 1:
        return factors[0]
    half = len(factors) // 2
    return _apply("multiply", _product(*factors[:half]), _product(*factors[half:]))


def _matmul(left: Any, right: Any) -> np.ndarray:
    if right.ndim == 1:
        return _sum(_each("multiply", left, right), -1)
    return _sum(_each("multiply", left[..., None], right[..., None, :, :]), -2)


def _norm(values: Any, ord: float = 2, dim: Any = None, keepdim: bool = False, **_: Any) -> Any:
    if ord not in (1, 2):
        raise CircuitError(f"of order {ord}")
    if ord == 1:
        return _sum(_each("abs", values), dim, keepdim)
    return _each("sqrt", _sum(_each("square", values), dim, keepdim))


def _add(left: Any, right: Any, alpha: float = 1) -> np.ndarray:
    return _each("add", left, right if alpha == 1 else _each("multiply", right, alpha))


def _divide(left: Any, right: Any, rounding_mode: str | None = None) -> np.ndarray:
    if rounding_mode:
        raise CircuitError("with rounding")
    return _each("divide", left, right)


def _clamp(values: Any, min: Any = None, max: Any = None) -> np.ndarray:
    raised = values if min is None else _each("maximum", values, min)
    return raised if max is None else _each("minimum", raised, max)


def _softmax(values: Any, dim: int, _: bool) -> np.ndarray:
    powers = _each("exp", values)
    return _each("divide", powers, _sum(powers, dim, keepdim=True))


_ELEMENTWISE = """sin cos tan asin acos atan atan2 sinh cosh tanh exp log sqrt abs sign neg mul pow
    minimum maximum remainder reciprocal sigmoid relu"""
ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: partial(_each, name) for name in _ELEMENTWISE.split()},
    **dict.fromkeys(("mm", "bmm", "mv", "dot"), _matmul),
    **dict.fromkeys(("to_copy", "clone"), lambda values, *_, **__: values),
    "unsafe_view": np.reshape,
    "copy": lambda _, values, *__: values,
    "fill": lambda _, value: value,
    "zero": lambda _: 0.0,
    "add": _add,
    "sub": lambda left, right, alpha=1: _add(left, right, -alpha),
    "rsub": lambda right, left, alpha=1: _add(left, right, -alpha),
    "div": _divide,
    "rsqrt": lambda values: _each("pow", values, -0.5),
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda values, most: _clamp(values, None, most),
    "hardtanh": lambda values, least=-1, most=1: _clamp(values, least, most),
    "sum": _sum,
    "mean": _mean,
    "prod": lambda values, dim=None, keepdim=False, **_: _reduce(_product, values, dim, keepdim),
    "addmm": lambda bias, left, right: _add(bias, _matmul(left, right)),
    "linalg_vector_norm": _norm,
    "softmax": _softmax,
}
"""By the name of torch's operator, without its underscores."""

_MOVES = """cat stack index index_select index_put gather take roll flip repeat where masked_fill
    constant_pad_nd triu tril diag_embed select_scatter slice_scatter"""
MOVES = frozenset(_MOVES.split())
"""Operators that only move values."""
