"""A kernel that applies two-qubit blocks to Pauli values, with a block's 16 values in the lanes.

It takes one row at a time, so no lane is idle and a state stays in cache. Each block gathers its
values from wherever they lie, and writes them side by side: its qubits become the lowest axes.
"""

from typing import Any

import numpy as np

from .._plans.plan import LANES
from .jit import helper
from .lanes import add_to, clear, new_buffer, next_outside
from .simd import load, splat, store

MATRIX, INPUT, OFFSETS = range(3)
"""A block's columns: its first matrix, its input or −1, and then the 16 offsets of its values."""


@helper
def _four_starts(start: int, mask: int) -> tuple[int, int, int, int]:
    second = next_outside(start, mask)
    third = next_outside(second, mask)
    return start, second, third, next_outside(third, mask)


@helper
def _products(columns: np.ndarray, values: np.ndarray, starts: Any, offsets: np.ndarray) -> Any:
    """A matrix times four vectors at once, which keeps the multipliers busy."""
    a = b = c = d = splat(columns, 0.0)
    for j in range(LANES):
        column, offset = load(columns, j), offsets[j]
        a += column * values[np.uint64(starts[0] + offset)]
        b += column * values[np.uint64(starts[1] + offset)]
        c += column * values[np.uint64(starts[2] + offset)]
        d += column * values[np.uint64(starts[3] + offset)]
    return a, b, c, d


@helper
def _combine(block: np.ndarray, matrices: np.ndarray, terms: np.ndarray, into: np.ndarray) -> None:
    """A block's matrix for one row: its own, or the sum of three times (1, cos θ, sin θ)."""
    for j in range(LANES):
        at = LANES * block[MATRIX] + j
        total = load(matrices, at)
        if block[INPUT] >= 0:
            total += load(matrices, at + LANES) * terms[block[INPUT], 1]
            total += load(matrices, at + 2 * LANES) * terms[block[INPUT], 2]
        store(into, j, total)


def run(
    blocks: np.ndarray,
    by_columns: np.ndarray,
    by_rows: np.ndarray,
    terms: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    grad_columns: np.ndarray,
    grad_terms: np.ndarray,
    grad_starts: np.ndarray,
    backward: bool,
    first: int,
    last: int,
) -> None:
    """Take rows `first` to `last`, counted through the groups, from `starts` to `ends` (G, R, 4ⁿ).

    The matrices are (G, ·), both column by column and row by row. Backward, `ends` holds their
    gradient, and the three others are written or added to.
    """
    size, kept = starts.shape[2], len(blocks) if backward else 2
    states, grads = new_buffer(starts, kept * size // LANES), new_buffer(starts, 2 * size // LANES)
    matrix, slopes, four = (
        new_buffer(starts, LANES),
        new_buffer(starts, LANES),
        new_buffer(starts, 4),
    )
    # Backward, the last block's result is not needed, and `ends` holds its gradient.
    n_applied, n_undone = (len(blocks) - 1, len(blocks)) if backward else (len(blocks), 0)
    side_by_side = np.arange(LANES)
    for task in range(first, last):
        group, row = divmod(task, starts.shape[1])
        for i in range(size // LANES):
            store(states, i, load(starts[group, row], i))
        for b in range(n_applied):
            old, new = states[b % kept * size :], states[(b + 1) % kept * size :]
            offsets, start = blocks[b, OFFSETS:], 0
            if b == len(blocks) - 1:
                new = ends[group, row]
            _combine(blocks[b], by_columns[group], terms[group, row], matrix)
            for i in range(0, size // LANES, 4):
                places = _four_starts(start, offsets[-1])
                products = _products(matrix, old, places, offsets)
                for k in range(4):
                    store(new, i + k, products[k])
                start = next_outside(places[3], offsets[-1])

        for b in range(n_undone - 1, -1, -1):
            old, offsets, start = states[b * size :], blocks[b, OFFSETS:], 0
            of_new = ends[group, row] if b == len(blocks) - 1 else grads[(b + 1) % 2 * size :]
            of_old = grad_starts[group, row] if b == 0 else grads[b % 2 * size :]
            _combine(blocks[b], by_rows[group], terms[group, row], matrix)
            clear(slopes, 0, LANES)
            for i in range(0, size // LANES, 4):
                places, at = _four_starts(start, offsets[-1]), i * LANES
                own = at, at + LANES, at + 2 * LANES, at + 3 * LANES
                products = _products(matrix, of_new, own, side_by_side)
                for k in range(4):
                    store(four, k, products[k])
                g = load(of_new, i), load(of_new, i + 1), load(of_new, i + 2), load(of_new, i + 3)
                for j in range(LANES):
                    slope = load(slopes, j)
                    for k in range(4):
                        place = np.uint64(places[k] + offsets[j])
                        slope += g[k] * old[place]
                        of_old[place] = four[np.uint64(k * LANES + j)]
                    store(slopes, j, slope)
                start = next_outside(places[3], offsets[-1])
            _add_slopes(
                blocks[b],
                slopes,
                by_columns[group],
                terms[group, row],
                grad_columns[group],
                grad_terms[group, row],
                four,
            )


@helper
def _add_slopes(
    block: np.ndarray,
    slopes: np.ndarray,
    columns: np.ndarray,
    terms: np.ndarray,
    grad_columns: np.ndarray,
    grad_terms: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Pass the gradient of one row's matrix on to the matrices and terms that it was made of."""
    takes_input = block[INPUT] >= 0
    for part in range(3 if takes_input else 1):
        factor, overlap = terms[block[INPUT], part] if takes_input else 1.0, splat(slopes, 0.0)
        for j in range(LANES):
            at = LANES * (block[MATRIX] + part) + j
            add_to(grad_columns, at, load(slopes, j) * factor)
            overlap += load(slopes, j) * load(columns, at)
        if takes_input:
            store(scratch, 0, overlap)
            grad_terms[block[INPUT], part] = scratch[:LANES].sum()
