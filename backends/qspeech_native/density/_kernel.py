"""The row kernel for `row_arrays`. `_jit` describes its calling convention."""

import numpy as np

from .._lanes import (
    add_to,
    clear,
    collect,
    locate,
    new_buffer,
    read_rows,
    start_outputs,
    write_cos_sin,
    write_rows,
)
from .._simd import load, splat, store
from ._plan import BY_INPUT, BY_WEIGHT, FIXED


def rows(
    passes: np.ndarray,
    offsets: np.ndarray,
    parts: np.ndarray,
    angles: np.ndarray,
    ground: np.ndarray,
    places: np.ndarray,
    coefficients: np.ndarray,
    x: np.ndarray,
    table: np.ndarray,
    y: np.ndarray,
    grad_x: np.ndarray,
    grad_table: np.ndarray,
    first: int,
    last: int,
) -> None:
    backward, size = grad_table.size > 0, len(ground) * len(ground)
    inputs, outputs = new_buffer(x, x.shape[2]), new_buffer(x, y.shape[2])
    # A forward pass alternates between two states; the backward pass needs them all.
    kept = len(passes) + 1 if backward else 2
    states, grads = new_buffer(x, kept * size), new_buffer(x, 2 * size * backward)
    # The last pair of vectors stays zero, for the fixed passes.
    trigonometry = new_buffer(x, 2 * len(angles) + 2)
    sums = new_buffer(x, (table.shape[1] - 1) * backward)
    for block in range(first, last):
        group, row, count = locate(x, block)
        read_rows(x, group, row, count, inputs)
        clear(states, 0, size)
        for i in ground:
            store(states, i, 1.0)
        for p in range(len(passes)):
            kind, k, mask, start, stop = passes[p]
            if kind != FIXED:
                index = int(angles[k, 0])
                value = load(inputs, index) if kind == BY_INPUT else splat(x, table[group, index])
                write_cos_sin(value * angles[k, 1] + angles[k, 2], trigonometry, 2 * k)
            cos, sin = load(trigonometry, 2 * k), load(trigonometry, 2 * k + 1)
            old, new = p % kept * size, (p + 1) % kept * size
            clear(states, new, size)
            for e in range(start, stop):
                entry = cos * parts[e, 1] + sin * parts[e, 2] + parts[e, 0]
                target, source, i = new + offsets[e, 0], old + offsets[e, 1], 0
                while i < size:
                    add_to(states, target + i, entry * load(states, source + i))
                    i = ((i | mask) + 1) & ~mask

        if not backward:
            start_outputs(outputs, inputs, table[group, -1])
            for term in range(len(places)):
                value = load(states, len(passes) % kept * size + places[term, 1])
                add_to(outputs, places[term, 0], value * coefficients[term])
            write_rows(y, group, row, count, outputs)
            continue

        read_rows(y, group, row, count, outputs)
        clear(grads, 0, 2 * size)
        for term in range(len(places)):
            value = load(outputs, places[term, 0]) * coefficients[term]
            add_to(grads, len(passes) % 2 * size + places[term, 1], value)
        clear(inputs, 0, x.shape[2])
        for p in range(len(passes) - 1, -1, -1):
            kind, k, mask, start, stop = passes[p]
            cos, sin = load(trigonometry, 2 * k), load(trigonometry, 2 * k + 1)
            old, new = p % 2 * size, (p + 1) % 2 * size
            clear(grads, old, size)
            slope = splat(x, 0.0)
            for e in range(start, stop):
                entry = cos * parts[e, 1] + sin * parts[e, 2] + parts[e, 0]
                target, source, i = new + offsets[e, 0], offsets[e, 1], 0
                overlap = splat(x, 0.0)
                while i < size:
                    grad = load(grads, target + i)
                    add_to(grads, old + source + i, entry * grad)
                    overlap += grad * load(states, p * size + source + i)
                    i = ((i | mask) + 1) & ~mask
                slope += overlap * (cos * parts[e, 2] - sin * parts[e, 1])
            if kind == BY_INPUT:
                add_to(inputs, int(angles[k, 0]), slope * angles[k, 1])
            elif kind == BY_WEIGHT:
                add_to(sums, int(angles[k, 0]), slope * angles[k, 1])
        write_rows(grad_x, group, row, count, inputs)
        collect(sums, grad_table, group, block, block == last - 1 or row + count == x.shape[1])
