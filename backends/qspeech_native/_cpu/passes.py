"""Passes over a state, whose vectors 2i and 2i + 1 are the real and imaginary parts of entry i.

An entry holds one amplitude of 16 rows. With `spread` bits it holds 2ˢ amplitudes of 16 / 2ˢ rows:
the lowest bits of an amplitude's index are then the highest of its lane. That fills the lanes when
there are few rows, and keeps a large state in cache.

The adjoint method walks the state ψ and its gradient λ back through each gate together. The slope
for a turn exp(−iθP/2) is Re⟨λ|−iP|ψ⟩.
"""

from typing import Any

import numpy as np

from .._plans.plan import LANES
from .jit import helper
from .lanes import add_to, new_buffer
from .simd import load, parity, splat, store, swap_lanes


@helper
def lane_signs(like: np.ndarray, spread: int) -> np.ndarray:
    """For each mask of the spread bits, a vector with the sign of each lane's parity under it.

    Four spare vectors follow, for a pass's own use.
    """
    signs = new_buffer(like, LANES + 4)
    for mask in range(1 << spread):
        for lane in range(LANES):
            signs[mask * LANES + lane] = 1 - 2 * parity(mask & (lane << spread) // LANES)
    return signs


@helper
def _split_flip(flip: int, spread: int) -> tuple[int, int]:
    """A mask of flipped bits, as one on entries and one on lanes."""
    return flip >> spread, (flip * LANES >> spread) % LANES


@helper
def _split_sign(sign: int, spread: int, signs: np.ndarray) -> tuple[int, Any]:
    """A mask of bits whose parity is read, as one on entries and a sign for each lane."""
    return sign >> spread, load(signs, sign & ((1 << spread) - 1)) if spread else splat(signs, 1.0)


@helper
def _moved(real: Any, imaginary: Any, lanes: int) -> tuple[Any, Any]:
    """Each lane l takes the values of lane l XOR `lanes`."""
    if lanes:
        if lanes & 8:
            real, imaginary = swap_lanes(real, 8), swap_lanes(imaginary, 8)
        if lanes & 4:
            real, imaginary = swap_lanes(real, 4), swap_lanes(imaginary, 4)
        if lanes & 2:
            real, imaginary = swap_lanes(real, 2), swap_lanes(imaginary, 2)
        if lanes & 1:
            real, imaginary = swap_lanes(real, 1), swap_lanes(imaginary, 1)
    return real, imaginary


@helper
def across(vector: Any, spread: int) -> Any:
    """In each lane, the sum of all the lanes that belong to the same row."""
    for bit in range(spread):
        vector += _moved(vector, vector, 8 >> bit)[0]
    return vector


@helper
def amplitude(state: np.ndarray, i: int) -> tuple[Any, Any]:
    return load(state, 2 * i), load(state, 2 * i + 1)


@helper
def _partner(state: np.ndarray, j: int, lanes: int) -> tuple[Any, Any]:
    return _moved(load(state, 2 * j), load(state, 2 * j + 1), lanes)


@helper
def _put(state: np.ndarray, i: int, real: Any, imaginary: Any, lanes: int) -> None:
    real, imaginary = _moved(real, imaginary, lanes)
    store(state, 2 * i, real)
    store(state, 2 * i + 1, imaginary)


@helper
def _pair(number: int, flip: int) -> tuple[int, int]:
    """Two entries that `flip` joins. If it flips lanes alone, each entry is its own partner."""
    low = (flip & -flip) - 1
    i = (number & low) | ((number & ~low) << 1)
    return i, i ^ flip


@helper
def _n_pairs(size: int, flip: int) -> int:
    return size // 2 if flip else size


@helper
def _mix(state: np.ndarray, i: int, j: int, lanes: int, a: Any, b: Any, q: Any) -> None:
    (ar, ai), (br, bi), (q0, q1, q2, q3) = a, b, q
    real, imaginary = q0 * ar + q3 * ai - q2 * br + q1 * bi, q0 * ai - q3 * ar - q2 * bi - q1 * br
    _put(state, i, real, imaginary, 0)
    real, imaginary = q2 * ar + q1 * ai + q0 * br - q3 * bi, q2 * ai - q1 * ar + q0 * bi + q3 * br
    _put(state, j, real, imaginary, lanes)


@helper
def _mix_all(
    state: np.ndarray,
    grad: np.ndarray,
    size: int,
    masks: Any,
    q: Any,
    layout: Any,
    walks_back: bool,
) -> Any:
    """Apply a quaternion to `state`. With `walks_back`, also to `grad`, and return the slopes."""
    spread, signs = layout
    (flip, lanes), (sign, side) = (
        _split_flip(masks[0], spread),
        _split_sign(masks[1], spread, signs),
    )
    q0, q1, q2, q3 = splat(state, q[0]), splat(state, q[1]), splat(state, q[2]), splat(state, q[3])
    for odd in range(2):
        _put(signs, LANES // 2 + odd, q2 * side * (1 - 2 * odd), q3 * side * (1 - 2 * odd), 0)
    x = y = z = splat(state, 0.0)
    for number in range(_n_pairs(size, flip)):
        i, j = _pair(number, flip)
        odd = parity(i & sign)
        if spread:
            q2, q3 = amplitude(signs, LANES // 2 + odd)
        else:
            # One entry of each pair is even. With that one first, the quaternion needs no sign.
            i, j, odd = i ^ (flip & -odd), j ^ (flip & -odd), 0
        a, b = amplitude(state, i), _partner(state, j, lanes)
        if walks_back:
            k, m = amplitude(grad, i), _partner(grad, j, lanes)
            (ar, ai), (br, bi), (kr, ki), (mr, mi) = a, b, k, m
            x += kr * bi - ki * br + mr * ai - mi * ar
            y += (mr * ar + mi * ai - kr * br - ki * bi) * np.float32(1 - 2 * odd)
            z += (kr * ai - ki * ar - mr * bi + mi * br) * np.float32(1 - 2 * odd)
            _mix(grad, i, j, lanes, k, m, (q0, q1, q2, q3))
        _mix(state, i, j, lanes, a, b, (q0, q1, q2, q3))
    share = 1.0 if flip else 0.5
    return x * share, y * side * share, z * side * share


@helper
def fused(
    state: np.ndarray,
    grad: np.ndarray,
    size: int,
    masks: Any,
    q: np.ndarray,
    layout: Any,
    undo: bool,
) -> tuple[Any, Any, Any]:
    """Apply a run of one-qubit gates; or undo it, and give the slopes about X, Y and Z."""
    way = -1.0 if undo else 1.0
    quaternion = q[0], way * q[1], way * q[2], way * q[3]
    if layout[0]:
        return _mix_all(state, grad, size, masks, quaternion, layout, undo)
    # With a constant here, the compiler makes a second loop that moves no lanes.
    return _mix_all(state, grad, size, masks, quaternion, (0, layout[1]), undo)


@helper
def _phased(state: np.ndarray, i: int, quarter_turns: int, factor: Any, lanes: int) -> Any:
    """Entry i times `factor` · iᵏ, for k quarter turns, in the lanes of its partner."""
    factor = factor * np.float32(1 - (quarter_turns & 2))
    odd = quarter_turns & 1
    real, imaginary = load(state, 2 * i + odd), load(state, 2 * i + 1 - odd)
    return _moved(real * (factor * np.float32(1 - 2 * odd)), imaginary * factor, lanes)


@helper
def _rotate_all(
    state: np.ndarray, grad: np.ndarray, size: int, masks: Any, cos: Any, sin: Any, layout: Any
) -> Any:
    spread, signs = layout
    (flip, lanes), (sign, side) = (
        _split_flip(masks[0], spread),
        _split_sign(masks[1], spread, signs),
    )
    slope, ys = splat(state, 0.0), masks[2]
    if masks[0] == 0:
        sin = sin * side
        for i in range(size):
            ar, ai = amplitude(state, i)
            own = np.float32(1 - 2 * parity(i & sign))
            if len(grad):
                kr, ki = amplitude(grad, i)
                slope += (kr * ai - ki * ar) * own
            turn = sin * own
            _put(state, i, cos * ar + turn * ai, cos * ai - turn * ar, 0)
        return slope * side
    for number in range(_n_pairs(size, flip)):
        i, j = _pair(number, flip)
        (ar, ai), (br, bi) = amplitude(state, i), amplitude(state, j)
        ur, ui = _phased(state, j, ys + 3 + 2 * parity(j & sign), side, lanes)
        vr, vi = _phased(state, i, ys + 3 + 2 * parity(i & sign), side, lanes)
        if len(grad):
            (kr, ki), (mr, mi) = amplitude(grad, i), amplitude(grad, j)
            slope += kr * ur + ki * ui + mr * vr + mi * vi
        _put(state, i, cos * ar + sin * ur, cos * ai + sin * ui, 0)
        _put(state, j, cos * br + sin * vr, cos * bi + sin * vi, 0)
    return slope * (1.0 if flip else 0.5)


@helper
def rotate(
    state: np.ndarray, grad: np.ndarray, size: int, masks: Any, cos: Any, sin: Any, layout: Any
) -> Any:
    """Apply cos − i·sin·P to `state`. Returns the slope for that turn, unless `grad` is empty."""
    if layout[0]:
        return _rotate_all(state, grad, size, masks, cos, sin, layout)
    return _rotate_all(state, grad, size, masks, cos, sin, (0, layout[1]))


@helper
def controlled_z(state: np.ndarray, size: int, masks: Any, layout: Any) -> None:
    spread, signs = layout
    (first, a), (second, b) = (
        _split_sign(masks[0], spread, signs),
        _split_sign(masks[1], spread, signs),
    )
    for odd in range(4):
        # This is −1 where both signs are, and otherwise 1.
        one, other = a * (1 - (odd & 2)), b * (1 - 2 * (odd & 1))
        store(signs, LANES + odd, (1.0 + one + other - one * other) * 0.5)
    for i in range(size):
        factor = load(signs, LANES + 2 * parity(i & first) + parity(i & second))
        real, imaginary = amplitude(state, i)
        _put(state, i, real * factor, imaginary * factor, 0)


@helper
def expectation(state: np.ndarray, size: int, masks: Any, layout: Any) -> Any:
    """⟨ψ|P|ψ⟩ of each row."""
    spread, signs = layout
    (flip, lanes), (sign, side) = (
        _split_flip(masks[0], spread),
        _split_sign(masks[1], spread, signs),
    )
    total = splat(state, 0.0)
    if masks[0] == 0:
        for i in range(size):
            real, imaginary = amplitude(state, i)
            total += (real * real + imaginary * imaginary) * np.float32(1 - 2 * parity(i & sign))
        return across(total * side, spread)
    for i in range(size):
        real, imaginary = amplitude(state, i ^ flip)
        moved = _phased(state, i, masks[2] + 2 * parity(i & sign), side, lanes)
        total += real * moved[0] + imaginary * moved[1]
    return across(total, spread)


@helper
def add_signs(grad: np.ndarray, size: int, sign: int, weight: Any, layout: Any) -> None:
    """Add `weight` times the diagonal of a word of Z to the real parts of `grad`."""
    spread, signs = layout
    sign, side = _split_sign(sign, spread, signs)
    weight = across(weight, spread) * side
    for i in range(size):
        add_to(grad, 2 * i, weight * np.float32(1 - 2 * parity(i & sign)))


@helper
def add_pauli(
    grad: np.ndarray, state: np.ndarray, size: int, masks: Any, weight: Any, layout: Any
) -> None:
    """Add `weight` · P|ψ⟩ to `grad`."""
    spread, signs = layout
    (flip, lanes), (sign, side) = (
        _split_flip(masks[0], spread),
        _split_sign(masks[1], spread, signs),
    )
    weight = across(weight, spread) * side
    for i in range(size):
        real, imaginary = _phased(state, i, masks[2] + 2 * parity(i & sign), weight, lanes)
        before = amplitude(grad, i ^ flip)
        _put(grad, i ^ flip, before[0] + real, before[1] + imaginary, 0)
