"""What each kind of event does to the views. A write and a replay run the same code."""

from collections.abc import Callable, Sequence
from itertools import groupby

from sqlalchemy import Connection

from handoff.memory import names
from handoff.memory.db.schema import VIEWS
from handoff.memory.log import ledger, rules_and_pins, word_index
from handoff.memory.log.events import Event, as_message, load_pages, reporting_damage
from handoff.memory.log.rows import IN_CIRCLE, StreamRows

Events = Sequence[Event]
_BOOKKEEPING = ("forgotten", "consolidated")
_NEEDS_CONSOLIDATING = ("message", "revision", "retraction")


def apply(connection: Connection, stream: int, events: Events) -> None:
    for (kind, _), group in groupby(events, key=lambda event: (event.kind, event.topic)):
        run = list(group)
        rows = StreamRows(connection, stream, names.digest(*run[0].data.get("participants", ())))
        _APPLY[kind](rows, run)
        # A tombstone, a finished job or a time zone does not make an agent exist.
        if kind not in _BOOKKEEPING and any(list(event.data) != ["timezone"] for event in run):
            rows.run(
                "UPDATE handoff_streams SET written = :now, waiting_since = coalesce(waiting_since, :since) "
                "WHERE id = :stream",
                now=run[-1].time.timestamp(),
                since=run[0].time.timestamp() if kind in _NEEDS_CONSOLIDATING else None,
            )


def replay(connection: Connection, stream: int) -> None:
    """Make a stream's views again from its events."""
    rows = StreamRows(connection, stream)
    word_index.remove(connection, stream)
    for table in VIEWS:
        rows.run(f"DELETE FROM {table.name} WHERE stream = :stream")
    rows.run(
        "UPDATE handoff_streams SET timezone = NULL, team = NULL, written = NULL, waiting_since = NULL, "
        "consolidated = NULL WHERE id = :stream"
    )
    for page in load_pages(connection, stream):
        with reporting_damage():
            apply(connection, stream, page)


def _grow_circle(rows: StreamRows, events: Events) -> int:
    """Count new messages into their circle, and return how many it had before."""
    participants = events[0].data["participants"]
    total: int = rows.run(
        "INSERT INTO handoff_circles AS old VALUES (:stream, :circle, :participants, :count, 0, :at, NULL) "
        "ON CONFLICT (stream, circle) DO UPDATE SET messages = old.messages + :count, "
        "latest = CASE WHEN old.latest > :at THEN old.latest ELSE :at END RETURNING messages",
        participants="\n".join(participants),
        count=len(events),
        at=max(event.data["at"] for event in events),
    ).scalar_one()
    if total == len(events):
        members = ({"person": person} for person in participants)
        rows.run_for_each("INSERT INTO handoff_members VALUES (:stream, :person, :circle)", members)
    return total - len(events)


def _add_messages(rows: StreamRows, events: Events) -> None:
    new = [
        {
            **{name: event.data[name] for name in ("number", "at", "digest")},
            "id": event.id,
            "place": place,
            "conversation": names.digest(event.data["conversation"]),
            "person": event.data.get("person"),
            "unlearned": "person" in event.data and not event.data.get("imported"),
        }
        for place, event in enumerate(events, _grow_circle(rows, events))
    ]
    rows.run_for_each(
        "INSERT INTO handoff_messages VALUES (:id, :id, :stream, :number, :circle, :place, :conversation, "
        ":at, :digest, :person, NULL, :unlearned)",
        new,
    )
    _set_conversations(rows, list({event.data["conversation"]: event for event in events}.values()))
    said = [(event, as_message(event.data)) for event in events]
    word_index.add(rows, {event.id: message for event, message in said})
    ledger.add_entries(rows, said)
    rules_and_pins.find_rules(rows, said)


def _revise_messages(rows: StreamRows, events: Events) -> None:
    for event in events:
        id = rows.run(
            "UPDATE handoff_messages SET event = :event, digest = :digest "
            "WHERE stream = :stream AND number = :number RETURNING id",
            event=event.id,
            digest=event.data["digest"],
            number=event.data["number"],
        ).scalar_one()
        message = as_message(event.data)
        word_index.remove(rows.connection, rows.stream, [id])
        word_index.add(rows, {id: message})
        ledger.revise_entries(rows, event, message)
        rules_and_pins.find_rules(rows, [(event, message)])


def _set_conversations(rows: StreamRows, events: Events) -> None:
    for data in (event.data for event in events):
        rows.run(
            "INSERT INTO handoff_conversations AS old VALUES (:stream, :conversation, :participants, :seen) "
            "ON CONFLICT (stream, conversation) DO UPDATE "
            "SET participants = excluded.participants, seen = coalesce(excluded.seen, old.seen)",
            conversation=names.digest(data["conversation"]),
            participants="\n".join(data["participants"]),
            seen=data.get("seen"),
        )


def _record_ingests(rows: StreamRows, events: Events) -> None:
    _set_conversations(rows, events)
    rules_and_pins.add_workspaces(rows, events)


