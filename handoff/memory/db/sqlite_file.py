"""A store in one SQLite file, with a write-ahead log beside it while it is open."""

import os
import sqlite3
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, Pool, QueuePool, create_engine

from handoff.errors import HandoffWarning, InputError, StoreError
from handoff.memory import faults, migrations
from handoff.memory.db import forks
from handoff.memory.db.address import ADDRESS_HINT
from handoff.memory.db.locks import FileLocks

BUSY_SECONDS = 60
_SMALLEST_PAGE = 512
_PRAGMAS = (
    "synchronous = FULL",
    "fullfsync = ON",  # Without it, macOS leaves a commit in the drive's cache.
    "secure_delete = ON",
    f"journal_size_limit = {2**24}",  # Or the log would keep the size of the largest ingest.
)
_creating = threading.Lock()


class SqliteFile:
    def __init__(self, path: Path, is_read_only: bool) -> None:
        self.path, self.name = path, str(path)
        self.locks = FileLocks(path)
        self._is_read_only = is_read_only
        self._log = Path(f"{path}-wal")
        self._turn = threading.RLock()  # Waiting on a lock is quicker and fairer than SQLite's own polling.
        self._engine = _make_engine(path, "mode=rw", QueuePool, max_overflow=-1)
        # For readers without write access. Where there is no log, mode=ro would leave side files
        # that block later writers, or fail in a read-only folder.
        self._log_reader = _make_engine(path, "mode=ro", NullPool)
        self._file_reader = _make_engine(path, "immutable=1", NullPool)

    def prepare(self) -> None:
        """It reads first, so that another program's file, or a newer release's, stays as it was."""
        with self._in_use():
            forks.engines.add(self._engine)
            self._find_or_create()
        if self._can_write() and _size_of(self._log):
            # On closing, a connection that may write would move this log into the file.
            with self._in_use(), _open_snapshot(self._log_reader) as connection:
                migrations.is_current(connection, self.name)
        with self.read() as connection:
            if migrations.is_current(connection, self.name):
                return
        if _size_of(self.path) and not self._can_write():
            cure = "Open it, or a copy, once with write access, to bring it up to date."
            raise faults.error(self.name, f"is read-only, and from an earlier handoff. {cure}")
        self._use_a_write_ahead_log()
        with self.write() as connection:
            migrations.upgrade(connection, self.name)

    def _find_or_create(self) -> None:
        path = self.path
        try:
            if not path.parent.is_dir():
                raise InputError(
                    f"Cannot keep a store at {path}: its folder does not exist. Create it first."
                )
            if self._is_read_only and not path.exists():
                raise InputError(f"There is no store {path}, and mode=ro makes none. Check the path.")
            # Closing any descriptor of a file drops all the process's locks on it, another thread's too.
            with _creating, suppress(FileExistsError):
                # Private to the user. SQLite gives its side files the same mode.
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        except OSError as error:
            raise StoreError(
                f"Cannot keep a store at {path}: {error.strerror}. Choose a place that you can write to."
            ) from None
        if not path.is_file():
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'not a file'}. {ADDRESS_HINT}")
        # SQLite would overwrite a file shorter than a page, and delete a log beside an empty file.
        has_log, size = _size_of(self._log) > 0, _size_of(path)
        if size < _SMALLEST_PAGE and (size or has_log):
            raise faults.error(self.name, faults.DAMAGED)

    def _can_write(self) -> bool:
        """Asked each time, so that a store works as soon as its permissions are mended."""
        use_effective_ids = os.access in os.supports_effective_ids
        return not self._is_read_only and all(
            os.access(path, os.W_OK, effective_ids=use_effective_ids)
            for path in (self.path, self.path.parent)
        )

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with forks.hold_off(self.path), faults.as_store_errors(self.name):
            yield

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._in_use():
            if self._can_write():
                reading = _open_snapshot(self._engine)
            else:
                # The stamp comes first, so that a checkpoint between these two lines is noticed.
                stamp = _stamp_of(self.path)
                has_log = os.path.lexists(self._log)
                reading = _open_snapshot(self._log_reader) if has_log else self._without_locks(stamp)
            with reading as connection:
                yield connection

    @contextmanager
    def _without_locks(self, stamp: object) -> Iterator[Connection]:
        """A writer may start meanwhile. It does no harm until it moves its log into the file."""
        try:
            with _open_snapshot(self._file_reader) as connection:
                yield connection
        finally:
            if _stamp_of(self.path) != stamp:
                raise faults.error(self.name, "changed while it was read without write access. Try again.")

    @contextmanager
    def _open_writer(self) -> Iterator[Connection]:
        if self._is_read_only:
            raise faults.error(self.name, "is read-only. Take mode=ro out of its URL to write to it.")
        with self._in_use(), self._turn:
            if not self._can_write():
                is_there = os.path.lexists(self.path)
                raise faults.error(self.name, faults.READ_ONLY if is_there else faults.CANNOT_OPEN)
            with self._engine.begin() as connection:
                yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._open_writer() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _use_a_write_ahead_log(self) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                with self._open_writer() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
                return
            except StoreError as error:
                # This switch ignores the timeout when two processes make the file at once.
                if not str(error).endswith(faults.BUSY) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def scrub(self) -> None:
        try:
            with self._open_writer() as connection:
                connection.exec_driver_sql("VACUUM")
                _, written, moved = connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()
                if moved < written:
                    waiting = (
                        f"Waiting up to {BUSY_SECONDS} s for a process that is still reading {self.name}."
                    )
                    warnings.warn(waiting, HandoffWarning, stacklevel=2)
                if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                    return
            cause = f"Another process is still reading {self.name}."
        except StoreError as error:
            cause = str(error)
        raise StoreError(
            f"The data is erased, but its old bytes remain on the disk until you forget it again. {cause}"
        )

    def close(self) -> None:
        self._engine.pool.dispose()


def _make_engine(path: Path, options: str, pool: type[Pool], **more: int) -> Engine:
    def connect() -> sqlite3.Connection:
        # The driver would begin transactions too late, so `read` and `write` do it.
        uri = f"{path.as_uri()}?{options}"
        connection = sqlite3.connect(
            uri, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        try:
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
        except BaseException:
            connection.close()
            raise
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=pool, hide_parameters=True, **more)


@contextmanager
def _open_snapshot(engine: Engine) -> Iterator[Connection]:
    with engine.connect() as connection:
        connection.exec_driver_sql("BEGIN")
        yield connection


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _stamp_of(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None  # Opening it will say why.
    return found.st_mtime_ns, found.st_size
