"""Experiments: the blocks of work that are counted, resumed and replayed as one."""

import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from .._errors import BudgetError, ReplayWarning
from .attempt import Attempt, Call, Request
from .budget import Budget
from .journal import Journal
from .usage import Usage

# Python would show a warning only once for each line of code, and every replay must say so.
warnings.filterwarnings("always", category=ReplayWarning, append=True)


@dataclass(eq=False)
class Experiment:
    """What the work inside `with backend.experiment()` has used, and where its results came from.

    Attributes:
        usage: The work that was run for it, by this attempt or by an interrupted one.
        replayed: The work whose results were read back from an experiment that had finished.
        replayed_from: When the oldest of those was run, or "an unknown date".
        resumed_from: When the oldest job that it took over from an interrupted attempt was run.
        surrogate_error: The largest gap between its surrogates and the rows run to check them.
        surrogate_noise: The summed variance that shots gave its surrogates' outputs, and the
            number of those outputs.
        fit: The latest `Fit` that `fit_surrogate` made in it.
    """

    usage: Usage = field(default_factory=Usage)
    replayed: Usage = field(default_factory=Usage)
    replayed_from: str | None = None
    resumed_from: str | None = None
    surrogate_error: float | None = None
    surrogate_noise: tuple[float, int] = (0.0, 0)
    fit: Any = None

    @property
    def surrogate_standard_error(self) -> float | None:
        """The root mean square of the shot error in the outputs that its surrogates gave."""
        variance, count = self.surrogate_noise
        return (variance / count) ** 0.5 if count else None

    def _announce(self, journal: Journal) -> None:
        if self.replayed_from:
            news = f"replayed {self.replayed} from {self.replayed_from}, with no fresh samples"
        elif self.resumed_from:
            news = f"collected the jobs of an experiment that began at {self.resumed_from}"
        else:
            return
        warnings.warn(f"{news} (journal {journal.path})", ReplayWarning, stacklevel=2)


@dataclass
class _Block:
    """A `with backend.experiment()` that is open, and those around it."""

    owner: "Experiments"
    experiments: list[Experiment]
    attempt: Attempt | None


_blocks: ContextVar[tuple[_Block, ...]] = ContextVar("blocks", default=())


