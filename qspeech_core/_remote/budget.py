"""Counting evaluations, shots and jobs, and holding a backend to its budget."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .._errors import BudgetError


@dataclass
class Usage:
    """Bound circuits in one basis each, their total shots, and the jobs that carry them."""

    evaluations: int = 0
    shots: int = 0
    jobs: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.evaluations + other.evaluations, self.shots + other.shots, self.jobs + other.jobs
        )

    def __str__(self) -> str:
        return f"{self.evaluations:,} circuits, {self.shots:,} shots, {self.jobs:,} jobs"


class Meter:
    """A backend's running total."""

    _lock = threading.Lock()

    def __init__(self, budget: int | None, remote: bool) -> None:
        self.budget = budget
        self.remote = remote
        self.spent = Usage()
        self.rehearsal: Usage | None = None

    def require(self, usage: Usage) -> None:
        """Raise `BudgetError` unless `usage` fits in what is left."""
        if self.rehearsal is not None:
            return
        if self.budget is None and self.remote:
            raise BudgetError(
                f"nothing is sent to a remote device without a budget of shots; "
                f"this needs {usage}. "
                f"Allow it with budget={usage.shots} (--budget on the command line)"
            )
        if self.budget is not None and self.spent.shots + usage.shots > self.budget:
            raise BudgetError(
                f"this needs {usage}, but {self.budget - self.spent.shots:,} of the budget's "
                f"{self.budget:,} shots are left"
            )

    def charge(self, usage: Usage) -> bool:
        """Count `usage`. False means that this is a dry run, and nothing may be executed."""
        with self._lock:
            if self.rehearsal is not None:
                vars(self.rehearsal).update(vars(self.rehearsal + usage))
                return False
            self.require(usage)
            self.spent += usage
            return True

    @contextmanager
    def dry_run(self) -> Iterator[Usage]:
        outer, self.rehearsal = self.rehearsal, Usage()
        try:
            yield self.rehearsal
        finally:
            self.rehearsal = outer
