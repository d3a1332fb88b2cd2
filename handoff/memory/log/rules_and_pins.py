"""The view of what holds until further notice: rules, pins, drops, and the ledgers that seeds brought."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC
from typing import Any, Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, delete, select

from handoff.document import Rule
from handoff.memory import names
from handoff.memory.db.database import upsert
from handoff.memory.db.schema import standing, streams
from handoff.memory.log.events import Event, decode, encode, local_time
from handoff.messages import Message
from handoff.seed.drops import holds_any
from handoff.summary.rules import add_rules, bears_on_rules, rule_key, update_rules

Kind = Literal["rule", "pin", "drop", "heritage"]

OWNERS_CIRCLE = names.digest()
"""The conversations with no participants, whose pins and rules hold for every audience."""

MOST_RULES = 500  # Of one circle: those that a resume offers, and that a new message can withdraw.


def load(
    connection: Connection, stream: int, circles: Collection[str], kind: Kind, limit: int | None = None
) -> list[Any]:
    """The latest ``limit`` of each circle, oldest first."""
    query = select(standing.c.rank, standing.c.key, standing.c.data).filter_by(stream=stream, kind=kind)
    query = query.order_by(standing.c.rank.desc(), standing.c.key.desc()).limit(limit)
    if limit is None and len(circles) > 1:  # One query serves any number of circles.
        wanted, found = set(circles), connection.execute(query.add_columns(standing.c.circle))
        return [decode(row.data) for row in sorted(found) if row.circle in wanted]
    rows = [row for one in circles for row in connection.execute(query.where(standing.c.circle == one))]
    return [decode(row.data) for row in sorted(rows)]


def load_rules(
    connection: Connection, stream: int, circle: str, limit: int | None = MOST_RULES
) -> list[Rule]:
    """A rule's ``message`` is the store's number."""
    return list(map(Rule.model_validate, load(connection, stream, [circle], "rule", limit)))


def _put(
    connection: Connection,
    stream: int,
    circle: str,
    kind: Kind,
    event: Event,
    values: Iterable[tuple[str, object]],
) -> None:
    """``values`` come after their keys. Their ranks keep the order of the things that one event brought."""
    place = {"stream": stream, "circle": circle, "kind": kind}
    rows = [
        place | {"key": key, "rank": event.id * 1000 + min(at, 999), "data": encode(data)}
        for at, (key, data) in enumerate(values)
    ]
    if rows:
        new = upsert(connection, standing)
        latest = {"rank": new.excluded.rank, "data": new.excluded.data}
        connection.execute(new.on_conflict_do_update(index_elements=[*place, "key"], set_=latest), rows)


def _key(rule: Rule) -> str:
    return names.digest(*rule_key(rule))


def _put_rules(connection: Connection, stream: int, circle: str, event: Event, rules: Iterable[Rule]) -> None:
    _put(connection, stream, circle, "rule", event, ((_key(rule), rule.model_dump()) for rule in rules))


def giver_of(data: dict[str, Any], message: Message) -> str | None:
    """The participant whose message this is, or None if it is the owner's."""
    return data.get("person") or message.who if data["participants"] or data.get("member") else None


def find_rules(
    connection: Connection, stream: int, circle: str, said: Sequence[tuple[Event, Message]]
) -> None:
    bearing = [(event, one) for event, one in said if not event.data.get("overheard") and bears_on_rules(one)]
    if not bearing:
        return
    name = connection.scalar(select(streams.c.timezone).where(streams.c.id == stream))
    zone, known = ZoneInfo(name) if name else UTC, load_rules(connection, stream, circle)
    messages = {
        e.data["number"]: one.model_copy(update={"time": local_time(one.time, zone)}) for e, one in bearing
    }
    givers = {e.data["number"]: giver for e, one in bearing if (giver := giver_of(e.data, one))}
    rules, unchanged = update_rules(known, messages, givers), set(known)
    _put_rules(connection, stream, circle, bearing[0][0], (rule for rule in rules if rule not in unchanged))
    if refused := set(map(_key, known)) - set(map(_key, rules)):
        own = delete(standing).filter_by(stream=stream, circle=circle, kind="rule")
        connection.execute(own.where(standing.c.key.in_(refused)))


def add_pointed_out_rules(connection: Connection, stream: int, circle: str, event: Event) -> None:
    """Those that a model quoted in an episode's notes."""
    if pointed_out := list(map(Rule.model_validate, event.data.get("rules", ()))):
        known = load_rules(connection, stream, circle)
        _put_rules(
            connection,
            stream,
            circle,
            event,
            (one for one in add_rules(known, pointed_out) if one not in known),
        )


def add_heritage(connection: Connection, stream: int, circle: str, event: Event) -> None:
    data = event.data
    _put(connection, stream, circle, "pin", event, ((names.digest(pin), pin) for pin in data["pins"]))
    _put_rules(connection, stream, circle, event, map(Rule.model_validate, data["rules"]))
    kept = {"lineage": data["lineage"], "ledger": data["ledger"]}
    _put(connection, stream, circle, "heritage", event, [(data["key"], kept)])


def add_amendment(connection: Connection, stream: int, event: Event) -> None:
    """A drop also removes the earlier pins that hold it."""
    pins, drops = event.data["pins"], event.data["drops"]
    earlier = connection.execute(select(standing.c.key, standing.c.data).filter_by(stream=stream, kind="pin"))
    if dropped := [row.key for row in earlier if holds_any(decode(row.data), drops)]:
        connection.execute(
            delete(standing).filter_by(stream=stream, kind="pin").where(standing.c.key.in_(dropped))
        )
    _put(connection, stream, OWNERS_CIRCLE, "pin", event, ((names.digest(pin), pin) for pin in pins))
    _put(connection, stream, OWNERS_CIRCLE, "drop", event, ((names.digest(drop), drop) for drop in drops))
