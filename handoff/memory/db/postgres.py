"""A store in PostgreSQL."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection, create_engine

from handoff.errors import MissingExtraError
from handoff.memory import migrations
from handoff.memory.db.locks import AdvisoryLocks
from handoff.memory.faults import as_store_errors

_BUSY_SECONDS = 60
_DEFAULTS = {"connect_timeout": "10", "client_encoding": "utf8", "application_name": "handoff"}


class Postgres:
    def __init__(self, url: URL) -> None:
        self.name = str(url.set(drivername="postgresql", query={}))  # With the password masked.
        try:
            self._engine = create_engine(
                url.set(query={**_DEFAULTS, **url.query}),
                # Whatever the server's default: a writer that waited its turn must see the one before it.
                isolation_level="READ COMMITTED",
                hide_parameters=True,
                pool_pre_ping=True,
                pool_timeout=_BUSY_SECONDS,
            )
        except ImportError:
            raise MissingExtraError("A store in PostgreSQL", "postgres") from None
        self.locks = AdvisoryLocks(self._engine, self.name)
        _all.add(self)

    def prepare(self) -> None:
        with self.read() as connection:
            if migrations.is_current(connection, self.name):
                return
        with self.write() as connection:
            migrations.upgrade(connection, self.name)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with as_store_errors(self.name), self._engine.connect() as connection:
            yield connection.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with as_store_errors(self.name), self._engine.connect() as connection:
            yield connection
            with as_store_errors(self.name, is_commit=True):
                connection.commit()

    def leave_to_the_parent(self) -> None:
        """Two processes on one socket would read each other's answers."""
        self._engine.dispose(close=False)
        self.locks.leave_to_the_parent()

    def close(self) -> None:
        self._engine.dispose()


_all: weakref.WeakSet[Postgres] = weakref.WeakSet()


def _after_a_fork() -> None:
    for one in list(_all):
        one.leave_to_the_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_a_fork)