def _add_summaries(rows: StreamRows, events: Events) -> None:
    nodes, covered, children = [], [], []
    for event in events:
        node = event.data["node"]
        nodes.append(
            {name: node[name] for name in ("id", "layer", "start", "end")}
            | {"event": event.id, "at": event.data["at"], "recipe": event.data["recipe"]}
        )
        covered += [{"number": n, "to": at} for at, n in enumerate(event.data["messages"], node["start"])]
        children += [{"name": child, "parent": node["id"]} for child in node.get("children", ())]
    rows.run_for_each(
        "INSERT INTO handoff_nodes "
        "VALUES (:stream, :circle, :id, :event, :layer, :start, :end, :at, :recipe, NULL)",
        nodes,
    )
    rows.run_for_each(
        f"UPDATE handoff_nodes SET parent = :parent WHERE {IN_CIRCLE} AND name = :name", children
    )
    rows.run_for_each(
        "UPDATE handoff_messages SET position = :to WHERE stream = :stream AND number = :number", covered
    )
    if covered:
        rows.run(f"UPDATE handoff_circles SET summarized = :end WHERE {IN_CIRCLE}", end=covered[-1]["to"] + 1)
    rules_and_pins.add_pointed_out_rules(rows, events)


def _set_brief(rows: StreamRows, events: Events) -> None:
    rows.run(f"UPDATE handoff_circles SET brief = :event WHERE {IN_CIRCLE}", event=events[-1].id)


def _retract_summaries(rows: StreamRows, events: Events) -> None:
    """Take back a circle's episodes from one position on, with all that was made from them."""
    later_nodes = f"handoff_nodes WHERE {IN_CIRCLE} AND stop > :start"
    is_orphaned = f"parent IN (SELECT name FROM {later_nodes})"
    for sql in (
        f"UPDATE handoff_nodes SET parent = NULL WHERE {IN_CIRCLE} AND {is_orphaned}",
        f"DELETE FROM {later_nodes}",
        f"UPDATE handoff_messages SET position = NULL WHERE {IN_CIRCLE} AND position >= :start",
        f"UPDATE handoff_circles SET summarized = :start WHERE {IN_CIRCLE} AND summarized > :start",
        f"UPDATE handoff_circles SET brief = NULL WHERE {IN_CIRCLE}",
    ):
        rows.run(sql, start=min(event.data["start"] for event in events))
    # The notes go, but not the rules that they found in messages that stay.
    rules_and_pins.add_pointed_out_rules(rows, events)


def _mark_as_learned(rows: StreamRows, events: Events) -> None:
    rows.run_for_each(
        "UPDATE handoff_messages SET unlearned = false WHERE stream = :stream AND number = :number",
        ({"number": number} for event in events for number in event.data["messages"]),
    )


def _mark_as_consolidated(rows: StreamRows, events: Events) -> None:
    """What was written during the job goes on waiting."""
    rows.run(
        "UPDATE handoff_streams SET consolidated = :now, waiting_since = CASE "
        "WHEN EXISTS (SELECT 1 FROM handoff_circles WHERE stream = :stream AND summarized < messages) "
        "THEN :now END WHERE id = :stream",
        now=events[-1].time.timestamp(),
    )


def _set_keyed_value(rows: StreamRows, events: Events) -> None:
    """Events of one topic have one key, so only the last counts."""
    event, data = events[-1], events[-1].data
    note = {"kind": event.kind, "key": data["key"]}
    rows.run("DELETE FROM handoff_notes WHERE stream = :stream AND kind = :kind AND key = :key", **note)
    if not data.get("deleted"):
        note |= {"event": event.id, "is_open": bool(data.get("shared", not data.get("done")))}
        rows.run("INSERT INTO handoff_notes VALUES (:stream, :kind, :key, :event, :is_open)", **note)


def _change_settings(rows: StreamRows, events: Events) -> None:
    rows.run_for_each(
        "UPDATE handoff_streams SET timezone = coalesce(:timezone, timezone), team = coalesce(:team, team) "
        "WHERE id = :stream",
        ({"timezone": None, "team": None} | event.data for event in events),
    )


def _add_tombstones(rows: StreamRows, events: Events) -> None:
    rows.run_for_each(
        "INSERT INTO handoff_tombstones VALUES (:stream, :digest) ON CONFLICT DO NOTHING",
        ({"digest": digest} for event in events for digest in event.data["digests"]),
    )


_APPLY: dict[str, Callable[[StreamRows, Events], None]] = {
    "message": _add_messages,
    "revision": _revise_messages,
    "ingested": _record_ingests,
    "heritage": rules_and_pins.add_inherited,
    "amendment": rules_and_pins.add_amendments,
    "summary": _add_summaries,
    "brief": _set_brief,
    "retraction": _retract_summaries,
    "learned": _mark_as_learned,
    "consolidated": _mark_as_consolidated,
    "settings": _change_settings,
    "forgotten": _add_tombstones,
    **dict.fromkeys(("block", "skill", "short-term", "whiteboard", "model"), _set_keyed_value),
}
