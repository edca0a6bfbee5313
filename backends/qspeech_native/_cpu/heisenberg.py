"""numba kernels for a `Polynomial`. `jit` describes their calling conventions."""

import math

import numpy as np

from .._plans.heisenberg import FEATURE, PARENT
from .._plans.plan import LANES
from .._plans.steps import INDEX, SCALE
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
from .simd import load, store


def coefficients(
    angles: np.ndarray,
    tape: np.ndarray,
    tape_scale: np.ndarray,
    term_slot: np.ndarray,
    term_scale: np.ndarray,
    weights: np.ndarray,
    grad_table: np.ndarray,
    backward: bool,
) -> np.ndarray:
    n_terms, n_slots = len(term_slot), (np.int64(tape[-1, SLOT]) + 1 if len(tape) else 1)
    result = np.zeros((len(weights), weights.shape[1] if backward else n_terms + 1))
    for group in range(len(weights)):
        factors, values = np.zeros(1 + 2 * len(angles)), np.zeros(n_slots)
        factors[0] = values[0] = 1.0
        for k in range(len(angles)):
            theta = angle_of(angles, k, weights[group, int(angles[k, INDEX])])
            factors[2 * k + 1], factors[2 * k + 2] = math.cos(theta), math.sin(theta)
        for row in range(len(tape)):
            values[tape[row, SLOT]] += (
                tape_scale[row] * factors[tape[row, FACTOR]] * values[tape[row, SOURCE]]
            )

        if not backward:
            for term in range(n_terms):
                result[group, term] = term_scale[term] * values[term_slot[term]]
            for index in range(weights.shape[1]):
                result[group, n_terms] += 0.0 * weights[group, index]
            continue

        grad_factors, grad_values = np.zeros(len(factors)), np.zeros(n_slots)
        for term in range(n_terms):
            grad_values[term_slot[term]] += term_scale[term] * grad_table[group, term]
        for row in range(len(tape) - 1, -1, -1):
            at = np.uint64(row)
            passed = tape_scale[at] * grad_values[tape[at, SLOT]]
            grad_values[tape[at, SOURCE]] += passed * factors[tape[at, FACTOR]]
            grad_factors[tape[at, FACTOR]] += passed * values[tape[at, SOURCE]]
        for k in range(len(angles)):
            cos, sin = 2 * k + 1, 2 * k + 2
            slope = grad_factors[sin] * factors[cos] - grad_factors[cos] * factors[sin]
            result[group, int(angles[k, INDEX])] += angles[k, SCALE] * slope
    return result


def rows(
    angles: np.ndarray,
    monomials: np.ndarray,
    term_monomial: np.ndarray,
    output_starts: np.ndarray,
    x: np.ndarray,
    table: np.ndarray,
    y: np.ndarray,
    grad_x: np.ndarray,
    grad_table: np.ndarray,
    backward: bool,
    first: int,
    last: int,
) -> None:
    inputs, outputs = new_buffer(x, x.shape[2]), new_buffer(x, y.shape[2])
    features, values = new_buffer(x, 2 * len(angles)), new_buffer(x, len(monomials))
    grad_features = new_buffer(x, 2 * len(angles) * backward)
    grad_values = new_buffer(x, len(monomials) * backward)
    sums = new_buffer(x, len(term_monomial) * backward)
    store(values, 0, 1.0)
    for block in range(first, last):
        group, row, count = locate(x, block, LANES)
        read_rows(x, group, row, count, inputs)
        for k in range(len(angles)):
            write_cos_sin(angle_of(angles, k, load(inputs, int(angles[k, INDEX]))), features, 2 * k)
        for m in range(1, len(monomials)):
            store(
                values,
                m,
                load(values, monomials[m, PARENT]) * load(features, monomials[m, FEATURE]),
            )

        if not backward:
            start_outputs(outputs, inputs, table[group, -1])
            for output in range(y.shape[2]):
                total = load(outputs, output)
                for term in range(output_starts[output], output_starts[output + 1]):
                    total += load(values, term_monomial[term]) * table[group, term]
                store(outputs, output, total)
            write_rows(y, group, row, count, outputs)
            continue

        read_rows(y, group, row, count, outputs)
        clear(grad_values, 0, len(monomials))
        clear(grad_features, 0, 2 * len(angles))
        for output in range(y.shape[2]):
            grad = load(outputs, output)
            for term in range(output_starts[output], output_starts[output + 1]):
                add_to(sums, term, grad * load(values, term_monomial[term]))
                add_to(grad_values, term_monomial[term], grad * table[group, term])
        for m in range(len(monomials) - 1, 0, -1):
            grad, parent, feature = (
                load(grad_values, m),
                monomials[m, PARENT],
                monomials[m, FEATURE],
            )
            add_to(grad_values, parent, grad * load(features, feature))
            add_to(grad_features, feature, grad * load(values, parent))
        clear(inputs, 0, x.shape[2])
        for k in range(len(angles)):
            slope = load(grad_features, 2 * k + 1) * load(features, 2 * k)
            slope -= load(grad_features, 2 * k) * load(features, 2 * k + 1)
            add_to(inputs, int(angles[k, INDEX]), slope * angles[k, SCALE])
        write_rows(grad_x, group, row, count, inputs)
        collect(sums, grad_table, group, block, block == last - 1 or row + count == x.shape[1])
