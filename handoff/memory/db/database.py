"""Opening SQLite or PostgreSQL, and running transactions on it."""

import os
import weakref
from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import Connection

from handoff.memory.db import marks
from handoff.memory.db.address import locate
from handoff.memory.db.postgres import Postgres
from handoff.memory.db.sqlite_file import SqliteFile


class Database:
    """Safe to share between threads. A process that forks gets connections of its own."""

    def __init__(self, given: str | os.PathLike[str] | None = None) -> None:
        url = locate(given)
        self.path = Path(url.database or "") if url.drivername == "sqlite" else None
        is_read_only = "mode" in url.query
        self._backend = SqliteFile(self.path, is_read_only) if self.path else Postgres(url)
        self.name, self.locks = self._backend.name, self._backend.locks
        weakref.finalize(self, self._backend.close)
        try:
            self._backend.prepare()
            with self.read() as connection:
                self.id = marks.get(connection, "store/id")
        except BaseException:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Connection]:
        """One snapshot of the whole store."""
        return self._backend.read()

    def write(self) -> AbstractContextManager[Connection]:
        """All or nothing, and on the disk when the block ends."""
        return self._backend.write()

    def scrub(self) -> None:
        """Rewrite a SQLite file and empty its write-ahead log, so that no deleted byte is left in them."""
        if isinstance(self._backend, SqliteFile):
            self._backend.scrub()

    def close(self) -> None:
        """Close the idle connections. A later call opens another."""
        self._backend.close()
