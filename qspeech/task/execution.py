"""Where a model's circuits run, what that costs, and what a result says of it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import torch

from qspeech_core import Backend, Estimate, Experiment, Usage, fit_surrogate
from qspeech_layers import set_backend

from ..storage.fits import find_fit, store_fit
from ..storage.folder import RunFolder
from ..terminal.progress import note
from .choosing import choose_backend
from .models import circuits_of

Result = TypeVar("Result")


class Execution:
    """The part of a `Run` that concerns its backend."""

    model: Any
    folder: RunFolder

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    @property
    def backend(self) -> Backend | None:
        """Where the circuits run. None for a model that has none."""
        return next((vqc.backend for vqc in circuits_of(self.model).values()), None)

    def use(self, backend: str | Backend | None = None, **options: Any) -> ExitStack:
        """Switch backend, as `set_backend` does.

        `noise` may be text such as "readout=0.02". `fit` may be "latest", or the number or name of
        one that is stored with this run.
        """
        if "fit" in options:
            options["fit"] = find_fit(self.folder, options["fit"])
        return set_backend(self.model, choose_backend(backend, **options))

    def estimate(self, work: Callable[[], object], times: int = 1) -> Estimate:
        """What `work` would use here, and with the cheaper options. Nothing is executed."""
        with torch.no_grad():
            return Estimate(self.backend or choose_backend(), work, times)

    def cost(self, work: Callable[[], object]) -> Usage:
        """What `work` would use on this run's backend. Nothing is executed."""
        return Usage() if self.backend is None else self.estimate(work).usage

    @property
    def rehearsing(self) -> bool:
        return self.backend is not None and self.backend.rehearsing

    @property
    def only_counting(self) -> bool:
        """Whether this is a dry run in which only the number of circuits' inputs matters."""
        return (
            self.backend is not None and self.rehearsing and not self.backend.experiments.simulating
        )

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
        if self.budgeted and not self.rehearsing:
            self.estimate(work, times).require()

    def fit_circuits(self, work: Callable[[], object]) -> None:
        """With a surrogate, fit every circuit for the open experiment, and keep a sampled fit."""
        backend = self.backend
        if backend is None or not backend.surrogate or self.rehearsing:
            return
        if (fit := fit_surrogate(backend, work)) is not None and backend.shots:
            try:
                note(f"The fit is kept as {store_fit(self.folder, fit)}")
            except OSError as error:
                # The shots are paid for, so the result must still be given.
                note(f"The fit could not be kept with the run: {error}")

    def within_budget(self, work: Callable[[], Result]) -> Result:
        """Do `work` without gradients, unless the whole of it would pass the budget."""
        self.check_budget(work)
        self.fit_circuits(work)
        with torch.no_grad():
            return work()

    def provenance(self) -> dict[str, Any]:
        """How the circuits of the latest experiment were run. It goes with every result."""
        backend = self.backend
        if backend is None:
            return {"backend": "none (no circuits)"}
        latest, found = backend.experiments.latest, backend.conditions()
        if found["surrogate"]:
            found["surrogate_error"] = latest.surrogate_error
            found["surrogate_standard_error"] = latest.surrogate_standard_error
        if latest.fit is not None:
            found["shots"] = latest.fit.conditions["shots"]
        if latest.usage.evaluations or latest.replayed.evaluations:
            found["usage"] = vars(latest.usage)
        return found | earlier_dates(latest)


def earlier_dates(experiment: Experiment) -> dict[str, str]:
    """What a result must say if its samples are not all fresh."""
    dates = {"replayed": experiment.replayed_from, "resumed": experiment.resumed_from}
    return {name: date for name, date in dates.items() if date}
