"""The sessions and messages of an agent that keeps them in SQLite, as plain rows."""

import sqlite3
from contextlib import closing
from pathlib import Path

from handoff.errors import InputError
from handoff.formats.data import Record, plain

MAGIC = b"SQLite format 3\0"

_TABLES = ("sessions", "messages")


def read_tables(name: str, path: Path | None) -> dict[str, list[Record]]:
    """The file is opened read-only and in place, since its newest rows may be in a log beside it."""
    if path is None:
        raise InputError(f"{name} is a SQLite database. Give its path.")
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            rows = {table: connection.execute(f"SELECT * FROM {table} ORDER BY rowid") for table in _TABLES}
            return {table: [plain(dict(row)) for row in found] for table, found in rows.items()}
    except sqlite3.Error as error:
        raise InputError(
            f"{name} is a SQLite database, but not Goose's sessions.db ({error}). "
            "Export the session with the agent that wrote it, and give that file."
        ) from error
