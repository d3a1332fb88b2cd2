"""Stored messages and summaries, as values."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, select

from handoff.document import Node
from handoff.memory.events import decode, intact
from handoff.memory.names import People
from handoff.memory.schema import events, messages, nodes
from handoff.messages import Message

if TYPE_CHECKING:
    from handoff.memory.log import Transaction

BY_TIME = (messages.c.at, messages.c.number)
NEWEST_FIRST = (messages.c.at.desc(), messages.c.number.desc())


@dataclass(frozen=True)
class Stored:
    """A message in the store. Its time is in the agent's zone, and its speaker shows a person's id."""

    id: int
    event: int  # The one with its latest form.
    number: int
    circle: str
    conversation: str
    participants: People
    person: str | None
    at: float
    place: int
    position: int | None
    message: Message


@dataclass(frozen=True)
class StoredNode:
    node: Node
    circle: str
    at: float  # Of its last message.


def local(time: datetime | None, zone: tzinfo) -> datetime | None:
    """A time without a zone is taken as local already."""
    if time is not None and time.tzinfo is not None:
        with suppress(OverflowError):
            return time.astimezone(zone)
    return time


def as_message(data: dict[str, Any], zone: tzinfo | None = None) -> Message:
    """The message of an event."""
    message, person = Message.model_validate(data["message"]), data.get("person")
    speaker = message.speaker
    if person is not None:  # Two people may share a display name, so the id always shows.
        is_id = speaker in (None, "user") or message.who.casefold() == person.casefold()
        speaker = person if is_id else f"{message.who.removesuffix(f' ({person})')} ({person})"
    time = datetime.fromisoformat(data["stamp"]) if "stamp" in data else message.time
    return message.model_copy(update={"speaker": speaker, "time": local(time, zone) if zone else time})


def load_messages(
    transaction: "Transaction",
    *conditions: ColumnElement[bool],
    order: Iterable[Any] = BY_TIME,
    limit: int | None = None,
) -> list[Stored]:
    query = (
        select(messages, events.c.data)
        .join(events, events.c.id == messages.c.event)
        .where(transaction.own(messages), *conditions)
        .order_by(*order)
        .limit(limit)
    )
    found = []
    for row in transaction.connection.execute(query):
        with intact():
            data = decode(row.data)
            whose = (row.circle, row.conversation, tuple(data["participants"]), row.person)
            message = as_message(data, transaction.zone)
        found.append(Stored(row.id, row.event, row.number, *whose, row.at, row.place, row.position, message))
    return found


def load_nodes(
    transaction: "Transaction",
    *conditions: ColumnElement[bool],
    order: Iterable[Any] = (nodes.c.start,),
    limit: int | None = None,
) -> list[StoredNode]:
    query = (
        select(nodes.c.circle, nodes.c.at, events.c.data)
        .join(events, events.c.id == nodes.c.event)
        .where(transaction.own(nodes), *conditions)
        .order_by(*order)
        .limit(limit)
    )
    rows = transaction.connection.execute(query)
    with intact():
        return [StoredNode(Node.model_validate(decode(r.data)["node"]), r.circle, r.at) for r in rows]
