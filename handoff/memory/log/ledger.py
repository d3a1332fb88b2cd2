"""The view that holds each circle's ledger entries, kept up to date as messages are stored."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Row, delete, func, select, tuple_

from handoff.document import Entry
from handoff.memory import names
from handoff.memory.db.database import upsert
from handoff.memory.db.schema import ledger
from handoff.memory.log.events import Event, decode, encode, intact, local_time
from handoff.messages import Message
from handoff.summary.ledger import LIMITS, entries_in, identity_of, settle_ledger, shelf_of

_ORDER = (ledger.c.at, ledger.c.number, ledger.c.place)
_NEWEST_FIRST = [column.desc() for column in _ORDER]

Timed = tuple[float, Entry]  # An entry, after the time of its message. Its ``message`` is the store's number.


def _key(entry: Entry) -> str:
    return names.digest(*identity_of(entry))


def _put(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """A value stays where it first came up. Anything else moves on, unless it comes from a backfill."""
    new, key = upsert(connection, ledger), ["stream", "circle", "key"]
    if values := [row for row in rows if row["shelf"] == "given"]:
        connection.execute(new.on_conflict_do_nothing(), values)
    if others := [row for row in rows if row["shelf"] != "given"]:
        latest = {name: new.excluded[name] for name in ("conversation", "at", "number", "place", "data")}
        connection.execute(
            new.on_conflict_do_update(index_elements=key, set_=latest, where=ledger.c.at <= new.excluded.at),
            others,
        )


def _last_request(connection: Connection, whose: dict[str, Any], before: int) -> Row[Any] | None:
    query = select(ledger).filter_by(
        stream=whose["stream"], conversation=whose["conversation"], shelf="request"
    )
    row = connection.execute(
        query.where(ledger.c.number < before).order_by(ledger.c.number.desc()).limit(1)
    ).first()
    return row if row is not None and row.circle == whose["circle"] else None


def add_entries(
    connection: Connection,
    stream: int,
    circle: str,
    said: Sequence[tuple[Event, Message]],
    answers: bool = True,
) -> None:
    """Unless these messages are the latest ``answers``, they leave the request before them as it is."""
    for conversation, group in groupby(said, key=lambda pair: pair[0].data["conversation"]):
        run = list(group)
        whose = {"stream": stream, "circle": circle, "conversation": names.digest(conversation)}
        messages = {event.data["number"]: message for event, message in run}
        times = {
            event.data["number"]: (event.data["at"], one.time and one.time.isoformat()) for event, one in run
        }
        goes_on = (
            answers and run[0][1].role != "user" and any(one.role == "assistant" for one in messages.values())
        )
        request = None
        if goes_on and (row := _last_request(connection, whose, min(messages))):
            data = decode(row.data)
            request, times[row.number] = Entry.model_validate(data["entry"]), (row.at, data["time"])
        rows = {}
        for place, entry in enumerate(entries_in(messages, not run[0][0].data.get("overheard"), request)):
            at, time = times[entry.message or 0]
            data = {"entry": entry.model_dump(exclude={"date"}, exclude_defaults=True), "time": time}
            tool = entry.tool if entry.kind == "action" else ""
            found = {"key": _key(entry), "shelf": shelf_of(entry), "tool": tool, "data": encode(data)}
            if entry.kind != "given" or found["key"] not in rows:
                rows[found["key"]] = (
                    whose
                    | found
                    | {"at": at, "number": entry.message, "place": 0 if entry.kind == "request" else place}
                )
        _put(connection, list(rows.values()))


def revise_entries(
    connection: Connection, stream: int, circle: str, event: Event, message: Message, is_last: bool
) -> None:
    """A message was completed, so that a call that had no result now has one."""
    own = delete(ledger).filter_by(stream=stream, conversation=names.digest(event.data["conversation"]))
    shelves = [shelf for shelf in LIMITS if shelf != "given"]
    connection.execute(own.where(ledger.c.shelf.in_(shelves), ledger.c.number == event.data["number"]))
    add_entries(connection, stream, circle, [(event, message)], answers=is_last)


def _timed(row: Row[Any], zone: tzinfo) -> Timed:
    """It is dated now, as the agent's time zone may have changed since it was stored."""
    with intact():
        data = decode(row.data)
        time = local_time(datetime.fromisoformat(data["time"]), zone) if data["time"] else None
        return row.at, Entry.model_validate(data["entry"] | {"date": time and time.date().isoformat()})


def load_todos(connection: Connection, stream: int, circle: str, zone: tzinfo) -> list[Entry]:
    query = select(ledger).filter_by(stream=stream, circle=circle, shelf="todo")
    rows = connection.execute(query.order_by(*_NEWEST_FIRST).limit(LIMITS["todo"])).all()
    return settle_ledger(_timed(row, zone)[1] for row in reversed(rows))


def load_entries(
    connection: Connection, stream: int, circle: str, zone: tzinfo, parts: int = 1
) -> list[Timed]:
    """All that ``settle_ledger`` would keep, in order. ``parts`` circles share some of its bounds."""
    own = select(ledger).filter_by(stream=stream, circle=circle)
    rows: dict[str, Row[Any]] = {}
    older_calls: dict[str, int] = {}  # How many an entry stands for, by its key.
    for shelf, limit in (LIMITS | {shelf: LIMITS[shelf] // parts for shelf in ("request", "given")}).items():
        on_shelf = own.filter_by(shelf=shelf)
        found = list(connection.execute(on_shelf.order_by(*_NEWEST_FIRST).limit(limit)))
        if len(found) == limit and shelf == "request":
            found += connection.execute(on_shelf.order_by(*_ORDER).limit(1))
        elif len(found) == limit and shelf == "action":
            before = on_shelf.where(tuple_(*_ORDER) < (found[-1].at, found[-1].number, found[-1].place))
            counts = before.with_only_columns(ledger.c.tool, func.count()).group_by(ledger.c.tool)
            for tool, count in connection.execute(counts).all():
                found.append(
                    connection.execute(
                        before.where(ledger.c.tool == tool).order_by(*_NEWEST_FIRST).limit(1)
                    ).one()
                )
                older_calls[found[-1].key] = count
        rows |= {row.key: row for row in found}
    failed = (_timed(row, zone)[1] for row in rows.values() if row.shelf == "failure")
    if successes := [
        _key(entry.model_copy(update={"status": "ok"})) for entry in failed if entry.kind == "command"
    ]:
        rows |= {row.key: row for row in connection.execute(own.where(ledger.c.key.in_(successes)))}
    entries = []
    for row in sorted(rows.values(), key=lambda row: (row.at, row.number, row.place)):
        at, entry = _timed(row, zone)
        entries.append(
            (
                at,
                entry.model_copy(update={"times": older_calls[row.key]}) if row.key in older_calls else entry,
            )
        )
    return entries
