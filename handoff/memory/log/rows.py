"""Plain SQL, in the form that SQLite and PostgreSQL share.

Building a statement with SQLAlchemy takes several times as long as running it, and an upsert is compiled
anew each time. So the fixed statements that every write and resume runs are written out.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import Connection, CursorResult, TextClause, bindparam, text

IN_CIRCLE = "stream = :stream AND circle = :circle"


@cache
def statement(sql: str) -> TextClause:
    """A parameter written as ``IN :name`` takes a list."""
    return text(sql).bindparams(*(bindparam(name, expanding=True) for name in re.findall(r"IN :(\w+)", sql)))


@dataclass(frozen=True)
class StreamRows:
    """Runs statements with ``:stream`` and ``:circle`` filled in."""

    connection: Connection
    stream: int
    circle: str = ""

    def run(self, sql: str, **values: object) -> CursorResult[Any]:
        return self.connection.execute(statement(sql), self._with_keys(values))

    def run_for_each(self, sql: str, rows: Iterable[Mapping[str, object]]) -> None:
        if values := list(map(self._with_keys, rows)):
            self.connection.execute(statement(sql), values)

    def _with_keys(self, values: Mapping[str, object]) -> dict[str, object]:
        return {"stream": self.stream, "circle": self.circle, **values}
