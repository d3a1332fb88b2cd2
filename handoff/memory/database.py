"""Opening SQLite or PostgreSQL, and running transactions on it."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError

from handoff import settings
from handoff.errors import InputError, MissingExtraError, StoreError
from handoff.memory import migrations
from handoff.memory.faults import explained
from handoff.memory.locks import AdvisoryLocks, FileLocks, Locks

BUSY_SECONDS = 60
_CURE = "Give a file's path, sqlite:///PATH or postgresql://USER@HOST/NAME."


def locate(given: str | os.PathLike[str] | None) -> URL:
    """The URL for an argument, the HANDOFF_DB setting or the default store. A path means SQLite."""
    place = settings.setting("db") if given is None else os.fspath(given)
    if place is None:
        place = str(settings.home() / "memory.db")
        with suppress(OSError):  # Opening it will say why.
            settings.home().mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        url = make_url(place) if "://" in place else URL.create("sqlite", database=place)
    except (ArgumentError, ValueError):
        raise InputError(f"The store's URL cannot be read. {_CURE}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise InputError(f"A store cannot be kept in {url.get_backend_name()}. {_CURE}")
    if url.database in (None, "", ":memory:"):
        raise InputError(f"A store must outlast its process. {_CURE}")
    return URL.create("sqlite", database=str(Path(url.database or "").expanduser().resolve()))


class Database:
    """Safe to share between threads. A process that forks gets connections of its own."""

    def __init__(self, given: str | os.PathLike[str] | None = None) -> None:
        url = locate(given)
        self.path = Path(url.database or "") if url.drivername == "sqlite" else None
        self.name = str(self.path or url.set(drivername="postgresql", query={}))  # With the password masked.
        with explained(self.name):
            self._engine = _sqlite(url, self.path) if self.path else _postgres(url)
        self.close = self._engine.dispose
        weakref.finalize(self, _close, self._engine, os.getpid())
        self._start()
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
        self._process = os.getpid()
        # Waiting on a lock is quicker and fairer than SQLite's own polling.
        self._turn: AbstractContextManager[Any] = threading.RLock() if self.path else nullcontext()
        self._locks: Locks = FileLocks(self.path) if self.path else AdvisoryLocks(self._engine)

    def _after_a_fork(self) -> None:
        if self._process != os.getpid():
            self._engine.dispose(close=False)
            self._start()

    @property
    def locks(self) -> Locks:
        self._after_a_fork()
        return self._locks

    def _prepare(self) -> None:
        """Look before writing, so that a file which is not ours to change stays as it was."""
        with self.read() as connection:
            if migrations.is_current(connection, self.name):
                return
        if self.path:
            self._use_a_write_ahead_log()
        with self.write() as connection:
            migrations.upgrade(connection, self.name)

    def _use_a_write_ahead_log(self) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        with self._bare() as connection:
            while True:
                try:
                    connection.execute("PRAGMA journal_mode = WAL")
                    return
                except sqlite3.OperationalError as error:
                    # This switch ignores the timeout when two processes make the file at once.
                    if "locked" not in str(error) or time.monotonic() > deadline:
                        raise
                    time.sleep(0.02)

    @contextmanager
    def _bare(self) -> Iterator[Any]:
        """A driver's connection, for what cannot run in a transaction."""
        with self._turn, explained(self.name), self._engine.connect() as connection:
            yield connection.connection.driver_connection

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot of the whole store."""
        self._after_a_fork()
        with explained(self.name), self._engine.connect() as connection:
            if self.path:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All or nothing, and on the disk when the block ends."""
        self._after_a_fork()
        with self._turn, explained(self.name), self._engine.begin() as connection:
            if self.path:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def scrub(self) -> None:
        """Rewrite a SQLite file and empty its write-ahead log, so that no deleted byte is left in them."""
        if not self.path:
            return
        with self._bare() as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreError(
                    f"The data is erased, but a reader keeps its old bytes in {self.name}. "
                    "Forget again once that reader has finished."
                )


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that takes ``on_conflict_do_update`` and ``on_conflict_do_nothing``."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _close(engine: Engine, process: int) -> None:
    engine.dispose(close=process == os.getpid())


def _sqlite(url: URL, path: Path) -> Engine:
    if not path.parent.is_dir():
        raise InputError(f"Cannot keep a store at {path}: its folder does not exist. Create it first.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. {_CURE}")
    with suppress(FileExistsError):  # Private to the user. SQLite gives its side files the same mode.
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    # The driver would begin transactions too late, so `read` and `write` do it.
    arguments = {"timeout": BUSY_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")

    return engine


def _postgres(url: URL) -> Engine:
    arguments = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
    try:
        return create_engine(
            url, connect_args=arguments, hide_parameters=True, pool_pre_ping=True, pool_timeout=BUSY_SECONDS
        )
    except ImportError:
        raise MissingExtraError("A store in PostgreSQL", "postgres") from None
