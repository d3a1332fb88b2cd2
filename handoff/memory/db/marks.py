"""Small values under a key, outside the log: what one job leaves for the next."""

from collections.abc import Collection

from sqlalchemy import Connection, select, text

from handoff.memory.db.schema import marks

# Written out, as building it for each of a fleet's files would take longer than running it.
_SAVE = text(
    "INSERT INTO handoff_marks (key, value) VALUES (:key, :value) "
    "ON CONFLICT (key) DO UPDATE SET value = excluded.value"
)


def load(connection: Connection, keys: Collection[str]) -> dict[str, str]:
    return {row.key: row.value for row in connection.execute(select(marks).where(marks.c.key.in_(keys)))}


def get(connection: Connection, key: str) -> str:
    """Empty if there is none."""
    return load(connection, [key]).get(key, "")


def save(connection: Connection, key: str, value: str) -> None:
    connection.execute(_SAVE, {"key": key, "value": value})
