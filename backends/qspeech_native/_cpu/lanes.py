"""What the row kernels share: moving blocks of rows in and out of lanes, and sines of angles."""

import math
from typing import Any

import numpy as np

from .._plans.plan import LANES
from .._plans.steps import OFFSET, SCALE
from .jit import helper
from .simd import exceeds, load, rint, splat, store

_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(11))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(11))
# π in three parts, the first two short enough that their products with a count of turns are exact.
_PI = (3.140625, 0.0009675025939941406, 1.5099579909783765e-07)
_LARGEST_REDUCED = 1e4


@helper
def new_buffer(like: np.ndarray, vectors: int) -> np.ndarray:
    """A zeroed buffer that starts on a cache line."""
    spare = np.zeros((vectors + 1) * LANES, like.dtype)
    skip = (64 - np.int64(spare.ctypes.data) % 64) % 64 // spare.itemsize
    return spare[skip : skip + vectors * LANES]


@helper
def clear(buffer: np.ndarray, first: int, count: int) -> None:
    for index in range(first, first + count):
        store(buffer, index, 0.0)


@helper
def add_to(buffer: np.ndarray, index: int, value: Any) -> None:
    store(buffer, index, load(buffer, index) + value)


@helper
def locate(x: np.ndarray, block: int, width: int) -> tuple[int, int, int]:
    """A block's group, first row and number of rows, which is at most `width`."""
    blocks = (x.shape[1] + width - 1) // width
    row = block % blocks * width
    return block // blocks, row, min(width, x.shape[1] - row)


@helper
def read_rows(rows: np.ndarray, group: int, row: int, count: int, buffer: np.ndarray) -> None:
    """Put each column in one vector. Spare lanes are zero, so they add nothing to a gradient."""
    for column in range(rows.shape[2]):
        if count < LANES:
            store(buffer, column, 0.0)
        for lane in range(count):
            buffer[np.uint64(column * LANES + lane)] = rows[group, np.uint64(row + lane), column]


@helper
def write_rows(rows: np.ndarray, group: int, row: int, count: int, buffer: np.ndarray) -> None:
    for column in range(rows.shape[2]):
        for lane in range(count):
            rows[group, np.uint64(row + lane), column] = buffer[np.uint64(column * LANES + lane)]


@helper
def start_outputs(outputs: np.ndarray, inputs: np.ndarray, spoilt: float) -> None:
    """Set the outputs to zero, or to NaN in a row with a NaN anywhere in its inputs or weights."""
    start = splat(inputs, spoilt)
    for column in range(len(inputs) // LANES):
        start += load(inputs, column) * 0.0
    for column in range(len(outputs) // LANES):
        store(outputs, column, start)


@helper
def collect(sums: np.ndarray, grad_table: np.ndarray, group: int, block: int, ends: bool) -> None:
    """Move the lanes' running sums into float64: at a group's end, and before they lose digits."""
    if ends or block % 256 == 255:
        for index in range(len(sums) // LANES):
            total = 0.0
            for lane in range(LANES):
                total += sums[np.uint64(index * LANES + lane)]
            grad_table[group, index] += total
            store(sums, index, 0.0)


@helper
def write_cos_sin(theta: Any, buffer: np.ndarray, index: int) -> None:
    """Write cos θ to vector `index` and sin θ to the next. numba has no SIMD sine of its own."""
    if exceeds(theta, _LARGEST_REDUCED):
        store(buffer, index, theta)
        for at in range(index * LANES, (index + 1) * LANES):
            angle = buffer[at]
            buffer[at], buffer[at + LANES] = math.cos(angle), math.sin(angle)
        return
    turns = rint(theta * (1 / math.pi))
    rest = theta - turns * _PI[0] - turns * _PI[1] - turns * _PI[2]
    odd = turns - 2.0 * rint(turns * 0.5)
    sign, square = 1.0 - 2.0 * odd * odd, rest * rest
    cosine = sine = splat(buffer, 0.0)
    # On [−π/2, π/2], the series reach float32's precision in 7 terms and float64's in 11.
    for order in range(6 if buffer.itemsize == 4 else 10, -1, -1):
        cosine, sine = cosine * square + _COSINE[order], sine * square + _SINE[order]
    store(buffer, index, sign * cosine)
    store(buffer, index + 1, sign * rest * sine)


@helper
def angle_of(angles: np.ndarray, k: int, value: Any) -> Any:
    """The angle that row k of an angle table makes of its input's or weight's value."""
    return value * angles[k, SCALE] + angles[k, OFFSET]


@helper
def next_outside(index: int, mask: int) -> int:
    """The next index whose bits in `mask` are zero. Setting them first lets the carry skip them."""
    return ((index | mask) + 1) & ~mask
