"""Locks that keep two jobs off one agent. The system drops them when their process dies."""

import threading
from pathlib import Path
from typing import Protocol

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import DBAPIError

from handoff.memory.faults import explained

_NAMESPACE = 0x68616E64  # Keeps our advisory locks apart from other programs'.


class Locks(Protocol):
    def take(self, number: int) -> bool:
        """Take the lock if it is free. Never waits."""

    def release(self, number: int) -> None: ...


class FileLocks:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._held: dict[int, BaseFileLock] = {}

    def take(self, number: int) -> bool:
        lock = FileLock(Path(f"{self._database}-locks", str(number)), thread_local=False, mode=0o600)
        try:
            with explained(str(self._database)):
                lock.acquire(blocking=False)
        except Timeout:
            return False
        self._held[number] = lock
        return True

    def release(self, number: int) -> None:
        self._held.pop(number).release()


class AdvisoryLocks:
    """All on one connection, so that many agents at once do not use up the server's."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._connection: Connection | None = None
        self._held: set[int] = set()
        self._turn = threading.Lock()

    def take(self, number: int) -> bool:
        with self._turn, explained(str(self._engine.url)):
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

    def _ask(self, question: object) -> bool:
        if self._connection is None:
            self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        return bool(self._connection.scalar(select(question)))  # type: ignore[call-overload]

    def _rest(self) -> None:
        if self._connection is not None and (self._connection.invalidated or not self._held):
            self._connection.close()
            self._connection = None
