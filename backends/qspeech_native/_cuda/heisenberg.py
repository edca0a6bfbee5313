"""Triton kernels for a `Polynomial`. `forms` describes their calling conventions.

A group's table holds the tape's factors, and then its slots.
"""

import triton
import triton.language as tl

from .._plans import tape as columns
from .tiles import add_slope, angle_of, locate, spoilt

SLOT, SOURCE, FACTOR = map(tl.constexpr, (columns.SLOT, columns.SOURCE, columns.FACTOR))
_TAPE_ROWS, _TERMS = tl.constexpr(512), tl.constexpr(32)


@triton.jit
def table(
    angles,
    tape,
    tape_scales,
    level_starts,
    n_angles,
    n_levels,
    weights,
    n_weights,
    values,
    grads,
    table_size,
    grad_weights,
    BACKWARD: tl.constexpr,
):
    """One program a group. It runs the tape one depth at a time, with a barrier after each."""
    group, first_slot = tl.program_id(0).to(tl.int64), 1 + 2 * n_angles
    values, grads = values + group * table_size, grads + group * table_size
    if not BACKWARD:
        tl.store(values, 1.0)
        tl.store(values + first_slot, 1.0)
        for first in range(0, n_angles, _TAPE_ROWS):
            k = first + tl.arange(0, _TAPE_ROWS)
            own = tl.minimum(k, n_angles - 1)
            theta = angle_of(angles, own, weights + group * n_weights, 1, k < n_angles)
            tl.store(values + 1 + 2 * k, tl.cos(theta), k < n_angles)
            tl.store(values + 2 + 2 * k, tl.sin(theta), k < n_angles)
    for step in range(n_levels):
        tl.debug_barrier()
        level = n_levels - 1 - step if BACKWARD else step
        stop = tl.load(level_starts + level + 1)
        for start in range(tl.load(level_starts + level), stop, _TAPE_ROWS):
            rows = start + tl.arange(0, _TAPE_ROWS)
            exists = rows < stop
            slot = first_slot + tl.load(tape + 3 * rows + SLOT, exists, 0)
            source = first_slot + tl.load(tape + 3 * rows + SOURCE, exists, 0)
            factor = tl.load(tape + 3 * rows + FACTOR, exists, 0)
            scale = tl.load(tape_scales + rows, exists, 0.0)
            # Atomic additions bypass the cache that a plain load would read.
            of_source = tl.load(values + source, volatile=True)
            of_factor = tl.load(values + factor, volatile=True)
            if BACKWARD:
                passed = scale * tl.load(grads + slot, volatile=True)
                tl.atomic_add(grads + source, passed * of_factor, exists)
                tl.atomic_add(grads + factor, passed * of_source, exists)
            else:
                tl.atomic_add(values + slot, scale * of_source * of_factor, exists)
    if BACKWARD:
        tl.debug_barrier()
        for first in range(0, n_angles, _TAPE_ROWS):
            k = first + tl.arange(0, _TAPE_ROWS)
            own = tl.minimum(k, n_angles - 1)
            cos, sin = 1 + 2 * own, 2 + 2 * own
            slope = tl.load(grads + sin, volatile=True) * tl.load(values + cos)
            slope -= tl.load(grads + cos, volatile=True) * tl.load(values + sin)
            add_slope(angles, own, grad_weights + group * n_weights, slope, k < n_angles)


@triton.jit
def _cos_sin(angles, k, inputs, stride, exists):
    """Neither is ever quite zero, so that a product can be divided by any of its factors."""
    theta = angle_of(angles, k, inputs, stride, exists)[:, None]
    cos, sin = tl.cos(theta), tl.sin(theta)
    tiny = 1e-12 if theta.dtype == tl.float32 else 1e-30
    return tl.where(tl.abs(cos) < tiny, tiny, cos), tl.where(tl.abs(sin) < tiny, tiny, sin)


@triton.jit
def rows(
    angles,
    codes,
    term_places,
    term_scales,
    output_starts,
    n_angles,
    n_terms,
    x,
    x_group,
    x_row,
    x_column,
    y,
    y_group,
    y_row,
    y_column,
    n_rows,
    n_inputs,
    weights,
    n_weights,
    values,
    grads,
    table_size,
    grad_x,
    ROWS: tl.constexpr,
    BACKWARD: tl.constexpr,
):
    """One program for each tile and output. `codes` is 0, 1 or 2 for each angle and term."""
    group, own, exists = locate(n_rows, ROWS)
    output = tl.program_id(1).to(tl.int64)
    inputs = x + group * x_group + own * x_row
    outputs = y + group * y_group + own * y_row + output * y_column
    if BACKWARD:
        total = tl.load(outputs, exists, 0.0)
    else:
        total = spoilt(inputs, x_column, exists, n_inputs, weights + group * n_weights, n_weights)
    stop = tl.load(output_starts + output + 1)
    for start in range(tl.load(output_starts + output), stop, _TERMS):
        terms = start + tl.arange(0, _TERMS)
        is_term = terms < stop
        places = group * table_size + tl.load(term_places + terms, is_term, 0)
        scales = tl.load(term_scales + terms, is_term, 0.0)
        coefficients = (scales * tl.load(values + places))[None, :]
        products = tl.full((ROWS, _TERMS), 1.0, scales.dtype)
        for k in range(n_angles):
            cos, sin = _cos_sin(angles, k, inputs, x_column, exists)
            code = tl.load(codes + k * n_terms + terms, is_term, 0)[None, :]
            products *= tl.where(code == 0, 1.0, tl.where(code == 1, cos, sin))
        if BACKWARD:
            products *= total[:, None]
            tl.atomic_add(grads + places, scales * tl.sum(products, 0), is_term, sem="relaxed")
            for k in range(n_angles):
                cos, sin = _cos_sin(angles, k, inputs, x_column, exists)
                code = tl.load(codes + k * n_terms + terms, is_term, 0)[None, :]
                ratios = tl.where(code == 0, 0.0, tl.where(code == 1, -sin / cos, cos / sin))
                slope = tl.sum(products * coefficients * ratios, 1)
                add_slope(angles, k, grad_x + (group * n_rows + own) * n_inputs, slope, exists)
        else:
            total += tl.sum(products * coefficients, 1)
    if not BACKWARD:
        tl.store(outputs, total, exists)
