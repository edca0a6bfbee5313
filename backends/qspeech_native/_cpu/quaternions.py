"""The table kernel: each run of one-qubit gates as one unit quaternion."""

import math

import numpy as np

from .._plans.statevector import ENTRY, QUATERNION, WEIGHT, WEIGHT_OFFSET, WEIGHT_SCALE
from .jit import helper

Quaternion = tuple[float, float, float, float]


@helper
def _times(p: Quaternion, q: Quaternion) -> Quaternion:
    return (
        p[0] * q[0] - p[1] * q[1] - p[2] * q[2] - p[3] * q[3],
        p[0] * q[1] + p[1] * q[0] + p[2] * q[3] - p[3] * q[2],
        p[0] * q[2] - p[1] * q[3] + p[2] * q[0] + p[3] * q[1],
        p[0] * q[3] + p[1] * q[2] - p[2] * q[1] + p[3] * q[0],
    )


def fuse(
    factors: np.ndarray, weights: np.ndarray, grad_table: np.ndarray, backward: bool
) -> np.ndarray:
    """Four table columns an entry.

    In `grad_table`, an entry's last three are the loss's slopes for a further small turn about X,
    Y and Z. A gate inside the run turns about its own axis, carried along by the gates after it.
    """
    n_entries = int(factors[-1, ENTRY]) + 1 if len(factors) else 0
    result = np.zeros((len(weights), weights.shape[1] if backward else 4 * n_entries + 1))
    for group in range(len(weights)):
        later, current = (1.0, 0.0, 0.0, 0.0), -1
        for f in range(len(factors) - 1, -1, -1):
            entry, weight, scale = (
                int(factors[f, ENTRY]),
                int(factors[f, WEIGHT]),
                factors[f, WEIGHT_SCALE],
            )
            if entry != current:
                later, current = (1.0, 0.0, 0.0, 0.0), entry
            q = factors[f, QUATERNION:]
            own = (q[0], q[1], q[2], q[3])
            if weight >= 0:
                if backward:
                    axis = _times(_times(later, own), (later[0], -later[1], -later[2], -later[3]))
                    for k in range(1, 4):
                        result[group, weight] += scale * axis[k] * grad_table[group, 4 * entry + k]
                half = (scale * weights[group, weight] + factors[f, WEIGHT_OFFSET]) / 2
                sin = math.sin(half)
                own = (math.cos(half), sin * own[1], sin * own[2], sin * own[3])
            later = _times(later, own)
            if not backward:
                for k in range(4):
                    result[group, 4 * entry + k] = later[k]
        if not backward:
            for index in range(weights.shape[1]):
                result[group, -1] += 0.0 * weights[group, index]
    return result
