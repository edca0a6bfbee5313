"""Triton kernels for a `StateVector`. `forms` describes their calling conventions.

A tile's states stay in registers, as real and imaginary parts (ROWS, SIZE). The mathematics is that
of the CPU's `passes` and `quaternions`.
"""

import triton
import triton.language as tl

from .._plans import statevector as plan
from .tiles import add_slope, angle_of, locate, spoilt

FUSED, INPUT_ROTATION, CZ = map(tl.constexpr, (plan.FUSED, plan.INPUT_ROTATION, plan.CZ))
WEIGHT, WEIGHT_SCALE, WEIGHT_OFFSET, QUATERNION = map(
    tl.constexpr, (plan.WEIGHT, plan.WEIGHT_SCALE, plan.WEIGHT_OFFSET, plan.QUATERNION)
)
FLIP, SIGN, N_YS, NUMBER, PASS_WIDTH = map(
    tl.constexpr, (plan.FLIP, plan.SIGN, plan.N_YS, plan.NUMBER, plan.PASS_WIDTH)
)
_ENTRIES, _WARP = tl.constexpr(128), tl.constexpr(32)


@triton.jit
def _times(p0, p1, p2, p3, q0, q1, q2, q3):
    return (
        p0 * q0 - p1 * q1 - p2 * q2 - p3 * q3,
        p0 * q1 + p1 * q0 + p2 * q3 - p3 * q2,
        p0 * q2 - p1 * q3 + p2 * q0 + p3 * q1,
        p0 * q3 + p1 * q2 - p2 * q1 + p3 * q0,
    )


@triton.jit
def _four(pointers, exists):
    return (
        tl.load(pointers, exists, 0.0),
        tl.load(pointers + 1, exists, 0.0),
        tl.load(pointers + 2, exists, 0.0),
        tl.load(pointers + 3, exists, 0.0),
    )


@triton.jit
def table(
    factors,
    entry_starts,
    n_entries,
    longest,
    weights,
    n_weights,
    values,
    grads,
    table_size,
    grad_weights,
    BACKWARD: tl.constexpr,
):
    """One program a group. Each entry multiplies its factors, from its last to its first."""
    group = tl.program_id(0).to(tl.int64)
    for first in range(0, n_entries, _ENTRIES):
        entries = first + tl.arange(0, _ENTRIES)
        exists, places = entries < n_entries, group * table_size + 4 * entries
        start = tl.load(entry_starts + entries, exists, 0)
        stop = tl.load(entry_starts + entries + 1, exists, 0)
        p1 = tl.zeros((_ENTRIES,), values.dtype.element_ty)
        p0, p2, p3 = p1 + 1.0, p1, p1
        for back in range(longest):
            is_factor, own = stop - 1 - back >= start, factors + 8 * (stop - 1 - back)
            q0, q1, q2, q3 = _four(own + QUATERNION, is_factor)
            weight = tl.load(own + WEIGHT, is_factor, -1.0).to(tl.int64)
            scale, is_driven = tl.load(own + WEIGHT_SCALE, is_factor, 0.0), weight >= 0
            weight += group * n_weights
            if BACKWARD:
                _, x, y, z = _four(grads + places, exists)
                a0, a1, a2, a3 = _times(p0, p1, p2, p3, q0, q1, q2, q3)
                a0, a1, a2, a3 = _times(a0, a1, a2, a3, p0, -p1, -p2, -p3)
                tl.atomic_add(grad_weights + weight, scale * (a1 * x + a2 * y + a3 * z), is_driven)
            offset = tl.load(own + WEIGHT_OFFSET, is_factor, 0.0)
            half = (scale * tl.load(weights + weight, is_driven, 0.0) + offset) / 2
            q0 = tl.where(is_driven, tl.cos(half), tl.where(is_factor, q0, 1.0))
            sin = tl.where(is_driven, tl.sin(half), 1.0)
            p0, p1, p2, p3 = _times(p0, p1, p2, p3, q0, sin * q1, sin * q2, sin * q3)
        if not BACKWARD:
            tl.store(values + places, p0, exists)
            tl.store(values + places + 1, p1, exists)
            tl.store(values + places + 2, p2, exists)
            tl.store(values + places + 3, p3, exists)


