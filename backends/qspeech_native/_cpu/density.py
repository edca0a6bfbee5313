"""The kernels for a `DensityMatrix`. `jit` describes their calling conventions."""

import numpy as np

from .._plans.density import BY_INPUT, BY_WEIGHT, FIXED
from .._plans.plan import LANES
from .._plans.steps import INDEX, SCALE
from .._plans.targets import OUTPUT, STATE_INDEX
from .lanes import (
    add_to,
    angle_of,
    clear,
    collect,
    locate,
    new_buffer,
    next_outside,
    read_rows,
    start_outputs,
    write_cos_sin,
    write_rows,
)
from .simd import load, splat, store

# The columns of `offsets` and of `parts`.
_TARGET, _SOURCE = range(2)
_CONSTANT, _OF_COS, _OF_SIN = range(3)


def weights_as_table(weights: np.ndarray, grad_table: np.ndarray, backward: bool) -> np.ndarray:
    if backward:
        return grad_table[:, :-1].copy()
    table = np.zeros((len(weights), weights.shape[1] + 1))
    for group in range(len(weights)):
        for index in range(weights.shape[1]):
            table[group, index] = weights[group, index]
            table[group, -1] += 0.0 * weights[group, index]
    return table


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
    backward: bool,
    first: int,
    last: int,
) -> None:
    size = len(ground) * len(ground)
    inputs, outputs = new_buffer(x, x.shape[2]), new_buffer(x, y.shape[2])
    # A forward pass alternates between two states; the backward pass needs them all.
    kept = len(passes) + 1 if backward else 2
    states, grads = new_buffer(x, kept * size), new_buffer(x, 2 * size * backward)
    # The last pair of vectors stays zero, for the fixed passes.
    trigonometry = new_buffer(x, 2 * len(angles) + 2)
    sums = new_buffer(x, (table.shape[1] - 1) * backward)
    for block in range(first, last):
        group, row, count = locate(x, block, LANES)
        read_rows(x, group, row, count, inputs)
        clear(states, 0, size)
        for i in ground:
            store(states, i, 1.0)
        for p in range(len(passes)):
            kind, k, mask, start, stop = passes[p]
            if kind != FIXED:
                index = int(angles[k, INDEX])
                value = load(inputs, index) if kind == BY_INPUT else splat(x, table[group, index])
                write_cos_sin(angle_of(angles, k, value), trigonometry, 2 * k)
            cos, sin = load(trigonometry, 2 * k), load(trigonometry, 2 * k + 1)
            old, new = p % kept * size, (p + 1) % kept * size
            clear(states, new, size)
            for e in range(start, stop):
                entry = cos * parts[e, _OF_COS] + sin * parts[e, _OF_SIN] + parts[e, _CONSTANT]
                target, source, i = new + offsets[e, _TARGET], old + offsets[e, _SOURCE], 0
                while i < size:
                    add_to(states, target + i, entry * load(states, source + i))
                    i = next_outside(i, mask)

        if not backward:
            start_outputs(outputs, inputs, table[group, -1])
            for term in range(len(places)):
                value = load(states, len(passes) % kept * size + places[term, STATE_INDEX])
                add_to(outputs, places[term, OUTPUT], value * coefficients[term])
            write_rows(y, group, row, count, outputs)
            continue

        read_rows(y, group, row, count, outputs)
        clear(grads, 0, 2 * size)
        for term in range(len(places)):
            value = load(outputs, places[term, OUTPUT]) * coefficients[term]
            add_to(grads, len(passes) % 2 * size + places[term, STATE_INDEX], value)
        clear(inputs, 0, x.shape[2])
        for p in range(len(passes) - 1, -1, -1):
            kind, k, mask, start, stop = passes[p]
            cos, sin = load(trigonometry, 2 * k), load(trigonometry, 2 * k + 1)
            old, new = p % 2 * size, (p + 1) % 2 * size
            clear(grads, old, size)
            slope = splat(x, 0.0)
            for e in range(start, stop):
                entry = cos * parts[e, _OF_COS] + sin * parts[e, _OF_SIN] + parts[e, _CONSTANT]
                target, source, i = new + offsets[e, _TARGET], offsets[e, _SOURCE], 0
                overlap = splat(x, 0.0)
                while i < size:
                    grad = load(grads, target + i)
                    add_to(grads, old + source + i, entry * grad)
                    overlap += grad * load(states, p * size + source + i)
                    i = next_outside(i, mask)
                slope += overlap * (cos * parts[e, _OF_SIN] - sin * parts[e, _OF_COS])
            if kind == BY_INPUT:
                add_to(inputs, int(angles[k, INDEX]), slope * angles[k, SCALE])
            elif kind == BY_WEIGHT:
                add_to(sums, int(angles[k, INDEX]), slope * angles[k, SCALE])
        write_rows(grad_x, group, row, count, inputs)
        collect(sums, grad_table, group, block, block == last - 1 or row + count == x.shape[1])
