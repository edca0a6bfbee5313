"""Planning a program, and choosing a method and an executor for each call."""

from collections.abc import Callable

from torch import Tensor

from qspeech_core import (
    MAX_STATE_BYTES,
    BackendError,
    Constant,
    Executable,
    Program,
    apply_per_qubit,
    describe_bytes,
    is_traced,
)

from ._cpu.autograd import Kernel
from ._plans.density import DensityMatrix
from ._plans.heisenberg import Heisenberg
from ._plans.plan import LANES, Plan, UnsuitableError
from ._plans.statevector import StateVector
from ._torch.executor import Portable


class Method:
    """One plan, with both of its executors."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.fits_kernel = 4 * LANES * plan.kernel_values <= MAX_STATE_BYTES
        self.portable = Portable(plan)
        self.kernel = Kernel(plan, self.portable)
        self.maps = None if plan.outcome_maps is None else Constant(plan.outcome_maps)

    def finish(self, values: Tensor) -> Tensor:
        return values if self.maps is None else apply_per_qubit(self.maps.like(values), values)


class ExactExecutable(Executable):
    takes_single_group = True

    def __init__(self, program: Program) -> None:
        self.methods: list[Method] = []
        self.refusals: dict[str, str] = {}
        self._chosen: dict[tuple[int, int], Method] = {}
        self._plan(Heisenberg, program)
        # Where a state vector will do, a density matrix only costs more.
        if not self._plan(StateVector, program):
            self._plan(DensityMatrix, program)
        if not self.methods:
            raise BackendError(
                f"no method can simulate this circuit of {program.n_qubits} qubits. "
                + self._reasons()
            )

    def _plan(self, kind: Callable[[Program], Plan], program: Program) -> bool:
        try:
            self.methods.append(Method(kind(program)))
        except UnsuitableError as reason:
            self.refusals[kind.name] = str(reason)  # type: ignore[attr-defined]
            return False
        return True

    def _reasons(self) -> str:
        return " ".join(f"Not {name}: {reason}." for name, reason in self.refusals.items())

    def _choose(self, groups: int, rows: int) -> Method:
        size = groups, -(-rows // LANES)
        method = self._chosen.get(size)
        if method is None:
            method = self._chosen[size] = min(self.methods, key=lambda each: each.plan.cost(*size))
        return method

    def _choose_portable(self) -> Method:
        # The row count is left out: under export it is a symbol, not a number.
        return min(self.methods, key=lambda method: method.plan.portable_values)

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        single = weights.ndim == 1
        if inputs.is_cpu and not is_traced():
            method = self._choose(1 if single else weights.shape[0], inputs.shape[-2])
            if method.fits_kernel:
                return method.finish(method.kernel(inputs, weights))
        method = self._choose_portable()
        if single:
            return method.finish(method.portable(weights[None])(inputs[None])[0])
        return method.finish(method.portable(weights)(inputs))

    def prepare(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        # The table is paid for once, so only the cost of the rows counts.
        method = min(self.methods, key=lambda method: method.plan.cost(1, 64))
        if weights.is_cpu and method.fits_kernel and not is_traced():
            outputs = method.kernel.prepare(weights)
        else:
            method = self._choose_portable()
            outputs = method.portable(weights)
        return outputs if method.maps is None else lambda inputs: method.finish(outputs(inputs))

    def explain(self, groups: int, rows: int) -> str:
        chosen = self._choose(groups, rows)
        blocks = -(-rows // LANES)
        costs = ", ".join(
            f"{method.plan.name} {method.plan.cost(groups, blocks) / 1e3:,.0f} µs"
            for method in self.methods
        )
        memory = describe_bytes(4 * LANES * chosen.plan.kernel_values)
        executor = "numba kernel" if chosen.fits_kernel else f"torch (a kernel needs {memory})"
        return (
            f"{chosen.plan}, as a {executor}. Estimated for {groups} × {rows} rows: {costs}. "
            f"Off the CPU, or under torch.func or export: {self._choose_portable().plan.name} "
            f"in plain torch. {self._reasons()}"
        ).strip()
