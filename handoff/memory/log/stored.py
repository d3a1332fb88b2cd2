"""Stored messages and summaries, as values."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select

from handoff.document import Node
from handoff.memory.db.schema import events, messages, nodes
from handoff.memory.log.events import as_message, decode, intact
from handoff.memory.log.stream import Transaction
from handoff.memory.names import People
from handoff.messages import Message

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


def load_messages(
    transaction: Transaction,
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
    transaction: Transaction,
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