class Experiments:
    """One backend's experiments, its running totals and its dry run.

    Attributes:
        latest: The block that ended last, or the latest journalled call outside any.
        rehearsal: In a dry run, what it has counted so far.
        survey: In a dry run, what gives each runner an executable that takes note of its calls.
        simulating: Whether that survey needs the real inputs of each call.
        met_format_1: Whether a dry run has come upon jobs in a journal of format 1.
    """

    _counting = threading.Lock()

    def __init__(self, budget: Budget, journal: Journal | None) -> None:
        self.budget, self.journal = budget, journal
        self.total, self.latest = Experiment(), Experiment()
        self._taken: set[int] = set()
        self._reset()

    def _reset(self) -> None:
        self._process = os.getpid()
        self.rehearsal: Usage | None = None
        self.survey: Callable[..., Any] | None = None
        self.simulating = self.met_format_1 = False
        self._rehearsed_fit: Any = None
        self._open: list[_Block] = []
        self._unmarked: Attempt | None = None
        self._one_call = threading.RLock()
        self._in_call = threading.local()

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: vars(self)[name] for name in ("budget", "journal", "total", "latest", "_taken")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._reset()

    def _own_block(self) -> _Block | None:
        if self._process != os.getpid():
            self._reset()
        own = (block for block in reversed(_blocks.get()) if block.owner is self)
        return next((block for block in own if any(block is each for each in self._open)), None)

    def _block(self) -> _Block | None:
        # Threads that torch starts, as for a backward pass on a GPU, have no block of their own.
        return self._own_block() or next(reversed(self._open), None)

    @property
    def current(self) -> Experiment | None:
        """The innermost marked experiment that is open."""
        block = self._block()
        return None if block is None else block.experiments[-1]

    @contextmanager
    def marked(self) -> Iterator[Experiment]:
        outer, experiment = self._own_block(), Experiment()
        if outer is not None:
            block = _Block(self, [*outer.experiments, experiment], outer.attempt)
        else:
            block = _Block(self, [experiment], self._attempt(marked=True))
        token, ended = _blocks.set((*_blocks.get(), block)), False
        self._open.append(block)
        try:
            yield experiment
            ended = True
        finally:
            self._open = [each for each in self._open if each is not block]
            _blocks.reset(token)
            self.latest = experiment
            if outer is None and block.attempt is not None:
                block.attempt.stop(finished=ended and not block.attempt.has_failed)
        if outer is None and self.journal is not None:
            experiment._announce(self.journal)

    def _attempt(self, marked: bool) -> Attempt | None:
        if self.journal is None:
            return None
        return Attempt(self.journal, self.budget, self._taken, marked)

    @contextmanager
    def journalled(self, request: Request) -> Iterator[Call]:
        """One circuit call, within the open experiment or else the series of unmarked calls."""
        block = self._block()
        with self._one_call:
            if block is None:
                self._unmarked = self._unmarked or self._attempt(marked=False)
                self.latest = Experiment()
            attempt = self._unmarked if block is None else block.attempt
            assert attempt is not None
            call = self._in_call.call = attempt.claim(request)
            delivered = False
            try:
                yield call
                attempt.deliver(call)
                delivered = True
            except BaseException as error:
                attempt.fail(request, may_be_retried=not isinstance(error, BudgetError))
                raise
            finally:
                if block is None:
                    attempt.stop(finished=delivered)
        if block is None:
            self.latest._announce(call.journal)

    @property
    def call(self) -> Call:
        """The journalled call that this thread is in."""
        return self._in_call.call

    def _reporting(self) -> list[Experiment]:
        block = self._block()
        if block is not None:
            return block.experiments
        return [self.latest] if self.journal else []

    def require(self, usage: Usage) -> None:
        """Raise `BudgetError` unless `usage` fits in what is left."""
        if self.rehearsal is None:
            self.budget.require(usage)

    def rehearse(self, usage: Usage) -> bool:
        """In a dry run, count `usage` and say that nothing may be executed."""
        with self._counting:
            if self.rehearsal is not None:
                vars(self.rehearsal).update(vars(self.rehearsal + usage))
        return self.rehearsal is not None

    def count(self, usage: Usage, replayed: bool = False) -> None:
        """Add work to the backend's total."""
        self._add([self.total], usage, replayed)

    def report(self, usage: Usage, replayed: bool = False, since: str | None = None) -> None:
        """Add work to the open experiments. `since` dates work that an earlier attempt ran."""
        experiments, name = self._reporting(), "replayed_from" if replayed else "resumed_from"
        self._add(experiments, usage, replayed)
        if since is not None:
            for experiment in experiments:
                setattr(experiment, name, min(since, getattr(experiment, name) or since))

    def _add(self, experiments: list[Experiment], usage: Usage, replayed: bool) -> None:
        with self._counting:
            for experiment in experiments:
                if replayed:
                    experiment.replayed += usage
                else:
                    experiment.usage += usage

    def note_surrogate_error(self, error: float) -> None:
        for experiment in (self.total, *self._reporting()):
            experiment.surrogate_error = max(error, experiment.surrogate_error or 0.0)

    def note_surrogate_noise(self, variance: float, count: int) -> None:
        for experiment in (self.total, *self._reporting()):
            so_far, counted = experiment.surrogate_noise
            experiment.surrogate_noise = so_far + variance, counted + count

    def note_fit(self, fit: Any) -> None:
        if self.rehearsal is not None:
            # Its zeros must not outlive the dry run.
            self._rehearsed_fit = fit
        elif self.current is not None:
            for experiment in self._reporting():
                experiment.fit = fit

    @property
    def fit(self) -> Any:
        """The fit that surrogates may use now."""
        return self._rehearsed_fit or getattr(self.current, "fit", None)

    @contextmanager
    def dry_run(
        self, survey: Callable[..., Any] | None = None, simulating: bool = False
    ) -> Iterator[Usage]:
        outer = self.rehearsal, self.survey, self.simulating, self._rehearsed_fit
        self.rehearsal, self.survey, self.simulating = Usage(), survey, simulating
        try:
            yield self.rehearsal
        finally:
            self.rehearsal, self.survey, self.simulating, self._rehearsed_fit = outer
