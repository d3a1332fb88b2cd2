"""Stored messages and summaries, as values."""

from collections.abc import Collection, Iterable, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, select

from handoff.document import Node
from handoff.memory.db.schema import events, messages, nodes, streams
from handoff.memory.log.events import as_message, decode, find_giver, reporting_damage, zone_of
from handoff.memory.log.rows import statement
from handoff.memory.log.stream import Transaction
from handoff.memory.names import People
from handoff.messages import Message

BY_TIME = (messages.c.at, messages.c.number)
NEWEST_FIRST = (messages.c.at.desc(), messages.c.number.desc())


class Stored(NamedTuple):
    """A message in the store. Its time is in the agent's zone, and its speaker shows a person's id."""

    id: int
    event: int  # The one with its latest form.
    number: int
    circle: str
    conversation: str
    person: str | None
    at: float
    position: int | None
    agent: str
    zone: tzinfo
    participants: People
    giver: str | None  # The participant to whom its orders belong, or None for the owner.
    message: Message


class StoredNode(NamedTuple):
    node: Node
    circle: str
    at: float  # Of its last message.


_MESSAGES = (
    select(
        *(messages.c[name] for name in Stored._fields[:8]), streams.c.name, streams.c.timezone, events.c.data
    )
    .join_from(messages, events, events.c.id == messages.c.event)
    .join(streams, streams.c.id == messages.c.stream)
)
_BY_ID = _MESSAGES.where(messages.c.id.in_(bindparam("ids", expanding=True))).order_by(messages.c.id)
_NODES = select(nodes.c.circle, nodes.c.at, events.c.data).join(events, events.c.id == nodes.c.event)
_NEIGHBOUR = """(
    SELECT id FROM handoff_messages
    WHERE conversation = own.conversation AND stream = own.stream AND circle = own.circle
    AND number {} own.number ORDER BY number {} LIMIT 1 OFFSET {})"""


def _read_message(row: Any) -> Stored:
    with reporting_damage():
        data, zone = decode(row.data), zone_of(row)
        message = as_message(data, zone)
        return Stored._make((*row[:9], zone, tuple(data["participants"]), find_giver(data, message), message))


def load_messages(
    transaction: Transaction,
    *conditions: ColumnElement[bool],
    order: Iterable[Any] = BY_TIME,
    limit: int | None = None,
) -> list[Stored]:
    query = _MESSAGES.where(transaction.own(messages), *conditions).order_by(*order).limit(limit)
    return list(map(_read_message, transaction.connection.execute(query).all()))


def keep_unchanged(transaction: Transaction, read_earlier: Sequence[Stored]) -> list[Stored]:
    """Those that were neither revised nor erased since."""
    query = "SELECT event FROM handoff_messages WHERE id IN :ids"
    current = set(transaction.rows().run(query, ids=[one.id for one in read_earlier]).scalars())
    return [one for one in read_earlier if one.event in current]


def load_with_neighbours(
    connection: Connection, ids: Collection[int], steps: Sequence[int]
) -> tuple[dict[int, Stored], dict[int, dict[int, int]]]:
    """Messages of any agent by id, with those that lie ``steps`` from them in their conversations.

    It also gives each one's neighbours' ids, by step.
    """
    near: dict[int, dict[int, int]] = {}
    if steps:
        ways = ((">", "ASC", step - 1) if step > 0 else ("<", "DESC", -step - 1) for step in steps)
        columns = ", ".join(_NEIGHBOUR.format(*way) for way in ways)
        query = statement(f"SELECT id, {columns} FROM handoff_messages AS own WHERE id IN :ids ORDER BY 1")
        for id, *others in connection.execute(query, {"ids": list(ids)}):
            near[id] = {step: other for step, other in zip(steps, others, strict=True) if other}
    wanted = {*ids, *(id for others in near.values() for id in others.values())}
    return {
        row.id: _read_message(row) for row in connection.execute(_BY_ID, {"ids": list(wanted)}).all()
    }, near


def load_nodes(
    transaction: Transaction,
    *conditions: ColumnElement[bool],
    order: Iterable[Any] = (nodes.c.start,),
    limit: int | None = None,
) -> list[StoredNode]:
    query = _NODES.where(transaction.own(nodes), *conditions).order_by(*order).limit(limit)
    rows = transaction.connection.execute(query).all()
    with reporting_damage():
        return [StoredNode(Node.model_validate(decode(r.data)["node"]), r.circle, r.at) for r in rows]
