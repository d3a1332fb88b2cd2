"""What one run leaves for the next. Losing a mark only costs work."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from handoff.memory.db.database import upsert
from handoff.memory.db.schema import marks


def load(connection: Connection, keys: Collection[str]) -> dict[str, str]:
    return {row.key: row.value for row in connection.execute(select(marks).where(marks.c.key.in_(keys)))}


def save(connection: Connection, key: str, value: str) -> None:
    new = upsert(connection, marks)
    statement = new.on_conflict_do_update(index_elements=["key"], set_={"value": new.excluded.value})
    connection.execute(statement, {"key": key, "value": value})
