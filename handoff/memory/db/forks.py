"""Keeping SQLite connections out of forked processes.

A child inherits SQLite's belief that it holds the file locks, but not the locks. With one connection
carried over, even the child's new connections take none, and the parent deletes the log that they write to.
So a fork waits for the transactions under way, and closes every connection first.
"""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Engine

from handoff.errors import StoreError

_PATIENCE_SECONDS = 10

engines: weakref.WeakSet[Engine] = weakref.WeakSet()
"""Those whose idle connections are closed before a fork. Add to it only inside ``hold_off``."""


class _ForkGate:
    def __init__(self, unsafe_files: frozenset[Path] = frozenset()) -> None:
        self.changed = threading.Condition()
        self.users: list[tuple[int, Path]] = []  # Each thread that is using a file.
        self.waiting_forks = 0
        self.unsafe_files = unsafe_files  # The files that were still in use when this process was forked.


_gate = _ForkGate()


@contextmanager
def hold_off(path: Path) -> Iterator[None]:
    """No other thread forks during this block."""
    gate, me = _gate, threading.get_ident()
    if path in gate.unsafe_files:
        raise StoreError(
            f"This process was forked in the middle of a call to the store {path}, so it cannot use "
            "that store safely. Fork at another moment, or use multiprocessing's spawn method."
        )
    with gate.changed:
        gate.changed.wait_for(lambda: not gate.waiting_forks or any(thread == me for thread, _ in gate.users))
        gate.users.append((me, path))
    try:
        yield
    finally:
        with gate.changed:
            gate.users.remove((me, path))
            gate.changed.notify_all()


def _prepare_to_fork() -> None:
    gate, me = _gate, threading.get_ident()
    gate.changed.acquire()
    gate.waiting_forks += 1
    gate.changed.wait_for(lambda: all(thread == me for thread, _ in gate.users), _PATIENCE_SECONDS)
    for engine in list(engines):
        engine.pool.dispose()  # The pool itself stays, so that a connection in use comes back to it.


def _resume_parent() -> None:
    _gate.waiting_forks -= 1
    _gate.changed.notify_all()
    _gate.changed.release()


def _reset_child() -> None:
    global _gate
    _gate = _ForkGate(_gate.unsafe_files | {path for _, path in _gate.users})


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare_to_fork, after_in_parent=_resume_parent, after_in_child=_reset_child)
