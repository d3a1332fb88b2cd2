"""The agents in a store, and how far behind each one is."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from handoff.memory.db.schema import circles, streams
from handoff.memory.log.audience import View
from handoff.memory.log.events import moment
from handoff.memory.log.stream import Access, Stream, Transaction

_PAGE = 500


@dataclass(frozen=True)
class Status:
    """One agent. ``waiting_since`` is when its oldest unconsolidated write was made, or None."""

    name: str
    messages: int
    unsummarized: int
    waiting_since: datetime | None
    consolidated: datetime | None
    written: datetime


def roster(access: Access) -> Iterator[Status]:
    """Those that the policy lets be read, in the order in which they were made."""
    messages, summarized = (
        select(func.coalesce(func.sum(column), 0)).where(circles.c.stream == streams.c.id).scalar_subquery()
        for column in (circles.c.messages, circles.c.summarized)
    )
    query = select(streams, messages.label("messages"), summarized.label("summarized"))
    query = query.where(streams.c.kind == "agents", streams.c.written.is_not(None)).order_by(streams.c.id)
    after = 0
    while True:
        with access.database.read() as connection:
            rows = connection.execute(query.where(streams.c.id > after).limit(_PAGE)).all()
            readable = [row for row in rows if Stream(access, "agents", row.name).allows("read")]
            page = [_status(access, connection, row) for row in readable]
        if not rows:
            return
        yield from page
        after = rows[-1].id


def _status(access: Access, connection: Connection, row: Any) -> Status:
    messages, summarized = row.messages, row.summarized
    if access.policy is not None:  # It may close some of the agent's circles.
        visible = View(Transaction(Stream(access, "agents", row.name), connection, row)).circles
        messages, summarized = sum(one.messages for one in visible), sum(one.summarized for one in visible)
    waiting, done = (time and moment(time) for time in (row.waiting_since, row.consolidated))
    return Status(row.name, messages, messages - summarized, waiting, done, moment(row.written))
