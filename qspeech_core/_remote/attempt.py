"""One try at an experiment: which of the journal's calls it takes over, and which it adds."""

import hashlib
import sqlite3
import uuid
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .budget import Budget
from .journal import Journal, now

_MATCHES = """
SELECT calls_v2.id, experiment, attempt, budget, angles,
       calls_v2.finished OR attempts_v2.finished IS NOT NULL AS was_finished,
       attempts_v2.finished IS NULL AS unfinished
FROM calls_v2 LEFT JOIN attempts_v2 ON attempt = attempts_v2.id
WHERE request = ? AND sketch BETWEEN ? AND ? ORDER BY delivered, calls_v2.id
"""
_running_here: set[str] = set()


@dataclass(frozen=True)
class Request:
    """One circuit call.

    Attributes:
        name: A digest of the machine, its options, the circuit and the call's shape.
        angles: The inputs and weights, flat.
        tolerance: How far a rerun's angles may be from these. Their last bits change with the
            number of threads and the kind of CPU, so their bytes are no key.
    """

    name: str
    angles: np.ndarray
    tolerance: float

    @property
    def sketch(self) -> float:
        """A number to look calls up by. It moves no further than any one angle does."""
        return float((self.angles * np.cos(np.arange(self.angles.size))).sum()) / max(
            1, self.angles.size
        )

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(self.name.encode() + self.angles.tobytes()).digest()

    def matches(self, angles: bytes) -> bool:
        return np.allclose(np.frombuffer(angles), self.angles, rtol=0, atol=self.tolerance)


@dataclass(frozen=True)
class Call:
    """A call's row in the journal.

    Attributes:
        replayed: Whether an experiment that finished has had its results before.
    """

    journal: Journal
    id: int
    experiment: str
    replayed: bool

    def pinned(self, name: str, compute: Callable[[], str]) -> str:
        """What `compute` gave when this call's experiment first asked."""
        query = "SELECT value FROM pins_v2 WHERE experiment = ? AND name = ?", self.experiment, name
        if not (rows := self.journal.execute(*query)):
            value = zlib.compress(compute().encode())
            self.journal.execute(
                "INSERT OR IGNORE INTO pins_v2 VALUES (?, ?, ?)", self.experiment, name, value
            )
            rows = self.journal.execute(*query)
        return zlib.decompress(rows[0]["value"]).decode()

    def repin(self, name: str, value: str) -> None:
        """Drop all that the experiment has pinned, and pin this."""
        self.journal.execute("DELETE FROM pins_v2 WHERE experiment = ?", self.experiment)
        self.pinned(name, lambda: value)


