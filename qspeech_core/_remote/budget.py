"""The most shots or QPU time that a backend and all of its copies may use."""

import threading
import uuid
from typing import Any

from .._errors import BudgetError
from .journal import Journal
from .limit import Limit
from .usage import FREE_PLAN_SECONDS, Usage

_ROUNDING = 1e-6
"""Sums of seconds differ by this little when they are added in another order."""
_pickled: dict[str, "Budget"] = {}


class Budget:
    """Copies in one process share this object. With a `ledger`, other processes share its count.

    Attributes:
        limit: None is no limit, or on a remote device no shots at all.
    """

    _lock = threading.RLock()

    def __init__(self, limit: Limit | None, remote: bool, ledger: Journal | None) -> None:
        self.limit, self.remote, self.ledger = limit, remote, ledger
        self.id, self._used = uuid.uuid4().hex, 0.0

    @property
    def binding(self) -> bool:
        return self.remote or self.limit is not None

    def require(self, usage: Usage) -> None:
        """Raise `BudgetError` unless `usage` fits. Jobs paid for but not collected cost nothing."""
        if self.binding:
            self._check(usage, self._used_so_far() - self._uncollected())

    def amount(self, usage: Usage) -> float:
        """`usage`, in this budget's unit."""
        return usage.shots if self.limit is None else self.limit.amount(usage)

    def spend(self, usage: Usage) -> None:
        """Take `usage` from what is left, or raise `BudgetError`."""
        if self.binding and usage.shots:
            self._add(self.amount(usage), usage)

    def refund(self, usage: Usage) -> None:
        if self.binding and usage.shots:
            self._add(-self.amount(usage), Usage())

    def _add(self, amount: float, checked: Usage) -> None:
        with self._lock:
            if self.ledger is None:
                self._check(checked, self._used)
                self._used += amount
                return
            with self.ledger.transaction() as database:
                # A copy that was taken to another computer starts from the count that it carries.
                database.execute(
                    "INSERT OR IGNORE INTO budgets_v2 VALUES (?, ?)", (self.id, self._used)
                )
                query = "SELECT shots FROM budgets_v2 WHERE id = ?"
                (used,) = database.execute(query, [self.id]).fetchone()
                self._check(checked, used)
                database.execute("REPLACE INTO budgets_v2 VALUES (?, ?)", (self.id, used + amount))
            self._used = used + amount

    def _used_so_far(self) -> float:
        rows = self._query("SELECT shots FROM budgets_v2 WHERE id = ?")
        return rows[0][0] if rows else self._used

    def _uncollected(self) -> float:
        rows = self._query(
            "SELECT shots FROM jobs_v2 JOIN calls_v2 ON call = calls_v2.id "
            "WHERE budget = ? AND NOT delivered"
        )
        return sum(shots for (shots,) in rows)

    def _query(self, statement: str) -> list[Any]:
        return [] if self.ledger is None else self.ledger.execute(statement, self.id)

    def _check(self, usage: Usage, used: float) -> None:
        if self.limit is None:
            problem = (
                f"nothing is sent to a remote device without a budget; this needs {usage}. "
                f"Allow it with budget={usage.shots} (--budget on the command line)"
            )
        elif used + self.limit.amount(usage) > self.limit.most + _ROUNDING:
            problem = f"this needs {usage}, but {self.limit.describe_left(used)}"
        else:
            return
        if usage.seconds > FREE_PLAN_SECONDS:
            problem += ". That is more than IBM's free plan gives in a month"
        raise BudgetError(problem)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.binding:
            _pickled[self.id] = self
        return _unpickled, (vars(self),)


def _unpickled(state: dict[str, Any]) -> Budget:
    budget = object.__new__(Budget)
    vars(budget).update(state)
    return _pickled.setdefault(budget.id, budget) if budget.binding else budget
