"""Locks that keep two jobs off one agent. The system drops them when their process dies."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import ColumnElement, Connection, Engine, func, select
from sqlalchemy.exc import DBAPIError

from handoff.errors import StoreError
from handoff.memory.faults import as_store_errors

_NAMESPACE = 0x68616E64  # Keeps our advisory locks apart from other programs'.


class FileLocks:
    """A file beside the database for each lock, while it is held. Taking one never waits."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._held: dict[int, BaseFileLock] = {}

    def take(self, number: int) -> bool:
        lock = FileLock(f"{self._database}-lock-{number}", mode=0o600, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return False
        except OSError as error:
            raise StoreError(
                f"Cannot write beside the store {self._database}: {error.strerror}. "
                "Give write access to its folder, and check its disk for free space."
            ) from None
        self._held[number] = lock
        return True

    def release(self, number: int) -> None:
        lock = self._held.pop(number)
        with suppress(OSError):  # While it is still held, so that no job can lock the deleted file.
            Path(lock.lock_file).unlink()
        lock.release()


class AdvisoryLocks:
    """All on one connection, so that many agents at once do not use up the server's."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine, self._name = engine, name
        self._hold_nothing()

    def _hold_nothing(self) -> None:
        self._connection: Connection | None = None
        self._held: set[int] = set()
        self._turn = threading.Lock()

    def take(self, number: int) -> bool:
        with self._turn, as_store_errors(self._name):
            if number in self._held:  # The server would grant it again to the same connection.
                return False
            try:
                is_taken = self._run_query(func.pg_try_advisory_lock(_NAMESPACE, number))
                if is_taken:
                    self._held.add(number)
                return is_taken
            finally:
                self._close_if_idle()

    def release(self, number: int) -> None:
        with self._turn:
            self._held.remove(number)
            try:
                with suppress(DBAPIError):  # A lost connection took its locks along.
                    self._run_query(func.pg_advisory_unlock(_NAMESPACE, number))
            finally:
                self._close_if_idle()

    def leave_to_the_parent(self) -> None:
        """A forked child's copy of the socket would keep the locks after their holder had died."""
        if self._connection is not None and not self._connection.invalidated:
            with Path(os.devnull).open("rb") as nothing:
                os.dup2(nothing.fileno(), self._connection.connection.fileno(), inheritable=False)
            _inherited.append(self._connection)
        self._hold_nothing()

    def _run_query(self, query: ColumnElement[bool]) -> bool:
        if self._connection is None:
            self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        return bool(self._connection.scalar(select(query)))

    def _close_if_idle(self) -> None:
        if self._connection is not None and (self._connection.invalidated or not self._held):
            self._connection.close()
            self._connection = None


# The parent's connections. If one were collected, the pool would try a rollback on its replaced socket.
_inherited: list[Connection] = []
