"""Where a model's circuits run, what that costs, and what a result says of it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import torch

from qspeech_core import Backend, Experiment, Noise, Usage, get_backend
from qspeech_layers import set_backend

from .models import circuits_of

Result = TypeVar("Result")


def choose_backend(backend: str | Backend | None = None, **options: Any) -> Backend:
    """`get_backend`, for options that may be unset and for noise given as text."""
    given = {name: value for name, value in options.items() if not _is_unset(value)}
    if isinstance(given.get("noise"), str):
        given["noise"] = Noise.parse(given["noise"])
    return get_backend(backend or "native", **given)


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.lower() == "none")


class Execution:
    """The part of a `Run` that concerns its backend."""

    model: Any

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    @property
    def backend(self) -> Backend | None:
        """Where the circuits run. None for a model that has none."""
        return next((vqc.backend for vqc in circuits_of(self.model).values()), None)

    def use(self, backend: str | Backend | None = None, **options: Any) -> ExitStack:
        """Switch backend, as `set_backend` does. `noise` may be text such as "readout=0.02"."""
        return set_backend(self.model, choose_backend(backend, **options))

    def cost(self, work: Callable[[], object]) -> Usage:
        """What `work` would use on this run's backend. Nothing is executed."""
        if self.backend is None:
            return Usage()
        with self.backend.dry_run() as usage, torch.no_grad():
            work()
        return usage

    @property
    def rehearsing(self) -> bool:
        return self.backend is not None and self.backend.rehearsing

    @property
    def budgeted(self) -> bool:
        """Whether shots are held to a budget. A remote device's always are."""
        return self.backend is not None and self.backend.budget.binding

    @contextmanager
    def experiment(self) -> Iterator[Experiment]:
        """Mark a block as one experiment, as `Backend.experiment` does."""
        if self.backend is None:
            yield Experiment()
        else:
            with self.backend.experiment() as experiment:
                yield experiment

    def check_budget(self, work: Callable[[], object], times: int = 1) -> None:
        """Raise `BudgetError` unless the whole of `work` fits this many times."""
        backend = self.backend
        if backend and self.budgeted and not self.rehearsing:
            backend.budget.require(sum([self.cost(work)] * times, Usage()))

    def within_budget(self, work: Callable[[], Result]) -> Result:
        """Do `work` without gradients, unless the whole of it would pass the budget."""
        self.check_budget(work)
        with torch.no_grad():
            return work()

    def provenance(self) -> dict[str, Any]:
        """How the circuits of the latest experiment were run. It goes with every result."""
        backend = self.backend
        if backend is None:
            return {"backend": "none (no circuits)"}
        latest = backend.experiments.latest
        noise = {
            name: value for name, value in vars(backend.noise).items() if value and value != (0, 0)
        }
        found: dict[str, Any] = {"backend": backend.label, "simulated": not backend.remote}
        found |= {"qpu": backend.qpu, "noise": noise, "shots": backend.shots}
        found |= {"mitigate": list(backend.mitigate), "surrogate": backend.surrogate}
        if backend.surrogate:
            found["surrogate_error"] = latest.surrogate_error
        if latest.usage.evaluations or latest.replayed.evaluations:
            found["usage"] = vars(latest.usage)
        return found | earlier_dates(latest)


def earlier_dates(experiment: Experiment) -> dict[str, str]:
    """What a result must say if its samples are not all fresh."""
    dates = {"replayed": experiment.replayed_from, "resumed": experiment.resumed_from}
    return {name: date for name, date in dates.items() if date}
