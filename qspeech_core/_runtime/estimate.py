"""What some work would cost on its backend, and with that backend's cheaper options."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Any

import torch

from .._errors import BackendError, BudgetError
from .._plugins.backend import Backend
from .._plugins.options import GRADIENTS
from .._remote.usage import FREE_PLAN_SECONDS, Usage
from .fitting import fit_cost, goes_on_from_format_1
from .runner import Runner
from .survey import Noted, Shape, Survey


def _call_cost(backend: Backend, noted: Noted, shape: Shape, so_far: Usage) -> Usage:
    """Within a dry run that is counting in `so_far`, what one more call adds."""
    before = Usage(**vars(so_far))
    inputs = noted.opening.new_zeros(len(noted.weights), shape.rows, noted.circuit.n_inputs)
    with torch.enable_grad(), torch.random.fork_rng([]):
        outputs = Runner.of(noted.circuit, backend, noted.first)(
            inputs.requires_grad_(shape.trains_inputs),
            noted.weights.clone().requires_grad_(shape.trains_weights),
        )
        if outputs.requires_grad:
            outputs.sum().backward()
    return so_far + before * -1


class Estimate:
    """The cost of doing `work` on `backend`, `times` over, and then `last`. Nothing is executed.

    A call that keeps its gradients is counted with its backward pass. With a surrogate, work
    without gradients is counted as `fit_surrogate` does it.

    >>> from qspeech_core import get_backend, get_template, run
    >>> backend, circuit = get_backend(shots=100), get_template("low_qubit").circuit
    >>> work = lambda: run(circuit, torch.zeros(1000, 4), torch.zeros(12), backend)
    >>> for options, usage in Estimate(backend, work).alternatives:
    ...     print(options, usage)
    {'surrogate': False} 1,000 circuits, 100,000 shots, 1 job
    {'surrogate': True} 85 circuits, 8,500 shots, 1 job

    Attributes:
        usage: The cost with the backend's own options.
    """

    def __init__(
        self,
        backend: Backend,
        work: Callable[[], object],
        times: int = 1,
        last: Callable[[], object] = lambda: None,
    ) -> None:
        self.backend, self.times = backend, times
        self._survey, self._last = (Survey(backend, each, simulate=False) for each in (work, last))
        self.usage = self._cost(backend)

    @property
    def trains(self) -> bool:
        """Whether the work takes gradients."""
        return self._survey.trains

    def _cost(self, backend: Backend) -> Usage:
        return self._once(self._survey, backend) * self.times + self._once(self._last, backend)

    def _once(self, survey: Survey, backend: Backend) -> Usage:
        total = Usage()
        if backend.surrogate and not (self.trains or goes_on_from_format_1(survey, backend)):
            return fit_cost(survey, backend)
        with backend.dry_run() as so_far:
            for noted in survey.noted:
                for shape, count in noted.shapes.items():
                    total += _call_cost(backend, noted, shape, so_far)
                    # A surrogate pays only for the first of several equal calls.
                    if count > 1:
                        total += _call_cost(backend, noted, shape, so_far) * (count - 1)
        return total

    def _choices(self) -> Iterator[dict[str, Any]]:
        backend = self.backend
        axes: dict[str, Any] = {"pack": (False, True)} if backend.device else {}
        axes["surrogate"] = False, True
        if self.trains and not backend.capabilities.differentiable:
            axes["gradients"] = GRADIENTS
        return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))

    @cached_property
    def alternatives(self) -> list[tuple[dict[str, Any], Usage]]:
        """Each choice of `pack`, `surrogate` and `gradients` that can run, the dearest first."""
        found = []
        for options in self._choices() if self.backend.shots else ():
            with suppress(BackendError):
                found.append((options, self._cost(self.backend.varied(**options))))
        return sorted(found, key=lambda pair: (pair[1].seconds, pair[1].shots), reverse=True)

    @cached_property
    def one_fit(self) -> Usage | None:
        """The cheapest fit of the work's circuits, on which classical weights can be tuned."""
        costs = []
        for pack in (False, True):
            with suppress(BackendError):
                costs.append(fit_cost(self._survey, self.backend.varied(pack=pack, surrogate=True)))
        return min(costs, key=lambda usage: usage.shots, default=None)

    def require(self) -> None:
        """Raise `BudgetError` unless the work fits. For large work, it lists the cheaper ways."""
        try:
            self.backend.budget.require(self.usage)
        except BudgetError as error:
            if self.usage.seconds <= FREE_PLAN_SECONDS:
                raise
            lines = [
                f"\n  {describe_options(options)}: {usage}"
                for options, usage in self.alternatives
                if usage.seconds < self.usage.seconds
            ]
            if self.trains and self.one_fit:
                lines.append(f"\n  tuning with fit= on one stored fit: {self.one_fit}")
            if not lines:
                raise
            raise BudgetError(f"{error}. These need less:{''.join(lines)}") from None


def describe_options(options: dict[str, Any]) -> str:
    """One of an estimate's alternatives, as its options are written."""
    given = (name if v is True else f"{name}={v}" for name, v in options.items() if v)
    return ", ".join(given) or "row by row"
