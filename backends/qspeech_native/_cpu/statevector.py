"""The row kernel for a `StateVector`. `jit` describes its calling convention."""

from typing import Any

import numpy as np

from .._plans.plan import LANES
from .._plans.statevector import CZ, FUSED, INPUT_ROTATION, LOADED, READS_STATE, SIZE, SPREAD
from .._plans.steps import INDEX, SCALE
from .jit import helper
from .lanes import (
    add_to,
    angle_of,
    clear,
    collect,
    locate,
    new_buffer,
    read_rows,
    start_outputs,
    write_cos_sin,
    write_rows,
)
from .passes import (
    across,
    add_pauli,
    add_signs,
    amplitude,
    controlled_z,
    expectation,
    fused,
    lane_signs,
    rotate,
)
from .simd import load, splat, store


@helper
def _half_angle(
    kind: int, number: int, of_inputs: np.ndarray, table: np.ndarray
) -> tuple[Any, Any]:
    """The cosine and sine of half a rotation's angle."""
    if kind == INPUT_ROTATION:
        return load(of_inputs, 2 * number), load(of_inputs, 2 * number + 1)
    return splat(of_inputs, table[4 * number]), splat(of_inputs, table[4 * number + 1])


def rows(
    passes: np.ndarray,
    angles: np.ndarray,
    terms: np.ndarray,
    coefficients: np.ndarray,
    outcomes: np.ndarray,
    sizes: np.ndarray,
    x: np.ndarray,
    table: np.ndarray,
    y: np.ndarray,
    grad_x: np.ndarray,
    grad_table: np.ndarray,
    backward: bool,
    first: int,
    last: int,
) -> None:
    spread, n_loaded, reads_state = sizes[SPREAD], sizes[LOADED], sizes[READS_STATE]
    size, width, layout = sizes[SIZE] >> spread, LANES >> spread, (spread, lane_signs(x, spread))
    inputs, outputs = new_buffer(x, x.shape[2]), new_buffer(x, y.shape[2])
    trigonometry, nothing = new_buffer(x, 2 * len(angles)), new_buffer(x, 0)
    # Read from `part` · `width` numbers on, an entry has that part's amplitude in its first lanes.
    # The spare vector lets the last entry be read so too.
    state, grad = new_buffer(x, 2 * size + 1), new_buffer(x, (2 * size + 1) * backward)
    sums = new_buffer(x, (table.shape[1] - 1) * backward)
    for block in range(first, last):
        group, row, count = locate(x, block, width)
        read_rows(x, group, row, count, inputs)
        for k in range(len(angles)):
            value = across(load(inputs, int(angles[k, INDEX])), spread)
            write_cos_sin(angle_of(angles, k, value), trigonometry, 2 * k)
        clear(state, 0, 2 * size + 1)
        if not n_loaded:
            state[:width] = 1.0
        for part in range(1 << spread):
            shifted = state[part * width :]
            for i in range(part, n_loaded, 1 << spread):
                add_to(shifted, 2 * (i >> spread), load(inputs, i))
        for p in range(len(passes)):
            kind, flip, sign, ys, number, amplitudes = passes[p]
            masks, active = (flip, sign, ys), max(1, amplitudes >> spread)
            if kind == FUSED:
                fused(state, nothing, active, masks, table[group, 4 * number :], layout, False)
            elif kind == CZ:
                controlled_z(state, active, masks, layout)
            else:
                cos, sin = _half_angle(kind, number, trigonometry, table[group])
                rotate(state, nothing, active, masks, cos, sin, layout)

        if not backward:
            start_outputs(outputs, inputs, table[group, -1])
            for part in range(1 << spread):
                shifted = state[part * width :]
                for i in range(part, len(outcomes), 1 << spread):
                    real, imaginary = amplitude(shifted, i >> spread)
                    if reads_state:
                        add_to(outputs, 2 * outcomes[i], real)
                        add_to(outputs, 2 * outcomes[i] + 1, imaginary)
                    else:
                        add_to(outputs, outcomes[i], real * real + imaginary * imaginary)
            for term in range(len(terms)):
                output, flip, sign, ys = terms[term]
                value = expectation(state, size, (flip, sign, ys), layout)
                add_to(outputs, output, value * coefficients[term])
            write_rows(y, group, row, count, outputs)
            continue

        read_rows(y, group, row, count, outputs)
        # `grad` holds half of the loss's gradient to the state.
        clear(grad, 0, 2 * size + 1)
        for part in range(1 << spread):
            shifted = grad[part * width :]
            for i in range(part, len(outcomes), 1 << spread):
                if reads_state:
                    add_to(shifted, 2 * (i >> spread), load(outputs, 2 * outcomes[i]) * 0.5)
                    add_to(shifted, 2 * (i >> spread) + 1, load(outputs, 2 * outcomes[i] + 1) * 0.5)
                else:
                    add_to(shifted, 2 * (i >> spread), load(outputs, outcomes[i]))
        # Probabilities and words of Z add up to one diagonal, which then multiplies the state.
        for term in range(len(terms)):
            output, flip, sign, ys = terms[term]
            if not flip:
                add_signs(grad, size, sign, load(outputs, output) * coefficients[term], layout)
        for i in range(0 if reads_state else size):
            diagonal, (real, imaginary) = load(grad, 2 * i), amplitude(state, i)
            store(grad, 2 * i, diagonal * real)
            store(grad, 2 * i + 1, diagonal * imaginary)
        for term in range(len(terms)):
            output, flip, sign, ys = terms[term]
            if flip:
                weight = load(outputs, output) * coefficients[term]
                add_pauli(grad, state, size, (flip, sign, ys), weight, layout)
        clear(inputs, 0, x.shape[2])
        for p in range(len(passes) - 1, -1, -1):
            kind, flip, sign, ys, number, amplitudes = passes[p]
            masks, active = (flip, sign, ys), max(1, amplitudes >> spread)
            if kind == FUSED:
                slopes = fused(state, grad, active, masks, table[group, 4 * number :], layout, True)
                for axis in range(3):
                    add_to(sums, 4 * number + 1 + axis, slopes[axis])
            elif kind == CZ:
                controlled_z(state, active, masks, layout)
                controlled_z(grad, active, masks, layout)
            else:
                cos, sin = _half_angle(kind, number, trigonometry, table[group])
                slope = rotate(state, grad, active, masks, cos, 0.0 - sin, layout)
                rotate(grad, nothing, active, masks, cos, 0.0 - sin, layout)
                if kind == INPUT_ROTATION:
                    # The table holds half angles, so its scale is half of the gate's.
                    slope = across(slope, spread) * (2 * angles[number, SCALE])
                    add_to(inputs, int(angles[number, INDEX]), slope)
                else:
                    add_to(sums, 4 * number + 1, slope)
        for part in range(1 << spread):
            shifted = grad[part * width :]
            for i in range(part, n_loaded, 1 << spread):
                add_to(inputs, i, load(shifted, 2 * (i >> spread)) * 2.0)
        write_rows(grad_x, group, row, count, inputs)
        collect(sums, grad_table, group, block, block == last - 1 or row + count == x.shape[1])
