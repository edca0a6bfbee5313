"""Passes over a state, whose amplitude i is vectors 2i (real) and 2i + 1 (imaginary) of a buffer.

The adjoint method walks the state ψ and its gradient λ back through each gate together. The slope
for a turn exp(−iθP/2) is Re⟨λ|−iP|ψ⟩.
"""

from typing import Any

import numpy as np

from .jit import helper
from .simd import load, parity, splat, store


@helper
def amplitude(state: np.ndarray, i: int) -> tuple[Any, Any]:
    return load(state, 2 * i), load(state, 2 * i + 1)


@helper
def put(state: np.ndarray, i: int, real: Any, imaginary: Any) -> None:
    store(state, 2 * i, real)
    store(state, 2 * i + 1, imaginary)


@helper
def _pair(half_index: int, flip: int, sign: int) -> tuple[int, int]:
    """Two amplitudes that `flip` joins; first the one of even parity under `sign`, if one is."""
    low = (flip & -flip) - 1
    i = (half_index & low) | ((half_index & ~low) << 1)
    i ^= flip & -parity(i & sign)
    return i, i ^ flip


@helper
def _mix(state: np.ndarray, i: int, j: int, q0: Any, q1: Any, q2: Any, q3: Any) -> None:
    (ar, ai), (br, bi) = amplitude(state, i), amplitude(state, j)
    put(state, i, q0 * ar + q3 * ai - q2 * br + q1 * bi, q0 * ai - q3 * ar - q2 * bi - q1 * br)
    put(state, j, q2 * ar + q1 * ai + q0 * br - q3 * bi, q2 * ai - q1 * ar + q0 * bi + q3 * br)


@helper
def fused(state: np.ndarray, size: int, flip: int, sign: int, q: np.ndarray) -> None:
    q0, q1, q2, q3 = splat(state, q[0]), splat(state, q[1]), splat(state, q[2]), splat(state, q[3])
    for half_index in range(size // 2):
        i, j = _pair(half_index, flip, sign)
        _mix(state, i, j, q0, q1, q2, q3)


@helper
def undo_fused(
    state: np.ndarray, grad: np.ndarray, size: int, flip: int, sign: int, q: np.ndarray
) -> tuple[Any, Any, Any]:
    """Returns the slopes for turns about X, Y and Z."""
    q0, q1 = splat(state, q[0]), splat(state, -q[1])
    q2, q3 = splat(state, -q[2]), splat(state, -q[3])
    x = y = z = splat(state, 0.0)
    for half_index in range(size // 2):
        i, j = _pair(half_index, flip, sign)
        (ar, ai), (br, bi) = amplitude(state, i), amplitude(state, j)
        (kr, ki), (lr, li) = amplitude(grad, i), amplitude(grad, j)
        x += kr * bi - ki * br + lr * ai - li * ar
        y += lr * ar + li * ai - kr * br - ki * bi
        z += kr * ai - ki * ar - lr * bi + li * br
        _mix(state, i, j, q0, q1, q2, q3)
        _mix(grad, i, j, q0, q1, q2, q3)
    return x, y, z


@helper
def phased(state: np.ndarray, i: int, quarter_turns: int, factor: Any) -> tuple[Any, Any]:
    """Amplitude i times `factor` · iᵏ, for k quarter turns."""
    factor = factor * np.float32(1 - (quarter_turns & 2))
    odd = quarter_turns & 1
    real, imaginary = load(state, 2 * i + odd), load(state, 2 * i + 1 - odd)
    return real * (factor * np.float32(1 - 2 * odd)), imaginary * factor


@helper
def rotate(
    state: np.ndarray, grad: np.ndarray, size: int, masks: tuple[int, int, int], cos: Any, sin: Any
) -> Any:
    """Apply cos − i·sin·P to `state`. Returns the slope for that turn, unless `grad` is empty."""
    flip, sign, ys = masks
    slope, one = splat(state, 0.0), splat(state, 1.0)
    if flip == 0:
        for i in range(size):
            ar, ai = amplitude(state, i)
            side = np.float32(1 - 2 * parity(i & sign))
            if len(grad):
                kr, ki = amplitude(grad, i)
                slope += (kr * ai - ki * ar) * side
            turn = sin * side
            put(state, i, cos * ar + turn * ai, cos * ai - turn * ar)
        return slope
    for half_index in range(size // 2):
        i, j = _pair(half_index, flip, 0)
        (ar, ai), (br, bi) = amplitude(state, i), amplitude(state, j)
        ur, ui = phased(state, j, ys + 3 + 2 * parity(j & sign), one)
        vr, vi = phased(state, i, ys + 3 + 2 * parity(i & sign), one)
        if len(grad):
            (kr, ki), (lr, li) = amplitude(grad, i), amplitude(grad, j)
            slope += kr * ur + ki * ui + lr * vr + li * vi
        put(state, i, cos * ar + sin * ur, cos * ai + sin * ui)
        put(state, j, cos * br + sin * vr, cos * bi + sin * vi)
    return slope


@helper
def controlled_z(state: np.ndarray, size: int, first: int, second: int) -> None:
    for i in range(size):
        if parity(i & first) & parity(i & second):
            real, imaginary = amplitude(state, i)
            put(state, i, 0.0 - real, 0.0 - imaginary)
