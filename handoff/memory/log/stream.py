"""The way in to a stream: every read and write of the store starts here, under the access policy."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from itertools import chain
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Table, bindparam, insert, select

from handoff.errors import AccessError
from handoff.memory import names
from handoff.memory.db.database import Database
from handoff.memory.db.schema import events, streams
from handoff.memory.log import views
from handoff.memory.log.events import Event, encode, load_pages, moment, zone_of
from handoff.memory.log.rows import StreamRows, statement

Action = Literal["read", "write", "forget"]
Policy = Callable[[str, str, str], bool]
"""Given a principal, an action and a topic, whether that is allowed."""

Kind = Literal["agents", "teams", "store"]

_ROW = select(streams).where(streams.c.kind == bindparam("kind"), streams.c.name == bindparam("name"))
_LOCKED_ROW = _ROW.with_for_update()
_ADD_ROW = statement(
    "INSERT INTO handoff_streams (kind, name, epoch, last_number) VALUES (:kind, :name, 0, 0) "
    "ON CONFLICT DO NOTHING"
)
_ADD_EVENTS = insert(events).returning(events.c.id, sort_by_parameter_order=True)


@dataclass(frozen=True)
class Access:
    """A database, as one principal may use it."""

    database: Database
    principal: str = "owner"
    policy: Policy | None = None

    def allows(self, action: Action, topic: str) -> bool:
        return self.policy is None or bool(self.policy(self.principal, action, topic))

    def require(self, action: Action, topic: str) -> None:
        if not self.allows(action, topic):
            raise AccessError(f"The store's policy does not let {self.principal} {action} {topic}.")


@dataclass(frozen=True)
class Stream:
    """The events of an agent, a team or the store. Writers take turns, so ids rise in order of commit."""

    access: Access
    kind: Kind
    name: str

    def topic(self, subtopic: str = "") -> str:
        return f"{self.kind}/{names.escape_segment(self.name)}" + (f"/{subtopic}" if subtopic else "")

    def lineage(self, participants: names.People = ()) -> str:
        """The id of an agent's seeds, or of one circle's, which starts with the agent's."""
        own = names.digest("agent", self.name, self.access.database.id)[:12]
        return own + (names.digest(*participants)[:6] if participants else "")

    @property
    def lineage_prefixes(self) -> tuple[str, ...]:
        """What the lineage of its own seeds starts with. In handoff 0.1 that came from its name alone."""
        return self.lineage(), names.digest("agent", self.name)[:12]

    def allows(self, action: Action, subtopic: str = "") -> bool:
        return self.access.allows(action, self.topic(subtopic))

    def require(self, action: Action, subtopic: str = "") -> None:
        self.access.require(action, self.topic(subtopic))

    @contextmanager
    def read(self, subtopic: str = "") -> Iterator["Transaction"]:
        """A snapshot, for a reader of this topic. A stream that was never written reads as empty."""
        self.require("read", subtopic)
        with self.access.database.read() as connection:
            yield self.within(connection)

    def within(self, connection: Connection) -> "Transaction":
        return Transaction(self, connection, connection.execute(_ROW, self._key).first())

    @contextmanager
    def write(self) -> Iterator["Transaction"]:
        """Hold the stream until the block ends. The policy is asked about each event."""
        with self.access.database.write() as connection:
            yield self.locked_within(connection)

    def locked_within(self, connection: Connection) -> "Transaction":
        if (row := connection.execute(_LOCKED_ROW, self._key).first()) is None:
            connection.execute(_ADD_ROW, self._key)
            row = connection.execute(_LOCKED_ROW, self._key).one()
        return Transaction(self, connection, row)

    @property
    def _key(self) -> dict[str, str]:
        return {"kind": self.kind, "name": self.name}


class Transaction:
    """One stream, within one transaction."""

    def __init__(self, stream: Stream, connection: Connection, row: Any) -> None:
        self.stream, self.connection = stream, connection
        self.id: int = row.id if row else -1
        self.epoch: int = row.epoch if row else 0
        self.last_number: int = row.last_number if row else 0
        self.team: str | None = row.team if row else None
        self.zone: tzinfo = zone_of(row)
        self.exists = row is not None and row.written is not None
        self.is_waiting = row is not None and row.waiting_since is not None

    def rows(self, circle: str = "") -> StreamRows:
        return StreamRows(self.connection, self.id, circle)

    def own(self, table: Table) -> ColumnElement[bool]:
        """The condition for this stream's rows."""
        return table.c.stream == self.id

    def events(self, *kinds: str, after: int = 0) -> Iterator[Event]:
        """Those of these kinds, or all, oldest first. The policy is not asked."""
        wanted = [events.c.kind.in_(kinds)] if kinds else []
        return chain.from_iterable(load_pages(self.connection, self.id, *wanted, after=after))

    def take_numbers(self, count: int) -> range:
        """Numbers for new messages or whiteboard items."""
        first, self.last_number = self.last_number + 1, self.last_number + count
        self.rows().run(
            "UPDATE handoff_streams SET last_number = :last WHERE id = :stream", last=self.last_number
        )
        return range(first, first + count)

    def void_work_under_way(self) -> None:
        """Messages were erased, so what a model is writing about them must not be stored."""
        self.epoch += 1
        self.rows().run("UPDATE handoff_streams SET epoch = :epoch WHERE id = :stream", epoch=self.epoch)

    def record(
        self, subtopic: str, kind: str, *data: dict[str, Any], is_allowed: bool = False
    ) -> list[Event]:
        """Append one event for each of ``data``, and bring the views up to date.

        ``is_allowed`` is for what follows from an action that the policy has already allowed.
        """
        if not data:
            return []
        if not is_allowed:
            self.stream.require("write", subtopic)
        now, topic, author = time.time(), self.stream.topic(subtopic), self.stream.access.principal
        shared = {"stream": self.id, "topic": topic, "kind": kind, "author": author, "time": now}
        ids = self.connection.scalars(_ADD_EVENTS, [shared | {"data": encode(one)} for one in data]).all()
        written = [
            Event(id, moment(now), author, topic, kind, one) for id, one in zip(ids, data, strict=True)
        ]
        views.apply(self.connection, self.id, written)
        return written
