"""The view that holds each circle's ledger entries, kept up to date as messages are stored."""

from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo
from itertools import groupby
from typing import Any

from sqlalchemy import Row

from handoff.document import Entry
from handoff.memory import names
from handoff.memory.log.events import Event, decode, encode, local_time, reporting_damage
from handoff.memory.log.rows import IN_CIRCLE, StreamRows
from handoff.messages import Message
from handoff.summary.ledger import LIMITS, entries_in, identity_of, settle_ledger, shelf_of

TimedEntry = tuple[float, Entry]  # Its message's time, and the entry with the store's number for it.

_IN_CONVERSATION = "conversation = :conversation AND stream = :stream"
_ON_SHELF = f"handoff_ledger WHERE {IN_CIRCLE} AND shelf = :shelf"
_NEWEST_FIRST = "ORDER BY at DESC, number DESC, place DESC"

# On a repeat, a "given" entry keeps its first message. Any other takes the new one, unless that is older.
_PUT = """
    INSERT INTO handoff_ledger AS old
    VALUES (:stream, :circle, :key, :shelf, :tool, :conversation, :at, :number, :place, :data)
    ON CONFLICT (stream, circle, key) DO UPDATE
    SET conversation = :conversation, at = :at, number = :number, place = :place, data = :data
    WHERE old.shelf != 'given' AND old.at <= :at"""
_LAST_REQUEST = f"""
    SELECT * FROM handoff_ledger WHERE {_IN_CONVERSATION} AND shelf = 'request' AND number < :before
    ORDER BY number DESC LIMIT 1"""


def _key(entry: Entry) -> str:
    return names.digest(*identity_of(entry))


def add_entries(rows: StreamRows, said: Sequence[tuple[Event, Message]], are_latest: bool = True) -> None:
    """Store their entries. If they ``are_latest``, also update the outcome of the request before them."""
    for conversation, group in groupby(said, key=lambda pair: names.digest(pair[0].data["conversation"])):
        run = list(group)
        messages = {event.data["number"]: message for event, message in run}
        times = {e.data["number"]: (e.data["at"], one.time and one.time.isoformat()) for e, one in run}
        request = None
        if are_latest and run[0][1].role != "user" and any(one.role == "assistant" for _, one in run):
            row = rows.run(_LAST_REQUEST, conversation=conversation, before=min(messages)).first()
            if row and row.circle == rows.circle:
                data = decode(row.data)
                request, times[row.number] = Entry.model_validate(data["entry"]), (row.at, data["time"])
        new = []
        for place, entry in enumerate(entries_in(messages, not run[0][0].data.get("overheard"), request)):
            at, time = times[entry.message or 0]
            data = {"entry": entry.model_dump(exclude={"date"}, exclude_defaults=True), "time": time}
            new.append(
                {
                    "key": _key(entry),
                    "shelf": shelf_of(entry),
                    "tool": entry.tool if entry.kind == "action" else "",
                    "conversation": conversation,
                    "at": at,
                    "number": entry.message,
                    "place": 0 if entry.kind == "request" else place,
                    "data": encode(data),
                }
            )
        rows.run_for_each(_PUT, new)


def revise_entries(rows: StreamRows, event: Event, message: Message) -> None:
    """A message was completed, so that a call that had no result now has one."""
    which = {"conversation": names.digest(event.data["conversation"]), "number": event.data["number"]}
    rows.run(
        f"DELETE FROM handoff_ledger WHERE {_IN_CONVERSATION} AND shelf IN :shelves AND number = :number",
        shelves=[shelf for shelf in LIMITS if shelf != "given"],
        **which,
    )
    later = f"SELECT 1 FROM handoff_messages WHERE {_IN_CONVERSATION} AND number > :number LIMIT 1"
    add_entries(rows, [(event, message)], are_latest=not rows.run(later, **which).first())


def _read_entry(row: Row[Any], zone: tzinfo, **changes: object) -> Entry:
    """The date is worked out on reading, as the agent's time zone may have changed."""
    with reporting_damage():
        data = decode(row.data)
        time = local_time(datetime.fromisoformat(data["time"]), zone) if data["time"] else None
        return Entry.model_validate(data["entry"] | {"date": time and time.date().isoformat()} | changes)


def _load_shelf(rows: StreamRows, shelf: str, limit: int) -> Sequence[Row[Any]]:
    return rows.run(f"SELECT * FROM {_ON_SHELF} {_NEWEST_FIRST} LIMIT :limit", shelf=shelf, limit=limit).all()


def load_todos(rows: StreamRows, zone: tzinfo) -> list[Entry]:
    return settle_ledger(
        _read_entry(row, zone) for row in reversed(_load_shelf(rows, "todo", LIMITS["todo"]))
    )


def load_entries(rows: StreamRows, zone: tzinfo, limits: Mapping[str, int] | None = None) -> list[TimedEntry]:
    """All that ``settle_ledger`` would keep, in order. ``limits`` lowers the bounds of some shelves."""
    found: dict[Row[Any], Entry] = {}
    for shelf, limit in {**LIMITS, **(limits or {})}.items():
        latest = _load_shelf(rows, shelf, limit)
        found |= {row: _read_entry(row, zone) for row in latest}
        if len(latest) == limit and shelf == "request":
            first = rows.run(f"SELECT * FROM {_ON_SHELF} ORDER BY at, number LIMIT 1", shelf=shelf).one()
            found[first] = _read_entry(first, zone)
        elif len(latest) == limit and shelf == "action":  # Each tool's older calls fold into the last one.
            older, oldest = (
                f"{_ON_SHELF} AND (at, number, place) < (:at, :number, :place)",
                latest[-1]._asdict(),
            )
            for calls in rows.run(
                f"SELECT tool, count(*) AS times FROM {older} GROUP BY tool", **oldest
            ).all():
                last = f"SELECT * FROM {older} AND tool = :name {_NEWEST_FIRST} LIMIT 1"
                row = rows.run(last, name=calls.tool, **oldest).one()
                found[row] = _read_entry(row, zone, times=calls.times)
    # A command that failed may have worked later, however long ago that was.
    failed = [entry for entry in found.values() if entry.kind == "command" and entry.has_failed]
    keys = [_key(entry.model_copy(update={"status": "ok"})) for entry in failed]
    successes = f"SELECT * FROM handoff_ledger WHERE {IN_CIRCLE} AND key IN :keys"
    found |= {row: _read_entry(row, zone) for row in (rows.run(successes, keys=keys) if keys else ())}
    return [(row.at, found[row]) for row in sorted(found, key=lambda row: (row.at, row.number, row.place))]
