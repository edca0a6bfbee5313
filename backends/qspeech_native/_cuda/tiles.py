"""What the Triton kernels share. A program handles a tile of rows from one group."""

import triton
import triton.language as tl

from .._plans import steps

INDEX, SCALE, OFFSET = map(tl.constexpr, (steps.INDEX, steps.SCALE, steps.OFFSET))
_CHUNK = tl.constexpr(64)


@triton.jit
def locate(n_rows, ROWS: tl.constexpr):
    """This program's group, its rows, and which of them exist."""
    tiles = tl.cdiv(n_rows, ROWS)
    rows = (tl.program_id(0) % tiles).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    return (tl.program_id(0) // tiles).to(tl.int64), rows, rows < n_rows


@triton.jit
def angle_of(angles, k, values, stride, exists):
    """Row k of an angle table, for the inputs or weights that start at `values`."""
    index = tl.load(angles + 3 * k + INDEX).to(tl.int64)
    value = tl.load(values + index * stride, exists, 0.0)
    return value * tl.load(angles + 3 * k + SCALE) + tl.load(angles + 3 * k + OFFSET)


@triton.jit
def add_slope(angles, k, gradients, slope, exists):
    """Pass the slope of an angle on to its input or weight."""
    index = tl.load(angles + 3 * k + INDEX).to(tl.int64)
    tl.atomic_add(gradients + index, slope * tl.load(angles + 3 * k + SCALE), exists, sem="relaxed")


@triton.jit
def spoilt(inputs, stride, exists, n_inputs, weights, n_weights):
    """Zero for each row, or NaN if any of its inputs or weights is."""
    total = tl.zeros(exists.shape, weights.dtype.element_ty)
    for first in range(0, n_inputs, _CHUNK):
        columns = first + tl.arange(0, _CHUNK)[None, :]
        places = inputs[:, None] + columns.to(tl.int64) * stride
        total += tl.sum(tl.load(places, exists[:, None] & (columns < n_inputs), 0.0) * 0.0, 1)
    for first in range(0, n_weights, _CHUNK):
        own = first + tl.arange(0, _CHUNK)
        total += tl.sum(tl.load(weights + own, own < n_weights, 0.0) * 0.0, 0)
    return total
