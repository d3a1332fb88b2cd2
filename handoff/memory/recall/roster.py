"""The agents in a store: what each is about, and how far behind it is."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, select

from handoff.memory import names
from handoff.memory.db.schema import circles, events, messages, streams
from handoff.memory.log.events import decode, moment
from handoff.memory.log.stream import Access, Stream
from handoff.memory.recall.search.all_agents import StoreView
from handoff.wrapper import inline

_PAGE = 500
_OPENING = 12  # The messages of a circle among which its first request is looked for.
_TITLE_CHARACTERS, _TITLE_WORDS = 70, 3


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


def roster(access: Access, audience: names.People = ()) -> Iterator[Status]:
    """Those that may be seen, in the order in which they were made. Only what may be seen is counted."""
    query = select(streams).where(streams.c.kind == "agents", streams.c.written.is_not(None))
    after = 0
    while True:
        with access.database.read() as connection:
            rows = connection.execute(
                query.where(streams.c.id > after).order_by(streams.c.id).limit(_PAGE)
            ).all()
            readable = {row.id: row for row in rows if Stream(access, "agents", row.name).allows("read")}
            page = list(_statuses(StoreView(access, connection, audience), readable))
        if not rows:
            return
        yield from page
        after = rows[-1].id


def _statuses(view: StoreView, agents: dict[int, Any]) -> Iterator[Status]:
    query = select(circles).where(circles.c.stream.in_(agents), *view.heard_by_all(circles))
    visible = defaultdict(list)
    for circle in view.connection.execute(query.order_by(circles.c.latest.desc())):
        if view.may_read(agents[circle.stream].name, circle.participants):
            visible[circle.stream].append(circle)
    for id, row in agents.items():
        if not (own := visible[id]) and view.audience:
            continue
        total, summarized = sum(one.messages for one in own), sum(one.summarized for one in own)
        waiting, done = (time and moment(time) for time in (row.waiting_since, row.consolidated))
        about = (find_title(view.connection, id, own[0].circle), moment(own[0].latest)) if own else ("", None)
        yield Status(row.name, total, total - summarized, waiting, done, moment(row.written), *about)


_FIRST_MESSAGES = (
    select(events.c.data)
    .join(messages, messages.c.event == events.c.id)
    .where(messages.c.stream == bindparam("stream"), messages.c.circle == bindparam("circle"))
    .order_by(messages.c.place)
    .limit(_OPENING)
)


def find_title(connection: Connection, stream: int, circle: str) -> str:
    """The start of the first request that is more than a greeting."""
    first = ""
    with connection.execute(_FIRST_MESSAGES, {"stream": stream, "circle": circle}) as rows:
        for message in (decode(row.data)["message"] for row in rows):
            if message["role"] == "user" and (text := inline(message.get("text", "")[:400])):
                title = (
                    text if len(text) <= _TITLE_CHARACTERS else text[: _TITLE_CHARACTERS - 1].rstrip() + "…"
                )
                if len(text.split()) >= _TITLE_WORDS:
                    return title
                first = first or title
    return first
