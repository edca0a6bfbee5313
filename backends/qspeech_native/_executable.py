"""Choosing a method and an executor for each call."""

import math
from collections.abc import Callable
from functools import cached_property

from torch import Tensor

from qspeech_core import Executable, Program, is_traced

from ._cpu.autograd import Kernel, OnArrays
from ._cpu.kernel_blocks import KernelBlocks
from ._cuda.executor import Fused
from ._cuda.forms import form_of
from ._plans.methods import Plans
from ._plans.plan import Plan
from ._torch.executor import Portable
from ._torch.products import PerQubit

_USUAL_ROWS = 1024
"""Stands in where the number of rows is not known yet, or under export is a symbol."""
_KEPT_CHOICES = 1024


class Method:
    """One plan, with its executors."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.portable = Portable(plan)
        self.maps = None if plan.outcome_maps is None else PerQubit(plan.outcome_maps)

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel(self.plan, self.portable)

    @cached_property
    def with_block_kernel(self) -> Portable:
        return Portable(self.plan, KernelBlocks)

    @cached_property
    def fused(self) -> Fused | None:
        form = form_of(self.plan)
        return None if form is None else Fused(form, self.portable)

    def finish(self, values: Tensor) -> Tensor:
        return values if self.maps is None else self.maps(values)


Executor = Kernel | Fused | Portable


class ExactExecutable(Executable):
    takes_single_group = True

    def __init__(self, program: Program) -> None:
        self.plans, self.n_inputs = Plans(program), program.circuit.n_inputs
        self.methods = list(map(Method, self.plans.found))
        self._chosen: dict[tuple[int, int], tuple[Method, Executor]] = {}

    def times(self, groups: int, rows: int) -> dict[tuple[Method, Executor], float]:
        """The estimated nanoseconds of each way to make a call on the CPU."""
        times: dict[tuple[Method, Executor], float] = {}
        for method in self.methods:
            times[method, method.portable] = method.plan.torch_cost.time(groups, rows)
            if cost := method.plan.block_kernel_cost:
                times[method, method.with_block_kernel] = cost.time(groups, rows)
            if (time := method.plan.kernel_time(groups, rows)) < math.inf:
                times[method, method.kernel] = time
        return times

    def _on_cpu(self, groups: int, rows: int) -> tuple[Method, Executor]:
        if (chosen := self._chosen.get((groups, rows))) is None:
            if len(self._chosen) > _KEPT_CHOICES:
                self._chosen.clear()
            times = self.times(groups, rows)
            chosen = self._chosen[groups, rows] = min(times, key=times.__getitem__)
        return chosen

    def in_torch(self, on_cpu: bool) -> Method:
        return min(self.methods, key=lambda m: m.plan.torch_cost.time(1, _USUAL_ROWS, on_cpu))

    @cached_property
    def fused(self) -> list[tuple[Method, Fused]]:
        """The plans that have Triton kernels, from the least work to the most."""
        in_order = sorted(self.methods, key=lambda m: m.plan.kernel_time(1, _USUAL_ROWS))
        return [(method, method.fused) for method in in_order if method.fused]

    def on_gpu(self, weights: Tensor) -> tuple[Method, Fused] | None:
        return next((w for w in self.fused if w[1].is_trusted(weights, self.n_inputs)), None)

    def _choose(self, weights: Tensor, rows: int) -> tuple[Method, Executor]:
        if weights.is_cpu and not is_traced():
            return self._on_cpu(1 if weights.ndim == 1 else weights.shape[0], rows)
        if weights.is_cuda and not is_traced() and (fused := self.on_gpu(weights)):
            return fused
        method = self.in_torch(weights.is_cpu)
        return method, method.portable

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        method, executor = self._choose(weights, inputs.shape[-2])
        return method.finish(executor(inputs, weights))

    def _for_many_calls(self, weights: Tensor) -> tuple[Method, Executor]:
        """The table is paid for once, but each of many small calls pays for its operations."""
        method, executor = self._choose(weights, _USUAL_ROWS)
        if weights.is_cpu and not is_traced():
            quickest = min(self.methods, key=lambda m: m.plan.kernel_time(1, _USUAL_ROWS))
            fits = quickest.plan.kernel_time(1, 1) < math.inf
            if fits and quickest.plan.layout(1).time < method.plan.torch_cost.time(1, 1):
                return quickest, quickest.kernel
        return method, executor

    def prepare(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        method, executor = self._for_many_calls(weights)
        outputs = executor.prepare(weights)
        return outputs if method.maps is None else lambda inputs: method.finish(outputs(inputs))

    def on_arrays(self, weights: Tensor) -> OnArrays | None:
        method, executor = self._for_many_calls(weights)
        is_whole = isinstance(executor, Kernel) and method.maps is None
        return OnArrays(method.kernel, weights) if is_whole else None

    def explain(self, groups: int, rows: int) -> str:
        method, executor = self._on_cpu(groups, rows)
        times = self.times(groups, rows)
        best = {m: min(time for (own, _), time in times.items() if own is m) for m in self.methods}
        costs = ", ".join(f"{m.plan.name} {time / 1e3:,.0f} µs" for m, time in best.items())
        in_torch = self.in_torch(on_cpu=False)
        on_gpu, way = self.fused[0] if self.fused else (in_torch, in_torch.portable)
        return (
            f"{method.plan}, {executor.description}. Estimated for {groups} × {rows} rows: "
            f"{costs}. On a GPU: {on_gpu.plan.name}, {way.description}. {self.plans.reasons}"
        ).strip()
