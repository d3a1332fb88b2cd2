"""The agents in a store: what each is about, and how far behind it is."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from handoff.memory.db.schema import streams
from handoff.memory.log.audience import Circle, StoreScope
from handoff.memory.log.events import decode, moment
from handoff.memory.log.rows import StreamRows
from handoff.memory.log.stream import Stream
from handoff.wrapper import inline

_TITLE_CHARACTERS, _TITLE_WORDS = 70, 3
_FIRST_REQUESTS = """
    SELECT data FROM handoff_messages AS own JOIN handoff_events ON handoff_events.id = own.event
    WHERE own.stream = :stream AND circle = :circle AND place < 500 AND data LIKE '%"role":"user"%'
    ORDER BY place LIMIT 6"""


@dataclass(frozen=True)
class Status:
    """One agent. ``waiting_since`` is when its oldest unconsolidated write was made, or None."""

    name: str
    messages: int
    unsummarized: int
    waiting_since: datetime | None
    consolidated: datetime | None
    written: datetime
    title: str = ""  # The first request of those who spoke to it last.
    active: datetime | None = None  # When its last message was said, or else stored.


def list_agents(scope: StoreScope) -> Iterator[Status]:
    """Those that may be seen. Only what may be seen is counted."""
    circles = defaultdict(list)
    for circle in scope.load_circles():
        circles[circle.stream].append(circle)
    query = select(streams).where(streams.c.kind == "agents", streams.c.written.is_not(None))
    for row in scope.connection.execute(query).all():
        own = circles[row.id]
        if own or (not scope.audience and Stream(scope.access, "agents", row.name).allows("read")):
            total, summarized = sum(one.messages for one in own), sum(one.summarized for one in own)
            waiting, done = (moment(time) if time else None for time in (row.waiting_since, row.consolidated))
            about = (find_title(scope.connection, own[0]), moment(own[0].latest)) if own else ("", None)
            yield Status(row.name, total, total - summarized, waiting, done, moment(row.written), *about)


def find_title(connection: Connection, circle: Circle) -> str:
    """The start of the first request that is more than a greeting."""
    title = ""
    with StreamRows(connection, circle.stream, circle.key).run(_FIRST_REQUESTS) as rows:
        for message in (decode(row.data)["message"] for row in rows):
            text = inline(message.get("text", "")[:400]) if message["role"] == "user" else ""
            if len(text.split()) >= _TITLE_WORDS:
                title = text
                break
            title = title or text
    if len(title) <= _TITLE_CHARACTERS:
        return title
    return re.sub(r"\s+\S{0,20}$|.$", "", title[:_TITLE_CHARACTERS], count=1) + "…"
