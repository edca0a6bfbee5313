"""The row kernel for a `Sweep`. `jit` describes its calling convention."""

import numpy as np

from .._plans.plan import LANES
from .._plans.steps import INDEX, SCALE
from .._plans.sweep import FIRST_ROW, LAST_ROW, N_SLOTS, RESULT
from .._plans.tape import FACTOR, SLOT, SOURCE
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
from .simd import load, splat, store


def rows(
    angles: np.ndarray,
    is_input: np.ndarray,
    tape: np.ndarray,
    scales: np.ndarray,
    shares: np.ndarray,
    result_scales: np.ndarray,
    x: np.ndarray,
    table: np.ndarray,
    y: np.ndarray,
    grad_x: np.ndarray,
    grad_table: np.ndarray,
    backward: bool,
    first: int,
    last: int,
) -> None:
    n_slots, n_factors = 0, 1 + 2 * len(angles)
    for output in range(len(shares)):
        n_slots = max(n_slots, shares[output, N_SLOTS])
    inputs, outputs = new_buffer(x, x.shape[2]), new_buffer(x, y.shape[2])
    factors, grad_factors = new_buffer(x, n_factors), new_buffer(x, n_factors * backward)
    values, grads = new_buffer(x, n_slots), new_buffer(x, n_slots * backward)
    sums = new_buffer(x, (table.shape[1] - 1) * backward)
    store(factors, 0, 1.0)
    store(values, 0, 1.0)
    for block in range(first, last):
        group, row, count = locate(x, block, LANES)
        read_rows(x, group, row, count, inputs)
        for k in range(len(angles)):
            if is_input[k] or block == first or row == 0:
                index = int(angles[k, INDEX])
                value = load(inputs, index) if is_input[k] else splat(x, table[group, index])
                write_cos_sin(angle_of(angles, k, value), factors, 2 * k + 1)
        if backward:
            read_rows(y, group, row, count, outputs)
            clear(grad_factors, 0, n_factors)
        else:
            start_outputs(outputs, inputs, table[group, -1])

        for output in range(len(shares)):
            start, stop = shares[output, FIRST_ROW], shares[output, LAST_ROW]
            result = shares[output, RESULT]
            clear(values, 1, shares[output, N_SLOTS] - 1)
            for signed in range(start, stop):
                at = np.uint64(signed)
                product = load(factors, tape[at, FACTOR]) * load(values, tape[at, SOURCE])
                add_to(values, tape[at, SLOT], product * scales[at])
            if not backward:
                add_to(outputs, output, load(values, result) * result_scales[output])
                continue
            clear(grads, 0, shares[output, N_SLOTS])
            store(grads, result, load(outputs, output) * result_scales[output])
            for signed in range(stop - 1, start - 1, -1):
                at = np.uint64(signed)
                source, factor = tape[at, SOURCE], tape[at, FACTOR]
                passed = load(grads, tape[at, SLOT]) * scales[at]
                add_to(grads, source, passed * load(factors, factor))
                add_to(grad_factors, factor, passed * load(values, source))

        if not backward:
            write_rows(y, group, row, count, outputs)
            continue
        clear(inputs, 0, x.shape[2])
        for k in range(len(angles)):
            cos, sin = 2 * k + 1, 2 * k + 2
            slope = load(grad_factors, sin) * load(factors, cos)
            slope -= load(grad_factors, cos) * load(factors, sin)
            add_to(inputs if is_input[k] else sums, int(angles[k, INDEX]), slope * angles[k, SCALE])
        write_rows(grad_x, group, row, count, inputs)
        collect(sums, grad_table, group, block, block == last - 1 or row + count == x.shape[1])
