"""Locks that keep two jobs off one agent. The system drops them when their process dies."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from sqlalchemy import ColumnElement, Connection, Engine, func, select
from sqlalchemy.exc import DBAPIError

from handoff.errors import StoreError
from handoff.memory.faults import explained

_NAMESPACE = 0x68616E64  # Keeps our advisory locks apart from other programs'.

Release = Callable[[], None]


class Locks(Protocol):
    def take(self, number: int) -> bool:
        """Take the lock if it is free. Never waits."""

    def release(self, number: int) -> None: ...


if sys.platform == "win32":
    from filelock import FileLock, Timeout

    def _lock(path: Path) -> Release | None:
        lock = FileLock(path, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock.release

else:
    import fcntl

    def _lock(path: Path) -> Release | None:
        """Not filelock, which would leave a file beside the store for each agent."""
        file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

        def release() -> None:
            with suppress(OSError):
                path.unlink()
            os.close(file)

        is_taken = False
        try:
            with suppress(BlockingIOError, PermissionError, FileNotFoundError):
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # Its last holder may have deleted this file, and another job may hold a new one.
                is_taken = os.path.samestat(os.fstat(file), path.stat())
        finally:
            if not is_taken:
                os.close(file)
        return release if is_taken else None


# The system grants a process its own lock again, so every store in a process shares this record.
_claims: dict[tuple[int, Path], list[Release]] = {}


class FileLocks:
    """A file beside the database for each lock, while it is held."""

    def __init__(self, database: Path) -> None:
        self._database = database

    def _key(self, number: int) -> tuple[int, Path]:
        return os.getpid(), Path(f"{self._database}-lock-{number}")

    def take(self, number: int) -> bool:
        key = self._key(number)
        claim: list[Release] = []
        if _claims.setdefault(key, claim) is not claim:  # One step, so only one thread gets past.
            return False
        try:
            if release := _lock(key[1]):
                claim.append(release)
        except OSError as error:
            raise StoreError(
                f"Cannot write beside the store {self._database}: {error.strerror}. "
                "Give write access to its folder, and check its disk for free space."
            ) from None
        finally:
            if not claim:
                del _claims[key]
        return bool(claim)

    def release(self, number: int) -> None:
        key = self._key(number)
        try:
            _claims[key][0]()
        finally:
            del _claims[key]


class AdvisoryLocks:
    """All on one connection, so that many agents at once do not use up the server's."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine, self._name = engine, name
        self._start()

    def _start(self) -> None:
        self._connection: Connection | None = None
        self._held: set[int] = set()
        self._turn = threading.Lock()

    def take(self, number: int) -> bool:
        with self._turn, explained(self._name):
            if number in self._held:  # The server would grant it again to the same connection.
                return False
            try:
                is_taken = self._ask(func.pg_try_advisory_lock(_NAMESPACE, number))
                if is_taken:
                    self._held.add(number)
                return is_taken
            finally:
                self._rest()

    def release(self, number: int) -> None:
        with self._turn:
            self._held.remove(number)
            try:
                self._ask(func.pg_advisory_unlock(_NAMESPACE, number))
            except DBAPIError:
                pass  # A lost connection took its locks along.
            finally:
                self._rest()

    def leave_to_the_parent(self) -> None:
        """A forked child's copy of the socket would keep the locks after their holder had died."""
        if self._connection is not None and not self._connection.invalidated:
            with Path(os.devnull).open("rb") as nothing:
                os.dup2(nothing.fileno(), self._connection.connection.fileno(), inheritable=False)
            _inherited.append(self._connection)
        self._start()

    def _ask(self, question: ColumnElement[bool]) -> bool:
        if self._connection is None:
            self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        return bool(self._connection.scalar(select(question)))

    def _rest(self) -> None:
        if self._connection is not None and (self._connection.invalidated or not self._held):
            self._connection.close()
            self._connection = None


_inherited: list[Connection] = []  # Kept, as the pool would try to reset one that was dropped.
