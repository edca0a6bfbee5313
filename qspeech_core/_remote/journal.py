"""The file in which paid work is kept. SQLite makes it atomic, and safe between processes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from .._errors import BackendError

KEPT_DAYS = 30
"""How long the default journal keeps a finished experiment."""
# An experiment is a series of calls, and a call is carried by jobs. Each try at an experiment is
# an attempt, which holds the calls that it has made or taken over. `journal_v1` is format 1.
# The columns `shots` are in their budget's unit, which may also be seconds.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS journal_v1 (key TEXT, field TEXT, value BLOB, PRIMARY KEY (key, field));
CREATE TABLE IF NOT EXISTS budgets_v2 (id TEXT PRIMARY KEY, shots INTEGER);
CREATE TABLE IF NOT EXISTS attempts_v2 (id TEXT PRIMARY KEY, budget TEXT, finished TEXT);
CREATE TABLE IF NOT EXISTS pins_v2 (
    experiment TEXT, name TEXT, value BLOB, PRIMARY KEY (experiment, name));
CREATE TABLE IF NOT EXISTS calls_v2 (
    id INTEGER PRIMARY KEY AUTOINCREMENT, experiment TEXT, request TEXT, sketch REAL,
    attempt TEXT, delivered INTEGER DEFAULT 0, finished INTEGER DEFAULT 0, angles BLOB);
CREATE INDEX IF NOT EXISTS calls_by_request ON calls_v2 (request, sketch);
CREATE INDEX IF NOT EXISTS calls_by_attempt ON calls_v2 (attempt);
CREATE TABLE IF NOT EXISTS jobs_v2 (
    call INTEGER REFERENCES calls_v2 ON DELETE CASCADE, part TEXT, shots INTEGER, budget TEXT,
    tag TEXT, id TEXT, date TEXT, came_empty INTEGER DEFAULT 0, result BLOB,
    PRIMARY KEY (call, part));
PRAGMA foreign_keys = ON;
"""


def now(days_ago: int = 0) -> str:
    return (datetime.now(UTC) - timedelta(days_ago)).isoformat(timespec="seconds")


class Journal:
    """Attributes:
    named: Whether the user chose the file. Only then are finished experiments replayed.
    """

    def __init__(self, path: str | Path | None = None) -> None:
        from platformdirs import user_state_path

        self.named = path is not None
        self.path = Path(path or user_state_path("qspeech") / "journal.sqlite").absolute()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """The database, which no other process writes until the block ends."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.row_factory = sqlite3.Row
                database.executescript(_SCHEMA)
                database.execute("BEGIN IMMEDIATE")
                yield database
        except (sqlite3.Error, OSError) as error:
            raise BackendError(f"cannot use the journal {self.path}: {error}") from error

    def execute(self, statement: str, *values: object) -> list[Any]:
        with self.transaction() as database:
            return database.execute(statement, values).fetchall()

    def tidy(self) -> None:
        """Forget what can never be asked for again. An interrupted experiment is kept for good."""
        if self.named:
            return
        old = "SELECT id FROM attempts_v2 WHERE finished < ?"
        with self.transaction() as database:
            cutoff = [now(KEPT_DAYS)]
            if database.execute(f"DELETE FROM calls_v2 WHERE attempt IN ({old})", cutoff).rowcount:
                database.execute(f"DELETE FROM attempts_v2 WHERE id IN ({old})", cutoff)
                database.execute(
                    "DELETE FROM pins_v2 WHERE experiment NOT IN (SELECT experiment FROM calls_v2)"
                )
