"""Running any plan in differentiable torch operations, within a bound on memory."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from qspeech_core import is_traced

from .._plans.density import DensityMatrix
from .._plans.heisenberg import Heisenberg
from .._plans.plan import Plan
from .._plans.statevector import StateVector
from .density import PortableDensityMatrix
from .heisenberg import PortablePolynomial
from .statevector import PortableStateVector

_CHUNK_VALUES = 2**26
"""About this many numbers are kept at once, by recomputing chunks of rows."""
_FORMS: dict[type[Plan], Any] = {
    Heisenberg: PortablePolynomial,
    StateVector: PortableStateVector,
    DensityMatrix: PortableDensityMatrix,
}


class Portable:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @cached_property
    def _form(self) -> Any:
        return _FORMS[type(self.plan)](self.plan)

    def __call__(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """The outputs (G, R, O) as a function of the inputs."""
        rows_to_outputs = self._form.at(weights)
        chunk = max(1, _CHUNK_VALUES // (self.plan.portable_values * max(1, len(weights))))
        spoilt = (0 * weights).sum(-1)[:, None, None]

        def outputs(inputs: Tensor) -> Tensor:
            if is_traced() or inputs.shape[1] <= chunk:
                values = rows_to_outputs(inputs)
            else:
                recomputed = partial(checkpoint, use_reentrant=False, preserve_rng_state=False)
                values = torch.cat(
                    [recomputed(rows_to_outputs, x) for x in inputs.split(chunk, 1)], 1
                )
            # A NaN spoils the whole row, even the outputs that do not depend on it.
            return values + ((0 * inputs).sum(-1, keepdim=True) + spoilt)

        return outputs
