"""Saying what went wrong with a database, without its SQL or the text that was in it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from handoff.errors import StoreError

_READ_ONLY = "is read-only. Give write access to it and its folder, or use another store."
_FULL = "is full, so nothing of this write was stored. Free some space, and try again."
_DAMAGED = "is damaged, or is not a database. It was left as it is; restore it from a backup."
_BUSY = "stayed locked by another process. Try again when that has finished."

# By the start of SQLite's name for the error, or of PostgreSQL's SQLSTATE.
_CAUSES = {
    "SQLITE_READONLY": _READ_ONLY,
    "SQLITE_PERM": _READ_ONLY,
    "SQLITE_CANTOPEN": "cannot be opened. Check that you may read and write it and its folder.",
    "SQLITE_FULL": _FULL,
    "SQLITE_IOERR": "cannot be read or written. Check its disk for free space and faults.",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "SQLITE_BUSY": _BUSY,
    "25006": "is read-only. Connect to a server and a database that take writes.",
    "42501": "refuses this role. Grant it the right to create and change the handoff_ tables.",
    "42P01": _DAMAGED,
    "53100": _FULL,
    "XX": _DAMAGED,
}


def _explain(name: str, error: BaseException) -> StoreError:
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
    for start, cause in _CAUSES.items():
        if code.startswith(start):
            return StoreError(f"The store {name} {cause}")
    detail = " ".join(str(error).partition("\n")[0].split())[:200]
    return StoreError(f"The store {name} failed: {detail}. Check its address, and that it is running.")


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise _explain(name, error.orig or error) from None
    except sqlite3.Error as error:
        raise _explain(name, error) from None
    except PoolTimeoutError:
        raise StoreError(f"The store {name} {_BUSY}") from None
    except OSError as error:
        if error.filename is None or not str(error.filename).startswith(name):
            raise
        raise StoreError(f"Cannot write beside the store {name}: {error.strerror}.") from None
