"""Real amplitudes as a unit vector to load, or as uniformly controlled RY gates."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .._ir.angles import Angle
from .._ir.gates import Gate
from .parities import walsh
from .synthesis import multiplexed

_NEGLIGIBLE = 1e-20


def normalised(features: Tensor) -> Tensor:
    """features / ‖features‖. All zeros give |0…0⟩."""
    # Dividing the largest out first keeps the squares in range.
    peak = features.detach().abs().amax(-1, keepdim=True)
    is_empty = peak < _NEGLIGIBLE
    ground = torch.nn.functional.pad(is_empty.to(features.dtype), (0, features.shape[-1] - 1))
    values = torch.addcmul(ground, features, torch.where(is_empty, 0.0, 1 / peak))
    return values * values.square().sum(-1, keepdim=True).rsqrt()


def amplitude_gates(qubits: Sequence[int], angles: Sequence[Angle]) -> list[Gate]:
    """The gates that prepare amplitudes, from the 2ⁿ − 1 angles that `amplitude_angles` gives."""
    return [
        gate
        for done, target in enumerate(qubits)
        for gate in multiplexed(
            "ry", qubits[:done], target, angles[2**done - 1 : 2 ** (done + 1) - 1]
        )
    ]


def amplitude_angles(features: Tensor) -> Tensor:
    """Angles (..., 2ⁿ − 1) that prepare features / ‖features‖. All zeros give |0…0⟩."""
    # Angles do not depend on the scale; dividing it out keeps the squares below in range.
    peak = features.detach().abs().amax(-1, keepdim=True)
    values = features / torch.where(peak < _NEGLIGIBLE, 1.0, peak)
    levels = []
    while values.shape[-1] > 1:
        left, right = values.unflatten(-1, (-1, 2)).unbind(-1)
        # The angle of (0, 0) is arbitrary and its gradient infinite: use (1, 0) there.
        empty = left.square() + right.square() < 1e-24
        left = torch.where(empty, 1.0, left)
        levels.append(walsh(2 * torch.atan2(right, left)))
        values = torch.where(empty, 0.0, (left.square() + right.square()).sqrt())
    return torch.cat(levels[::-1], -1)
