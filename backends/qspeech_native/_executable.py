"""Planning a program, and choosing a method and an executor for each call."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from qspeech_core import (
    MAX_STATE_BYTES,
    BackendError,
    Executable,
    Program,
    apply_per_qubit,
    describe_bytes,
)

from ._autograd import Kernel
from ._constants import Constant, is_traced
from ._method import LANES, Method, UnsuitableError
from .density import DensityMatrix
from .heisenberg import Heisenberg
from .statevector import StateVector

_CHUNK_VALUES = 2**26
"""The portable executor keeps about this many numbers at once, by recomputing chunks of rows."""


class _Route:
    """One method, with both of its executors."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self.fits_kernel = 4 * LANES * method.kernel_values <= MAX_STATE_BYTES
        self.kernel = Kernel(method, self.portable)
        maps = method.outcome_maps
        self.maps = None if maps is None else Constant(maps)

    def portable(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        rows_to_outputs = self.method.portable(weights)
        chunk = max(1, _CHUNK_VALUES // (self.method.portable_values * max(1, len(weights))))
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

    def finish(self, values: Tensor) -> Tensor:
        return values if self.maps is None else apply_per_qubit(self.maps.like(values), values)


class ExactExecutable(Executable):
    takes_single_group = True

    def __init__(self, program: Program) -> None:
        self.routes: list[_Route] = []
        self.refusals: dict[str, str] = {}
        self._chosen: dict[tuple[int, int], _Route] = {}
        self._plan(Heisenberg, program)
        # Where a state vector will do, a density matrix only costs more.
        if not self._plan(StateVector, program):
            self._plan(DensityMatrix, program)
        if not self.routes:
            raise BackendError(
                f"no method can simulate this circuit of {program.n_qubits} qubits. "
                + self._reasons()
            )

    def _plan(self, kind: Callable[[Program], Method], program: Program) -> bool:
        try:
            self.routes.append(_Route(kind(program)))
        except UnsuitableError as reason:
            self.refusals[kind.name] = str(reason)  # type: ignore[attr-defined]
            return False
        return True

    def _reasons(self) -> str:
        return " ".join(f"Not {name}: {reason}." for name, reason in self.refusals.items())

    def _choose(self, groups: int, rows: int) -> _Route:
        size = groups, -(-rows // LANES)
        route = self._chosen.get(size)
        if route is None:
            route = self._chosen[size] = min(self.routes, key=lambda r: r.method.cost(*size))
        return route

    def _choose_portable(self) -> _Route:
        # The row count is left out: under export it is a symbol, not a number.
        return min(self.routes, key=lambda route: route.method.portable_values)

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        single = weights.ndim == 1
        if inputs.is_cpu and not is_traced():
            route = self._choose(1 if single else weights.shape[0], inputs.shape[-2])
            if route.fits_kernel:
                return route.finish(route.kernel(inputs, weights))
        route = self._choose_portable()
        if single:
            return route.finish(route.portable(weights[None])(inputs[None])[0])
        return route.finish(route.portable(weights)(inputs))

    def prepare(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        # The table is paid for once, so only the cost of the rows counts.
        route = min(self.routes, key=lambda route: route.method.cost(1, 64))
        if weights.is_cpu and route.fits_kernel and not is_traced():
            outputs = route.kernel.prepare(weights)
        else:
            route = self._choose_portable()
            outputs = route.portable(weights)
        return outputs if route.maps is None else lambda inputs: route.finish(outputs(inputs))

    def explain(self, groups: int, rows: int) -> str:
        chosen = self._choose(groups, rows)
        blocks = -(-rows // LANES)
        costs = ", ".join(
            f"{route.method.name} {route.method.cost(groups, blocks) / 1e3:,.0f} µs"
            for route in self.routes
        )
        memory = describe_bytes(4 * LANES * chosen.method.kernel_values)
        executor = "numba kernel" if chosen.fits_kernel else f"torch (a kernel needs {memory})"
        return (
            f"{chosen.method}, as a {executor}. Estimated for {groups} × {rows} rows: {costs}. "
            f"Off the CPU, or under torch.func or export: {self._choose_portable().method.name} "
            f"in plain torch. {self._reasons()}"
        ).strip()
