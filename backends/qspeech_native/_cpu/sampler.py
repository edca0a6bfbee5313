"""Shots on the CPU."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._plans.plan import LANES
from .threads import in_threads, spans

MAX_KERNEL_SHOTS = 2**16
"""The kernel's time grows with the root of the shots. Above this, torch's sampler is quicker."""
_DRAWS_PER_THREAD = 8000


@cache
def _kernel(dtype: np.dtype) -> Any:
    from .jit import compile_shots
    from .shots import frequencies

    return compile_shots(frequencies, dtype)


def sample_in_place(probabilities: Tensor, shots: int, rng: np.random.Generator) -> Tensor:
    """Frequencies (G, R, 2ᵐ). They do not depend on the number of threads."""
    values = probabilities.numpy()
    groups, rows, size = values.shape
    blocks = groups * -(-rows // LANES)
    uniforms = rng.random(blocks * LANES * (size - 1), values.dtype)
    threads = max(1, min(len(uniforms) // _DRAWS_PER_THREAD, torch.get_num_threads()))
    in_threads(
        _kernel(values.dtype), [(values, uniforms, shots, *each) for each in spans(blocks, threads)]
    )
    return probabilities
