"""Saying what went wrong with a database, without its SQL or the text that was in it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from handoff.errors import StoreError

READ_ONLY = "is read-only. Give write access to it and its folder, or use another store."
CANNOT_OPEN = "cannot be opened. Check that it exists, and that you may read and write it and its folder."
DAMAGED = "is damaged, or is not a database. It was left as it is; restore it from a backup."
BUSY = "stayed locked by another process. Try again when that has finished."
_FULL = "is full, so nothing of this write was stored. Free some space, and try again."
_UNREACHABLE = "cannot be reached. Check its address, and that the server is running."
_LOGIN = "refuses this user or password. Check both in its URL."
_LOST = "dropped the connection, so a write under way was not stored. Try again once it is back."
_IN_DOUBT = (
    "dropped the connection during a commit, so this write is stored whole or not at all. "
    "Look in its log before you repeat it."
)

# By the start of SQLite's name for the error, or of PostgreSQL's SQLSTATE. The first that fits counts.
_BY_CODE = {
    "SQLITE_READONLY_DBMOVED": "was moved or deleted while it was open. Open it again.",
    "SQLITE_READONLY": READ_ONLY,
    "SQLITE_PERM": READ_ONLY,
    "SQLITE_CANTOPEN": CANNOT_OPEN,
    "SQLITE_FULL": _FULL,
    # A quota or a limit on a file's size comes as one of these two.
    "SQLITE_IOERR_WRITE": "is full, or its disk is failing. Free some space, and try again.",
    "SQLITE_IOERR_SHMSIZE": "is on a full disk, and needs a little room to be opened. Free some space.",
    "SQLITE_IOERR": "cannot be read or written. Check its disk for free space and faults.",
    "SQLITE_CORRUPT": DAMAGED,
    "SQLITE_NOTADB": DAMAGED,
    "SQLITE_BUSY": BUSY,
    "22P05": "cannot hold this text in its encoding. Keep the store in a database with ENCODING 'UTF8'.",
    "25006": "is read-only. Connect to a server and a database that take writes.",
    "42501": "refuses this role. Grant it the right to create and change the handoff_ tables.",
    "42703": DAMAGED,
    "42P01": DAMAGED,
    "53100": _FULL,
    "55P03": BUSY,
    "57014": "cancelled a query, so a write under way was not stored. Raise its statement_timeout.",
    "XX": DAMAGED,
}
# Neither driver has a code for these.
_BY_WORDS = {
    "Could not decode to UTF-8": DAMAGED,
    "no such table": DAMAGED,
    "no such column": DAMAGED,
    "has no column named": DAMAGED,
    "unsupported file format": DAMAGED,
    "vtable constructor failed": DAMAGED,
    "no such module": "needs a SQLite with FTS5. Use a Python that was built with it, or PostgreSQL.",
    "authentication failed": _LOGIN,
    "no password supplied": _LOGIN,
    "FATAL:  database": "is not there, or takes no connections. Create the database, or check its name.",
    "Connection refused": _UNREACHABLE,
    "timeout expired": _UNREACHABLE,
}


def error(name: str, cause: str) -> StoreError:
    return StoreError(f"The store {name} {cause}")


def _find_cause(fault: BaseException) -> str:
    code = getattr(fault, "sqlite_errorname", None) or getattr(fault, "sqlstate", None) or ""
    words = str(fault).partition("\n")[0]
    known = [cause for start, cause in _BY_CODE.items() if code.startswith(start)]
    known += [cause for phrase, cause in _BY_WORDS.items() if phrase in words]
    if known:
        return known[0]
    if code or isinstance(fault, sqlite3.Error):  # The database's own words may quote a message.
        return f"failed with the error {code or type(fault).__name__}. Try again, and check it for damage."
    return f"failed: {' '.join(words.split())[:200]}. Check its URL, and that the server is running."


@contextmanager
def as_store_errors(name: str, is_commit: bool = False) -> Iterator[None]:
    try:
        yield
    except DBAPIError as fault:
        if fault.connection_invalidated:
            raise error(name, _IN_DOUBT if is_commit else _LOST) from None
        raise error(name, _find_cause(fault.orig or fault)) from None
    except PoolTimeoutError:
        raise error(name, BUSY) from None
    except UnicodeDecodeError as fault:
        if not fault.object.startswith(b"malformed database schema"):  # SQLite quotes the damaged bytes.
            raise
        raise error(name, DAMAGED) from None
