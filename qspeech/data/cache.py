"""Arrays that are computed once and kept on disk."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from ..errors import InputError
from ..storage.digests import digest
from ..terminal.progress import tracked

Item = TypeVar("Item")
_COMMIT_BYTES = 2**25


def cache_folder() -> Path:
    folder = Path(os.environ.get("QSPEECH_CACHE") or user_cache_path("qspeech"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


class ArrayCache:
    """Arrays by key, for one `recipe` of computing them. Only what is asked for is in memory.

    SQLite makes each entry atomic, so an interrupted `fill` goes on where it stopped.
    """

    def __init__(self, kind: str, recipe: Any, dtype: type = np.float16) -> None:
        self.path = cache_folder() / f"{kind}-{digest(recipe)}.sqlite"
        self.dtype = dtype
        self._connections: dict[int, sqlite3.Connection] = {}

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            # A connection must not cross a fork.
            if (database := self._connections.get(os.getpid())) is None:
                database = sqlite3.connect(self.path, timeout=600, check_same_thread=False)
                database.executescript(
                    "PRAGMA page_size = 16384; "
                    "CREATE TABLE IF NOT EXISTS arrays "
                    "(key TEXT PRIMARY KEY, shape TEXT, data BLOB)"
                )
                self._connections[os.getpid()] = database
            yield database
        except sqlite3.Error as error:
            raise InputError(
                f"cannot use the cache {self.path}: {error}. It is safe to delete, and "
                "QSPEECH_CACHE names another folder"
            ) from None

    def fill(
        self,
        items: dict[str, Item],
        compute: Callable[[Sequence[Item]], Iterable[np.ndarray | None]],
        description: str,
    ) -> None:
        """Compute, in order, the arrays of the keys that have none. None stores nothing."""
        # Processes that want the same arrays take turns, and so only the first computes them.
        with FileLock(self.path.with_suffix(".lock")):
            self._fill(items, compute, description)

    def _fill(
        self,
        items: dict[str, Item],
        compute: Callable[[Sequence[Item]], Iterable[np.ndarray | None]],
        description: str,
    ) -> None:
        with self._database() as database:
            known = {key for (key,) in database.execute("SELECT key FROM arrays")}
        missing = [key for key in items if key not in known]
        rows: list[tuple[str, str, bytes]] = []
        size = 0
        try:
            arrays = compute([items[key] for key in missing]) if missing else []
            for array, key in zip(tracked(arrays, description, len(missing)), missing, strict=True):
                if array is not None:
                    rows.append(self._row(key, array))
                    size += len(rows[-1][2])
                if size > _COMMIT_BYTES or len(rows) >= 256:
                    self._store(rows)
                    rows, size = [], 0
        finally:
            self._store(rows)

    def _store(self, rows: list[tuple[str, str, bytes]]) -> None:
        with self._database() as database, database:
            database.executemany("REPLACE INTO arrays VALUES (?, ?, ?)", rows)

    def read(self, keys: Sequence[str]) -> list[np.ndarray]:
        found: dict[str, np.ndarray] = {}
        with self._database() as database:
            for start in range(0, len(keys), 500):
                some_keys = keys[start : start + 500]
                marks = ",".join("?" * len(some_keys))
                query = f"SELECT key, shape, data FROM arrays WHERE key IN ({marks})"
                for key, shape, data in database.execute(query, some_keys):
                    found[key] = np.frombuffer(data, self.dtype).reshape(json.loads(shape))
        return [found[key] for key in keys]

    def get(self, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """One array, computed and stored if it is not there."""
        try:
            return self.read([key])[0]
        except KeyError:
            self._store([self._row(key, compute())])
            return self.read([key])[0]

    def _row(self, key: str, array: np.ndarray) -> tuple[str, str, bytes]:
        return key, json.dumps(array.shape), array.astype(self.dtype).tobytes()

    def shapes(self, keys: Sequence[str]) -> list[list[int]]:
        with self._database() as database:
            found: dict[str, str] = dict(database.execute("SELECT key, shape FROM arrays"))
        return [json.loads(found[key]) for key in keys]

    def delete(self) -> None:
        if (database := self._connections.pop(os.getpid(), None)) is not None:
            database.close()
        self.path.unlink(missing_ok=True)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_connections": {}}
