"""The view of what holds until further notice: rules, pins, and the ledgers that seeds brought."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC
from typing import Any, Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, select

from handoff.document import Rule
from handoff.memory import names
from handoff.memory.db.database import upsert
from handoff.memory.db.schema import standing, streams
from handoff.memory.log.events import Event, decode, encode, local_time
from handoff.messages import Message
from handoff.summary.rules import bears_on_rules, find_rules
from handoff.text import normal

Kind = Literal["rule", "pin", "heritage"]

_WITHDRAWABLE = 200  # How many of the latest rules a new message is compared with.


def load(
    connection: Connection, stream: int, circles: Collection[str], kind: Kind, limit: int | None = None
) -> list[Any]:
    """The latest ``limit`` of each circle, oldest first."""
    query = select(standing.c.rank, standing.c.key, standing.c.data).filter_by(stream=stream, kind=kind)
    query = query.order_by(standing.c.rank.desc(), standing.c.key.desc()).limit(limit)
    if limit is None:  # One query serves any number of circles.
        wanted, found = set(circles), connection.execute(query.add_columns(standing.c.circle))
        return [decode(row.data) for row in sorted(found) if row.circle in wanted]
    rows = [row for one in circles for row in connection.execute(query.where(standing.c.circle == one))]
    return [decode(row.data) for row in sorted(rows)]


def _put(
    connection: Connection, stream: int, circle: str, kind: Kind, values: Mapping[str, tuple[int, object]]
) -> None:
    for key, (rank, data) in values.items():
        place = {"stream": stream, "circle": circle, "kind": kind, "key": key}
        latest = {"rank": rank, "data": encode(data)}
        statement = upsert(connection, standing).values(place | latest)
        connection.execute(statement.on_conflict_do_update(index_elements=list(place), set_=latest))


def _rank(event: Event, place: int) -> int:
    """Keeps the order of the things that one event brought."""
    return event.id * 1000 + min(place, 999)


def _put_rules(connection: Connection, stream: int, circle: str, event: Event, rules: Sequence[Rule]) -> None:
    values = {names.digest(normal(r.text)): (_rank(event, n), r.model_dump()) for n, r in enumerate(rules)}
    _put(connection, stream, circle, "rule", values)


def add_rules(
    connection: Connection, stream: int, circle: str, events: Sequence[Event], messages: Sequence[Message]
) -> None:
    for event, message in zip(events, messages, strict=True):
        if event.data.get("overheard") or not bears_on_rules(message):
            continue
        known = [Rule(**one) for one in load(connection, stream, [circle], "rule", _WITHDRAWABLE)]
        zone = connection.scalar(select(streams.c.timezone).where(streams.c.id == stream))
        message = message.model_copy(
            update={"time": local_time(message.time, ZoneInfo(zone) if zone else UTC)}
        )
        # The stand-in tells the finder that an agent is listening.
        found = find_rules([Message(role="assistant"), message], known)
        new = [rule.model_copy(update={"message": None}) for rule in found]
        _put_rules(connection, stream, circle, event, [rule for rule in new if rule not in known])


def add_heritage(connection: Connection, stream: int, circle: str, events: Sequence[Event]) -> None:
    for event in events:
        data = event.data
        pins = {names.digest(pin): (_rank(event, n), pin) for n, pin in enumerate(data["pins"])}
        _put(connection, stream, circle, "pin", pins)
        _put_rules(connection, stream, circle, event, [Rule(**rule) for rule in data["rules"]])
        kept = {"lineage": data["lineage"], "ledger": data["ledger"]}
        _put(connection, stream, circle, "heritage", {data["key"]: (_rank(event, 0), kept)})
