"""A kernel that shares shots among outcomes, one qubit at a time, with a row in each lane."""

from typing import Any

import numpy as np

from .._plans.plan import LANES
from .jit import helper
from .lanes import locate, new_buffer, read_rows, write_rows
from .simd import exceeds, is_above, load, rint, splat, store

_TINY = 1e-30


@helper
def _binomial(trials: Any, first: Any, second: Any, uniform: Any, sums: np.ndarray) -> Any:
    """How many trials go to the first of two outcomes, whose chances are in this ratio.

    We walk up and down from the likeliest count, adding up each count's weight, until the rest is
    below the floats' precision. The result is where `uniform` falls among those sums.
    """
    negligible = 2e-8 if sums.itemsize == 4 else 1e-17
    # Count the rarer outcome. Then the odds are at most 1, and a certain outcome needs no care.
    swapped = is_above(first, second)
    rare = swapped * second + (1.0 - swapped) * first
    common = swapped * first + (1.0 - swapped) * second + _TINY
    odds = rare / common
    mode = rint((trials + 1.0) * (rare / (rare + common)) - 0.5)
    mode -= is_above(mode, trials)
    inverse_odds = is_above(mode, 0.0) / (odds + _TINY)
    above, below = mode + 1.0, mode
    up = down = total = splat(sums, 1.0)
    store(sums, 0, total)
    count, trials = 1, trials + 1.0
    while True:
        up *= (trials - above) * odds / above
        down *= below * inverse_odds / (trials - below)
        store(sums, count, total + up)
        total = total + up + down
        store(sums, count + 1, total)
        above, below, count = above + 1.0, below - 1.0, count + 2
        if not exceeds(up + down, negligible):
            break
        # A lane that has finished must not slow the others with denormal numbers.
        up, down = up * is_above(up, _TINY), down * is_above(down, _TINY)
    place, target = splat(sums, 0.0), uniform * total
    for index in range(count):
        place += is_above(target, load(sums, index))
    # The places stand for the mode, one above, one below, two above, and so on.
    distance = rint(place * 0.5 + 0.25)
    found = mode + distance * (2.0 * (2.0 * distance - place) - 1.0)
    return found + swapped * (trials - 1.0 - 2.0 * found)


def frequencies(
    probabilities: np.ndarray, uniforms: np.ndarray, shots: int, first: int, last: int
) -> None:
    """Replace probabilities (G, R, 2ᵐ) with frequencies, in blocks `first` to `last` of rows.

    `uniforms` has 2ᵐ − 1 vectors for each block. Node k of the tree has children 2k and 2k + 1.
    """
    size = probabilities.shape[2]
    chances, counts = new_buffer(probabilities, 2 * size), new_buffer(probabilities, 2 * size)
    sums = new_buffer(probabilities, 64 + 10 * int(shots**0.5))
    for block in range(first, last):
        group, row, count = locate(probabilities, block, LANES)
        read_rows(probabilities, group, row, count, chances[size * LANES :])
        for leaf in range(size, 2 * size):
            store(chances, leaf, load(chances, leaf) * is_above(load(chances, leaf), 0.0))
        for node in range(size - 1, 0, -1):
            store(chances, node, load(chances, 2 * node) + load(chances, 2 * node + 1))
        store(counts, 1, shots)
        for node in range(1, size):
            trials, uniform = load(counts, node), load(uniforms, block * (size - 1) + node - 1)
            zero, one = load(chances, 2 * node), load(chances, 2 * node + 1)
            zeros = _binomial(trials, zero, one, uniform, sums)
            store(counts, 2 * node, zeros)
            store(counts, 2 * node + 1, trials - zeros)
        # A row with a NaN stays NaN.
        spoilt = load(chances, 1) * 0.0
        for leaf in range(size, 2 * size):
            store(counts, leaf, load(counts, leaf) / shots + spoilt)
        write_rows(probabilities, group, row, count, counts[size * LANES :])
