"""Running any plan in differentiable torch operations, within a bound on memory."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from qspeech_core import is_traced

from .._plans.dense import DenseHeisenberg
from .._plans.density import DensityMatrix
from .._plans.heisenberg import Heisenberg
from .._plans.plan import Plan
from .._plans.statevector import StateVector
from .._plans.sweep import Sweep
from .density import PortableDenseHeisenberg, PortableDensityMatrix
from .heisenberg import PortablePolynomial, PortableSweep
from .register import Blocks
from .statevector import PortableStateVector

_CHUNK_VALUES = 2**26
"""About this many numbers are kept at once, by recomputing chunks of groups and of rows."""
_FORMS: dict[type[Plan], Any] = {
    Heisenberg: PortablePolynomial,
    Sweep: PortableSweep,
    DenseHeisenberg: PortableDenseHeisenberg,
    StateVector: PortableStateVector,
    DensityMatrix: PortableDensityMatrix,
}
_recomputed = partial(checkpoint, use_reentrant=False, preserve_rng_state=False)


class Portable:
    """`blocks` may give a plan on Pauli values another way to apply its blocks."""

    def __init__(self, plan: Plan, blocks: type[Blocks] | None = None) -> None:
        self.plan, self._options = plan, {"blocks": blocks} if blocks else {}
        self.description = (
            "in torch, with a numba kernel for its blocks" if blocks else "in plain torch"
        )

    @cached_property
    def _form(self) -> Any:
        return _FORMS[type(self.plan)](self.plan, **self._options)

    def __call__(self, inputs: Tensor, weights: Tensor) -> Tensor:
        if weights.ndim == 1:
            return self.prepare(weights[None])(inputs[None]).squeeze(0)
        together = max(1, _CHUNK_VALUES // max(1, self.plan.torch_cost.table_values))
        if is_traced() or len(weights) <= together:
            return self.prepare(weights)(inputs)
        shares = zip(inputs.split(together), weights.split(together), strict=True)
        return torch.cat([_recomputed(self, x, w) for x, w in shares])

    def prepare(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """The outputs (G, R, O) as a function of the inputs."""
        rows_to_outputs = self._form.at(weights)
        chunk = max(1, _CHUNK_VALUES // (self.plan.torch_cost.row_values * max(1, len(weights))))
        spoilt = (0 * weights).sum(-1)[:, None, None]

        def at_once(inputs: Tensor) -> Tensor:
            # A NaN spoils the whole row, even the outputs that do not depend on it.
            return rows_to_outputs(inputs) + ((0 * inputs).sum(-1, keepdim=True) + spoilt)

        def outputs(inputs: Tensor) -> Tensor:
            if is_traced() or inputs.shape[1] <= chunk:
                return at_once(inputs)
            return torch.cat([_recomputed(at_once, x) for x in inputs.split(chunk, 1)], 1)

        return outputs
