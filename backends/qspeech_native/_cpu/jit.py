"""Compiling kernels with numba, once per install."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

helper = numba.njit(error_model="numpy", forceinline=True)
"""For functions that kernels call. They are compiled into, and cached with, their callers."""


@cache
def _compile(function: Callable[..., Any], signature: tuple[Any, ...]) -> Callable[..., Any]:
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(signature, cache=True, **options)(function)
    except RuntimeError:
        # numba found no folder to write to, neither in the install nor in the user's home.
        return numba.njit(signature, **options)(function)


def _types(arrays: tuple[np.ndarray, ...]) -> tuple[Any, ...]:
    return tuple(numba.types.Array(numba.from_dtype(a.dtype), a.ndim, "C") for a in arrays)


def compile_rows(
    function: Callable[..., Any], plan: tuple[np.ndarray, ...], dtype: np.dtype
) -> Callable[..., Any]:
    """Compile `function(*plan, x, table, y, grad_x, grad_table, backward, first, last)`.

    It handles blocks `first` to `last` of `LANES` rows, counted through the groups, at any
    strides. Forward, it writes the outputs to `y`. Backward, `y` holds their gradient, and it
    writes `grad_x` and adds to `grad_table`.
    """
    rows, table = numba.from_dtype(dtype)[:, :, :], numba.float64[:, ::1]
    signature = (
        *_types(plan),
        rows,
        table,
        rows,
        rows,
        table,
        numba.boolean,
        numba.int64,
        numba.int64,
    )
    return _compile(function, signature)


def compile_blocks(function: Callable[..., Any], dtype: np.dtype) -> Callable[..., Any]:
    """Compile `blocks.run`."""
    real = numba.from_dtype(dtype)
    matrices, terms, states = real[:, ::1], real[:, :, :, ::1], real[:, :, ::1]
    given = numba.int64[:, ::1], matrices, matrices, terms, states, states
    return _compile(function, (*given, matrices, terms, states, numba.boolean, *[numba.int64] * 2))


def compile_shots(function: Callable[..., Any], dtype: np.dtype) -> Callable[..., Any]:
    """Compile `function(probabilities, uniforms, shots, first, last)`."""
    real = numba.from_dtype(dtype)
    return _compile(function, (real[:, :, :], real[::1], numba.int64, numba.int64, numba.int64))


def compile_table(function: Callable[..., Any], plan: tuple[np.ndarray, ...]) -> Callable[..., Any]:
    """Compile `function(*plan, weights, grad_table, backward)`.

    It returns the table, or backward the weights' gradient.
    """
    return _compile(
        function, (*_types(plan), numba.float64[:, ::1], numba.float64[:, ::1], numba.boolean)
    )
