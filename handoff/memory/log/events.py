"""An event of the log, and how one is read from its table."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Connection, select

from handoff.errors import StoreError
from handoff.memory.db.schema import events
from handoff.messages import Message

_PAGE = 1000


@dataclass(frozen=True)
class Event:
    """One write. Its ``id`` is the cursor for reading on from it."""

    id: int
    time: datetime
    author: str
    topic: str
    kind: str
    data: dict[str, Any]


def encode(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Turn a parse error into a StoreError, as the original may quote private text."""
    try:
        yield
    except (KeyError, TypeError, ValueError):
        raise StoreError("The store is damaged: a record cannot be read. Restore it from a backup.") from None


def decode(text: str) -> Any:
    with reporting_damage():
        return json.loads(text)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def load_pages(
    connection: Connection, stream: int, *conditions: ColumnElement[bool], after: int = 0
) -> Iterator[list[Event]]:
    """A stream's events in order, a bounded number at a time."""
    query = select(events).where(events.c.stream == stream, *conditions).order_by(events.c.id).limit(_PAGE)
    while rows := connection.execute(query.where(events.c.id > after)).all():
        yield [Event(r.id, moment(r.time), r.author, r.topic, r.kind, decode(r.data)) for r in rows]
        after = rows[-1].id


def zone_of(row: Any) -> tzinfo:
    """The time zone in a stream's row."""
    return ZoneInfo(row.timezone) if row and row.timezone else UTC


def local_time(time: datetime | None, zone: tzinfo) -> datetime | None:
    """A time without a zone is taken as local already."""
    if time is not None and time.tzinfo is not None:
        with suppress(OverflowError):
            return time.astimezone(zone)
    return time


def find_giver(data: dict[str, Any], message: Message) -> str | None:
    """The participant whose message this is, or None if it is the owner's."""
    return data.get("person") or message.who if data["participants"] or data.get("member") else None


def as_message(data: dict[str, Any], zone: tzinfo | None = None) -> Message:
    """The message of an event."""
    message, person = Message.model_validate(data["message"]), data.get("person")
    speaker = message.speaker
    if person is not None:  # Two people may share a display name, so the id always shows.
        is_id = speaker in (None, "user") or message.who.casefold() == person.casefold()
        speaker = person if is_id else f"{message.who.removesuffix(f' ({person})')} ({person})"
    # A message that was appended without a time has that of the call as its "stamp".
    time = datetime.fromisoformat(data["stamp"]) if "stamp" in data else message.time
    return message.model_copy(update={"speaker": speaker, "time": local_time(time, zone) if zone else time})