@triton.jit
def _parity(bits):
    for level in tl.static_range(4):
        bits ^= bits >> (8 >> level)
    return bits & 1


@triton.jit
def _partners(values, flip, LENGTH: tl.constexpr):
    """The values in runs of `LENGTH`, each swapped with its partner in the run."""
    runs = tl.reshape(values, (values.numel // LENGTH, LENGTH))
    partner = tl.broadcast_to(tl.arange(0, LENGTH)[None, :] ^ flip, runs.shape)
    return tl.gather(runs, partner, 1)


@triton.jit
def _part_flipped(part, flip):
    """The low bits and then the high ones, since a gather's code grows with its length squared."""
    SIZE: tl.constexpr = part.shape[1]
    LOW: tl.constexpr = min(SIZE, _WARP)
    moved = _partners(part, flip % LOW, LOW)
    if SIZE > LOW:
        moved = _partners(tl.trans(moved), flip // LOW, SIZE // LOW)
        moved = tl.trans(tl.reshape(moved, (LOW, part.numel // LOW)))
    return tl.reshape(moved, part.shape)


@triton.jit
def _flipped(re, im, flip):
    """Each amplitude's partner."""
    if flip != 0:
        re, im = _part_flipped(re, flip), _part_flipped(im, flip)
    return re, im


@triton.jit
def _pauli(re, im, index, flip, sign, quarter_turns):
    """iᵏ·P applied to the state, where k plus the number of Ys in P is `quarter_turns`."""
    re, im = _flipped(re, im, flip)
    side = 1 - ((2 * _parity((index ^ flip) & sign) + quarter_turns) & 2)
    is_odd = (quarter_turns & 1) == 1
    return tl.where(is_odd, -im, re) * side, tl.where(is_odd, re, im) * side


@triton.jit
def _pass(re, im, grad_re, grad_im, index, row, angles, inputs, stride, exists, values, direction):
    """Apply a row of the passes, or with direction −1 undo it.

    Also returns each state's slopes for turns about X, Y and Z, or about a rotation's own word.
    """
    kind, number = tl.load(row), tl.load(row + NUMBER)
    flip, sign = tl.load(row + FLIP).to(tl.int32), tl.load(row + SIGN).to(tl.int32)
    x = tl.zeros(exists.shape, re.dtype)
    y, z = x, x
    if kind == FUSED:
        entry = values + 4 * number
        q0, q1 = tl.load(entry), tl.load(entry + 1) * direction
        q2, q3 = tl.load(entry + 2) * direction, tl.load(entry + 3) * direction
        side = 1 - 2 * _parity(index & sign)
        other_re, other_im = _flipped(re, im, flip)
        x = tl.sum(grad_re * other_im - grad_im * other_re, 1)
        y = -tl.sum((grad_re * other_re + grad_im * other_im) * side, 1)
        z = tl.sum((grad_re * im - grad_im * re) * side, 1)
        re, im = (
            q0 * re + q1 * other_im + side * (q3 * im - q2 * other_re),
            q0 * im - q1 * other_re - side * (q3 * re + q2 * other_im),
        )
    elif kind == CZ:
        both = 1 - 2 * (_parity(index & flip) & _parity(index & sign))
        re, im = re * both, im * both
    else:
        if kind == INPUT_ROTATION:
            half = angle_of(angles, number, inputs, stride, exists)
            cos, sin = tl.cos(half), tl.sin(half)
        else:
            cos, sin = x + tl.load(values + 4 * number), x + tl.load(values + 4 * number + 1)
        turned_re, turned_im = _pauli(
            re, im, index, flip, sign, tl.load(row + N_YS).to(tl.int32) + 3
        )
        x = tl.sum(grad_re * turned_re + grad_im * turned_im, 1)
        re = cos[:, None] * re + (sin * direction)[:, None] * turned_re
        im = cos[:, None] * im + (sin * direction)[:, None] * turned_im
    return re, im, x, y, z


@triton.jit
def _term(re, im, index, terms, term):
    """The state, times one term of an observable."""
    row = terms + 4 * term
    flip, sign = tl.load(row + FLIP).to(tl.int32), tl.load(row + SIGN).to(tl.int32)
    return _pauli(re, im, index, flip, sign, tl.load(row + N_YS).to(tl.int32))


@triton.jit
def rows(
    passes,
    angles,
    terms,
    coefficients,
    output_starts,
    outcomes,
    n_passes,
    n_loaded,
    n_observables,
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
    SIZE: tl.constexpr,
    READS_OUTCOMES: tl.constexpr,
    READS_STATE: tl.constexpr,
    ROWS: tl.constexpr,
    BACKWARD: tl.constexpr,
):
    """One program a tile. The backward pass runs forward first, and then walks back."""
    group, own, exists = locate(n_rows, ROWS)
    index, in_tile = tl.arange(0, SIZE)[None, :], exists[:, None]
    inputs, outputs = x + group * x_group + own * x_row, y + group * y_group + own * y_row
    values, grads = values + group * table_size, grads + group * table_size
    is_loaded = in_tile & (index < n_loaded)
    re = tl.load(inputs[:, None] + index.to(tl.int64) * x_column, is_loaded, 0.0)
    im = tl.zeros_like(re)
    re = tl.where((index == 0) & (n_loaded == 0), 1.0, re)
    for p in range(n_passes):
        re, im, _x, _y, _z = _pass(
            re,
            im,
            re,
            im,
            index,
            passes + PASS_WIDTH * p,
            angles,
            inputs,
            x_column,
            exists,
            values,
            1.0,
        )
    if READS_OUTCOMES:
        places = outputs[:, None] + tl.load(outcomes + index) * (1 + READS_STATE) * y_column

    if not BACKWARD:
        start = spoilt(inputs, x_column, exists, n_inputs, weights + group * n_weights, n_weights)
        if READS_STATE:
            tl.store(places, re + start[:, None], in_tile)
            tl.store(places + y_column, im + start[:, None], in_tile)
        elif READS_OUTCOMES:
            tl.atomic_add(places, re * re + im * im + start[:, None], in_tile, sem="relaxed")
        for output in range(n_observables):
            total = start
            for term in range(tl.load(output_starts + output), tl.load(output_starts + output + 1)):
                moved_re, moved_im = _term(re, im, index, terms, term)
                total += tl.load(coefficients + term) * tl.sum(re * moved_re + im * moved_im, 1)
            tl.store(outputs + output * y_column, total, exists)
    else:
        # These hold half of the loss's gradient to the state.
        grad_re, grad_im = tl.zeros_like(re), tl.zeros_like(re)
        if READS_STATE:
            grad_re = tl.load(places, in_tile, 0.0) / 2
            grad_im = tl.load(places + y_column, in_tile, 0.0) / 2
        elif READS_OUTCOMES:
            grad_re, grad_im = (
                re * tl.load(places, in_tile, 0.0),
                im * tl.load(places, in_tile, 0.0),
            )
        for output in range(n_observables):
            of_output = tl.load(outputs + output * y_column, exists, 0.0)[:, None]
            for term in range(tl.load(output_starts + output), tl.load(output_starts + output + 1)):
                moved_re, moved_im = _term(re, im, index, terms, term)
                grad_re += of_output * tl.load(coefficients + term) * moved_re
                grad_im += of_output * tl.load(coefficients + term) * moved_im
        of_inputs = grad_x + (group * n_rows + own) * n_inputs
        for back in range(n_passes):
            row = passes + PASS_WIDTH * (n_passes - 1 - back)
            re, im, about_x, about_y, about_z = _pass(
                re, im, grad_re, grad_im, index, row, angles, inputs, x_column, exists, values, -1.0
            )
            grad_re, grad_im, _x, _y, _z = _pass(
                grad_re, grad_im, re, im, index, row, angles, inputs, x_column, exists, values, -1.0
            )
            kind, number = tl.load(row), tl.load(row + NUMBER)
            if kind == INPUT_ROTATION:
                # The table holds half angles, so its scale is half of the gate's.
                add_slope(angles, number, of_inputs, 2 * about_x, exists)
            elif kind != CZ:
                tl.atomic_add(grads + 4 * number + 1, tl.sum(about_x, 0), sem="relaxed")
                tl.atomic_add(grads + 4 * number + 2, tl.sum(about_y, 0), sem="relaxed")
                tl.atomic_add(grads + 4 * number + 3, tl.sum(about_z, 0), sem="relaxed")
        tl.atomic_add(of_inputs[:, None] + index, 2 * grad_re, is_loaded, sem="relaxed")
