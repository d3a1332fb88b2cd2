"""The view of what holds until further notice: rules, pins, drops, workspaces, and what seeds brought."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal

from handoff.document import Rule
from handoff.memory import names
from handoff.memory.log.events import Event, decode, encode, find_giver, local_time, zone_of
from handoff.memory.log.rows import IN_CIRCLE, StreamRows
from handoff.messages import Message
from handoff.seed.drops import holds_any
from handoff.summary.rules import add_rules, bears_on_rules, rule_key, update_rules

Kind = Literal["rule", "pin", "drop", "heritage", "workspace"]

OWNERS_CIRCLE = names.digest()
"""The conversations with no participants, whose pins and rules hold for every audience."""

_MOST_RULES = 500  # Of one circle: those that a resume offers, and that a new message can withdraw.
_ALL_PINS = "handoff_standing WHERE stream = :stream AND kind = 'pin'"


def load_values(rows: StreamRows, kind: Kind, limit: int = 1 << 30) -> list[Any]:
    """A circle's latest ``limit`` of this kind, oldest first."""
    query = f"SELECT data FROM handoff_standing WHERE {IN_CIRCLE} AND kind = :kind"
    found = rows.run(f"{query} ORDER BY rank DESC, key DESC LIMIT :limit", kind=kind, limit=limit).all()
    return [decode(row.data) for row in reversed(found)]


def load_pins(rows: StreamRows, circles: Collection[str]) -> list[str]:
    found = rows.run(f"SELECT circle, data FROM {_ALL_PINS} ORDER BY rank, key")
    return list(dict.fromkeys(decode(row.data) for row in found if row.circle in circles))


def load_rules(rows: StreamRows) -> list[Rule]:
    """The inherited ones, and then the rest as they were said. A rule's ``message`` is the store's number."""
    rules = list(map(Rule.model_validate, load_values(rows, "rule", _MOST_RULES)))
    own = sorted((rule for rule in rules if rule.message is not None), key=lambda rule: rule.message or 0)
    if all(rule.date for rule in own):  # An old log may have been stored late.
        own.sort(key=lambda rule: rule.date or "")
    return [*(rule for rule in rules if rule.message is None), *own]


def _put(rows: StreamRows, kind: Kind, order: int, values: Mapping[str, object]) -> None:
    """They sort by ``order``, which is usually the event's id, and then by their position in ``values``."""
    rows.run_for_each(
        "INSERT INTO handoff_standing VALUES (:stream, :circle, :kind, :key, :rank, :data) "
        "ON CONFLICT (stream, circle, kind, key) DO UPDATE SET rank = excluded.rank, data = excluded.data",
        (
            {"kind": kind, "key": key, "rank": order * 1000 + min(at, 999), "data": encode(data)}
            for at, (key, data) in enumerate(values.items())
        ),
    )


def _key(rule: Rule) -> str:
    return names.digest(*rule_key(rule))


def _put_rules(rows: StreamRows, event: Event, rules: Iterable[Rule]) -> None:
    _put(rows, "rule", event.id, {_key(rule): rule.model_dump() for rule in rules})


def find_rules(rows: StreamRows, said: Sequence[tuple[Event, Message]]) -> None:
    bearing = [(event, one) for event, one in said if not event.data.get("overheard") and bears_on_rules(one)]
    if not bearing:
        return
    zone = zone_of(rows.run("SELECT timezone FROM handoff_streams WHERE id = :stream").one())
    messages, givers = {}, {}
    for data, message in ((event.data, message) for event, message in bearing):
        messages[data["number"]] = message.model_copy(update={"time": local_time(message.time, zone)})
        if giver := find_giver(data, message):
            givers[data["number"]] = giver
    known = load_rules(rows)
    rules, unchanged = update_rules(known, messages, givers), set(known)
    _put_rules(rows, bearing[0][0], (rule for rule in rules if rule not in unchanged))
    refused = ({"key": key} for key in set(map(_key, known)) - set(map(_key, rules)))
    rows.run_for_each(
        f"DELETE FROM handoff_standing WHERE {IN_CIRCLE} AND kind = 'rule' AND key = :key", refused
    )


def add_pointed_out_rules(rows: StreamRows, events: Sequence[Event]) -> None:
    """Those that a model quoted in an episode's notes."""
    for event in (event for event in events if event.data.get("rules")):
        known = load_rules(rows)
        rules = add_rules(known, map(Rule.model_validate, event.data["rules"]))
        _put_rules(rows, event, (rule for rule in rules if rule not in known))


def add_inherited(rows: StreamRows, events: Sequence[Event]) -> None:
    """What other agents' seeds brought."""
    for event in events:
        data = event.data
        _put(rows, "pin", event.id, {names.digest(pin): pin for pin in data["pins"]})
        _put_rules(rows, event, map(Rule.model_validate, data["rules"]))
        _put(rows, "heritage", event.id, {data["key"]: {name: data[name] for name in ("lineage", "ledger")}})


def add_amendments(rows: StreamRows, events: Sequence[Event]) -> None:
    """A drop also removes the earlier pins that hold it."""
    for event in events:
        pins, drops = event.data["pins"], event.data["drops"]
        earlier = rows.run(f"SELECT key, data FROM {_ALL_PINS}").all()
        dropped = ({"key": row.key} for row in earlier if holds_any(decode(row.data), drops))
        rows.run_for_each(f"DELETE FROM {_ALL_PINS} AND key = :key", dropped)
        _put(rows, "pin", event.id, {names.digest(pin): pin for pin in pins})
        _put(rows, "drop", event.id, {names.digest(drop): drop for drop in drops})


def add_workspaces(rows: StreamRows, events: Sequence[Event]) -> None:
    """They are ordered by their conversation's last message, so that a backfill does not count as newest."""
    for data in (event.data for event in events if "workspace" in event.data):
        key = names.digest(data["conversation"])
        query = "SELECT at FROM handoff_messages WHERE conversation = :key AND stream = :stream"
        last = rows.run(f"{query} ORDER BY number DESC LIMIT 1", key=key).scalar() or 0
        _put(rows, "workspace", int(last * 1000), {key: data["workspace"]})
