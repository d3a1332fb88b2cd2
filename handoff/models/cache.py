"""Validated replies, kept by a key made from their input."""

import os
import sqlite3
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from handoff import settings
from handoff.errors import HandoffWarning

T = TypeVar("T")

DEFAULT_MAX_BYTES = 256 * 2**20
_BUSY_SECONDS = 5.0
_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, used INTEGER NOT NULL, reply TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS replies_by_use ON replies (used);
"""
_NEXT_USE = "(SELECT coalesce(max(used), 0) + 1 FROM replies)"


class ReplyCache:
    """One SQLite file, shared by threads and processes. A fault in it warns once and fails nothing."""

    def __init__(self, path: Path | None = None, max_bytes: int = DEFAULT_MAX_BYTES) -> None:
        self.path = path or settings.home() / "replies.sqlite"
        self._max_bytes = max_bytes
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._writable = True
        self._readable = True

    def get(self, key: str) -> str | None:
        query = "SELECT reply FROM replies WHERE key = ?"
        row = self._run(lambda db: db.execute(query, (key,)).fetchone(), writes=False)
        if row is None:
            return None
        self._run(lambda db: db.execute(f"UPDATE replies SET used = {_NEXT_USE} WHERE key = ?", (key,)))
        return str(row[0])

    def put(self, key: str, value: str) -> None:
        def store(db: sqlite3.Connection) -> None:
            db.execute(f"INSERT OR REPLACE INTO replies VALUES (?, {_NEXT_USE}, ?)", (key, value))
            self._evict(db)

        if len(value) < self._max_bytes:  # A larger one would push out all the rest, and then itself.
            self._run(store)

    def clear(self) -> None:
        """Remove every reply from the disk, and close the file."""
        if self.path.exists():
            self._run(lambda db: db.execute("DELETE FROM replies"))
            self._run(lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())
            self.close()

    def close(self) -> None:
        with self._lock, suppress(sqlite3.Error):
            connection, self._connection = self._connection, None
            if connection:
                connection.close()

    def _run(self, work: Callable[[sqlite3.Connection], T], writes: bool = True) -> T | None:
        with self._lock:
            if not (self._writable if writes else self._readable):
                return None
            try:
                self._connection = self._connection or _open_database(self.path)
                with self._connection:
                    return work(self._connection)
            except (sqlite3.Error, OSError) as error:
                if self._writable:
                    warnings.warn(
                        f"Cannot use the reply cache {self.path} ({error}), so replies are not saved. "
                        "Delete the file, or set HANDOFF_HOME to a folder with room.",
                        HandoffWarning,
                        stacklevel=3,
                    )
                self._writable = False
                self._readable = writes and self._connection is not None  # A full disk can still be read.
                return None

    def _evict(self, db: sqlite3.Connection) -> None:
        def pragma(name: str) -> int:
            return int(db.execute(f"PRAGMA {name}").fetchone()[0])

        oldest = "DELETE FROM replies WHERE used = (SELECT min(used) FROM replies)"
        while (pragma("page_count") - pragma("freelist_count")) * pragma("page_size") > self._max_bytes:
            if not db.execute(oldest).rowcount:
                return


def _open_database(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):  # SQLite gives its side files the same mode.
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)
        try:
            connection.executescript(_SETUP)
            return connection
        except sqlite3.Error as error:
            connection.close()
            # The switch to WAL ignores the timeout when two processes make the file at once.
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