class Attempt:
    """It holds a lock while it runs, which the system drops if the process is killed.

    So an unfinished attempt is either still running, and is waited for, or was interrupted, and
    its calls can be taken over.

    Args:
        taken: The calls whose results this backend has had. Asking again means fresh samples.
        marked: Whether the user marked the experiment's bounds. Its calls then all come from one
            experiment of the journal, and so from one calibration.
    """

    def __init__(self, journal: Journal, budget: Budget, taken: set[int], marked: bool) -> None:
        self.journal, self.budget, self.taken, self.marked = journal, budget, taken, marked
        self.id = self.experiment = uuid.uuid4().hex
        self._shared = {self.experiment}
        self._lock = self._lock_of(self.id)
        self._calls: list[tuple[bytes, int]] = []
        self._failed: bytes | None = None

    def _lock_of(self, attempt: str) -> Any:
        from filelock import FileLock

        folder = self.journal.path.with_name(f".{self.journal.path.name}.locks")
        return FileLock(folder / attempt, thread_local=False)

    @property
    def has_failed(self) -> bool:
        """Whether its latest call failed."""
        return self._failed is not None

    def claim(self, request: Request) -> Call:
        """The call that an earlier attempt made for this request, or else a new one."""
        self._rewind(request)
        if not self._calls:
            self.journal.tidy()
        while True:
            with self.journal.transaction() as database:
                row, running = self._match(database, request)
                if not running:
                    return self._take(database, request, row)
            # Another process is paying for these very jobs, so wait for it and share them.
            self._shared.add(row["experiment"])
            with self._lock_of(row["attempt"]):
                pass

    def _match(self, database: sqlite3.Connection, request: Request) -> tuple[Any, bool]:
        """The first call that fits and may be taken, and whether another process is running it."""
        sketch, reach = request.sketch, request.tolerance + 1e-9
        for row in database.execute(_MATCHES, (request.name, sketch - reach, sketch + reach)):
            elsewhere = self.marked and self._calls and row["experiment"] != self.experiment
            is_open = self.journal.named or row["unfinished"] or row["experiment"] in self._shared
            if row["id"] in self.taken or elsewhere or not is_open:
                continue
            if not request.matches(row["angles"]):
                continue
            running = row["unfinished"] and self._is_running(row["attempt"])
            # A copy of this backend, or another one in this process, wants samples of its own.
            if not (
                running and (row["budget"] == self.budget.id or row["attempt"] in _running_here)
            ):
                return row, running
        return None, False

    def _is_running(self, attempt: str | None) -> bool:
        if attempt in (None, self.id):
            return False
        lock = self._lock_of(str(attempt))
        if not Path(lock.lock_file).exists():
            return False
        try:
            with lock.acquire(timeout=0):
                return False
        except TimeoutError:
            return True

    def _take(self, database: sqlite3.Connection, request: Request, row: Any) -> Call:
        if not self._lock.is_locked:
            self._lock.acquire()
            _running_here.add(self.id)
        database.execute("REPLACE INTO attempts_v2 VALUES (?, ?, NULL)", (self.id, self.budget.id))
        if row is None:
            cursor = database.execute(
                "INSERT INTO calls_v2 (experiment, request, sketch, attempt, angles) "
                "VALUES (?, ?, ?, ?, ?)",
                (self.experiment, request.name, request.sketch, self.id, request.angles.tobytes()),
            )
            call = Call(self.journal, cursor.lastrowid or 0, self.experiment, False)
        else:
            call = Call(self.journal, row["id"], row["experiment"], bool(row["was_finished"]))
            database.execute(
                "UPDATE calls_v2 SET attempt = ?, delivered = 0, finished = ? WHERE id = ?",
                (self.id, call.replayed, call.id),
            )
            # Unmarked calls that follow a replay may come months later, and keep today's device.
            if self.marked or not call.replayed or call.experiment in self._shared:
                self.experiment = call.experiment
        self.taken.add(call.id)
        self._calls.append((request.digest, call.id))
        return call

    def _rewind(self, request: Request) -> None:
        """After a failure, take a repeat of an earlier call as a retry from that call on.

        A model that fails in its second layer is called again from its first. Fresh samples there
        would change the second layer's inputs, and both would be paid for twice.
        """
        failed, self._failed = self._failed, None
        if failed is None or failed == request.digest:
            return
        places = [at for at, (digest, _) in enumerate(self._calls) if digest == request.digest]
        if places:
            self._give_back(places[-1])

    def _give_back(self, first: int) -> None:
        """Leave this attempt's calls from the `first` on for whichever attempt next asks."""
        ids = [(call,) for _, call in self._calls[first:]]
        del self._calls[first:]
        self.taken.difference_update(call for (call,) in ids)
        with self.journal.transaction() as database:
            database.executemany(
                "UPDATE calls_v2 SET attempt = NULL, delivered = 0 WHERE id = ?", ids
            )
            # With nothing paid for, a call would only tie a rerun to an old calibration.
            database.executemany(
                "DELETE FROM calls_v2 WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs_v2 "
                "WHERE call = ?1 AND (tag IS NOT NULL OR result IS NOT NULL OR date IS NOT NULL))",
                ids,
            )

    def deliver(self, call: Call) -> None:
        self.journal.execute("UPDATE calls_v2 SET delivered = 1 WHERE id = ?", call.id)

    def fail(self, request: Request, may_be_retried: bool) -> None:
        """The latest call gave no result."""
        self._failed = request.digest if may_be_retried else None
        self._give_back(len(self._calls) - 1)

    def stop(self, finished: bool) -> None:
        """End this attempt. An unmarked one goes on at its backend's next call."""
        if not self._lock.is_locked:
            return
        try:
            if finished:
                self.journal.execute(
                    "UPDATE attempts_v2 SET finished = ? WHERE id = ?", now(), self.id
                )
            elif self.marked:
                self._give_back(0)
        finally:
            _running_here.discard(self.id)
            self._lock.release()
            Path(self._lock.lock_file).unlink(missing_ok=True)
