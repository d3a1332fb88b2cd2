"""What a run keeps in the store, so that it need not pass through Temporal."""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from handoff.jobs.report import Outcome
from handoff.jobs.run_records import OUTCOMES, ROOT
from handoff.memory.db.database import Database
from handoff.memory.db.marks import save
from handoff.memory.db.schema import marks

_KEPT = timedelta(days=30)  # What a run left behind that was terminated, or that nobody followed to its end.
_BATCH = 500


def dated_name() -> str:
    return f"{datetime.now(UTC):%Y%m%d}-{uuid.uuid4().hex}"


@dataclass(frozen=True)
class RunRecords:
    """JSON values under a run's name, which starts with its date, or under a schedule's."""

    database: Database
    name: str

    def get(self, key: str) -> Any:
        with self.database.read() as connection:
            value = connection.scalar(select(marks.c.value).where(marks.c.key == self._key(key)))
        return None if value is None else json.loads(value)

    def put(self, values: Mapping[str, object]) -> None:
        with self.database.write() as connection:
            for key, value in values.items():
                save(connection, self._key(key), json.dumps(value))

    @contextmanager
    def editing(self, key: str) -> Iterator[tuple[dict[str, Any], float]]:
        """A dict to change while other machines wait, and the time on the one clock that they share."""
        with self.database.write() as connection:
            statement = insert(marks).values(key=self._key(key), value="{}")
            locked = statement.on_conflict_do_update(index_elements=["key"], set_={"value": marks.c.value})
            text, now = connection.execute(locked.returning(marks.c.value, func.clock_timestamp())).one()
            value = json.loads(text)
            yield value, now.timestamp()
            save(connection, self._key(key), json.dumps(value))

    def count(self, prefix: str) -> int:
        with self.database.read() as connection:
            return connection.scalar(select(func.count()).where(self._under(prefix))) or 0

    def outcomes(self) -> Iterator[Outcome]:
        """One for each step and attempt, so an agent may have several."""
        query = select(marks.c.value).where(self._under(OUTCOMES))
        with self.database.read() as connection:
            for value in map(json.loads, connection.scalars(query.execution_options(yield_per=_BATCH))):
                yield Outcome(**value | {"warnings": tuple(value["warnings"])})

    def erase(self) -> None:
        """These records, and those of runs long past."""
        day = func.substring(marks.c.key, f"^{ROOT}([0-9]{{8}})-")
        with self.database.write() as connection:
            is_old = day < f"{datetime.now(UTC) - _KEPT:%Y%m%d}"
            connection.execute(delete(marks).where(self._under("") | is_old))

    def _key(self, key: str) -> str:
        return f"{ROOT}{self.name}/{key}"

    def _under(self, prefix: str) -> ColumnElement[bool]:
        return marks.c.key.startswith(self._key(prefix), autoescape=True)
