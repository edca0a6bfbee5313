"""The row kernel for a `StateVector`. `jit` describes its calling convention."""

from typing import Any

import numpy as np

from .._plans.statevector import (
    CZ,
    FUSED,
    INPUT_ROTATION,
    LOADED,
    READS_STATE,
    SIZE,
)
from .._plans.steps import INDEX, SCALE
from .jit import helper
from .lanes import (
    add_to,
    clear,
    collect,
    input_trigonometry,
    locate,
    new_buffer,
    read_rows,
    start_outputs,
    write_rows,
)
from .passes import amplitude, controlled_z, fused, phased, rotate, undo_fused
from .simd import load, parity, splat, store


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
    size, n_loaded, reads_state = sizes[SIZE], sizes[LOADED], sizes[READS_STATE]
    inputs, outputs = new_buffer(x, x.shape[2]), new_buffer(x, y.shape[2])
    trigonometry, nothing = new_buffer(x, 2 * len(angles)), new_buffer(x, 0)
    state, grad = new_buffer(x, 2 * size), new_buffer(x, 2 * size * backward)
    sums = new_buffer(x, (table.shape[1] - 1) * backward)
    for block in range(first, last):
        group, row, count = locate(x, block)
        read_rows(x, group, row, count, inputs)
        input_trigonometry(angles, inputs, trigonometry)
        clear(state, 0, 2 * size)
        store(state, 0, 1.0)
        for i in range(n_loaded):
            store(state, 2 * i, load(inputs, i))
        for p in range(len(passes)):
            kind, flip, sign, ys, number, active = passes[p]
            if kind == FUSED:
                fused(state, active, flip, sign, table[group, 4 * number :])
            elif kind == CZ:
                controlled_z(state, active, flip, sign)
            else:
                cos, sin = _half_angle(kind, number, trigonometry, table[group])
                rotate(state, nothing, active, (flip, sign, ys), cos, sin)

        if not backward:
            start_outputs(outputs, inputs, table[group, -1])
            for i in range(len(outcomes)):
                real, imaginary = amplitude(state, i)
                if reads_state:
                    add_to(outputs, 2 * outcomes[i], real)
                    add_to(outputs, 2 * outcomes[i] + 1, imaginary)
                else:
                    add_to(outputs, outcomes[i], real * real + imaginary * imaginary)
            for term in range(len(terms)):
                output, flip, sign, ys = terms[term]
                total, one = splat(state, 0.0), splat(state, 1.0)
                for i in range(size):
                    real, imaginary = amplitude(state, i ^ flip)
                    moved = phased(state, i, ys + 2 * parity(i & sign), one)
                    total += real * moved[0] + imaginary * moved[1]
                add_to(outputs, output, total * coefficients[term])
            write_rows(y, group, row, count, outputs)
            continue

        read_rows(y, group, row, count, outputs)
        # `grad` holds half of the loss's gradient to the state.
        clear(grad, 0, 2 * size)
        for i in range(2 * len(outcomes)):
            if reads_state:
                store(grad, i, load(outputs, 2 * outcomes[i // 2] + i % 2) * 0.5)
            else:
                store(grad, i, load(state, i) * load(outputs, outcomes[i // 2]))
        for term in range(len(terms)):
            output, flip, sign, ys = terms[term]
            weight = load(outputs, output) * coefficients[term]
            for i in range(size):
                real, imaginary = phased(state, i, ys + 2 * parity(i & sign), weight)
                add_to(grad, 2 * (i ^ flip), real)
                add_to(grad, 2 * (i ^ flip) + 1, imaginary)
        clear(inputs, 0, x.shape[2])
        for p in range(len(passes) - 1, -1, -1):
            kind, flip, sign, ys, number, active = passes[p]
            if kind == FUSED:
                slopes = undo_fused(state, grad, active, flip, sign, table[group, 4 * number :])
                for axis in range(3):
                    add_to(sums, 4 * number + 1 + axis, slopes[axis])
            elif kind == CZ:
                controlled_z(state, active, flip, sign)
                controlled_z(grad, active, flip, sign)
            else:
                cos, sin = _half_angle(kind, number, trigonometry, table[group])
                slope = rotate(state, grad, active, (flip, sign, ys), cos, 0.0 - sin)
                rotate(grad, nothing, active, (flip, sign, ys), cos, 0.0 - sin)
                if kind == INPUT_ROTATION:
                    # The table holds half angles, so its scale is half of the gate's.
                    add_to(inputs, int(angles[number, INDEX]), slope * (2 * angles[number, SCALE]))
                else:
                    add_to(sums, 4 * number + 1, slope)
        for i in range(n_loaded):
            add_to(inputs, i, load(grad, 2 * i) * 2.0)
        write_rows(grad_x, group, row, count, inputs)
        collect(sums, grad_table, group, block, block == last - 1 or row + count == x.shape[1])
