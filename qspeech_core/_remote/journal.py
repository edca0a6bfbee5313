"""A durable record of jobs and results, so that a rerun pays for nothing twice."""

import hashlib
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

from platformdirs import user_state_path

from .._errors import BackendError


class Journal:
    """A key-value file. SQLite makes each entry atomic and safe to share between processes."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = Path(path or user_state_path("qspeech") / "journal.sqlite").absolute()
        self._answered: Counter[str] = Counter()

    def key(self, *parts: bytes) -> str:
        """A name for this request that a rerun of the same program will give it again.

        A request repeated after `answered` gets a new name, since each call must sample afresh.
        """
        digest = hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]
        return f"{digest}-{self._answered[digest]}"

    def answered(self, key: str) -> None:
        self._answered[key.partition("-")[0]] += 1

    def _execute(self, statement: str, *values: object) -> tuple[bytes] | None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS journal_v1 "
                    "(key TEXT, field TEXT, value BLOB, PRIMARY KEY (key, field))"
                )
                return database.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise BackendError(f"cannot use the journal {self.path}: {error}") from error

    def get(self, key: str, field: str) -> bytes | None:
        row = self._execute("SELECT value FROM journal_v1 WHERE key = ? AND field = ?", key, field)
        return None if row is None else row[0]

    def put(self, key: str, field: str, value: bytes) -> None:
        self._execute("REPLACE INTO journal_v1 VALUES (?, ?, ?)", key, field, value)
