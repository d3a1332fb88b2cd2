"""What each kind of event does to the views. A write and a replay run the same code."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, bindparam, case, delete, exists, func, insert, select, text, update

from handoff.memory import names
from handoff.memory.db.database import upsert
from handoff.memory.db.schema import (
    VIEWS,
    circles,
    members,
    messages,
    nodes,
    notes,
    streams,
    tombstones,
)
from handoff.memory.log import ledger, rules_and_pins, word_index
from handoff.memory.log.events import Event, as_message, intact, pages

Events = Sequence[Event]
NOTES = ("block", "skill", "short-term", "whiteboard", "model")


def apply(connection: Connection, stream: int, events: Events) -> None:
    for (kind, _), group in groupby(events, key=lambda event: (event.kind, event.topic)):
        run = list(group)
        changes = _APPLY[kind](connection, stream, run) or {}
        if kind != "forgotten" and list(changes) != ["timezone"]:  # Neither makes an agent exist.
            changes["written"] = run[-1].time.timestamp()
        if changes:
            connection.execute(update(streams).where(streams.c.id == stream).values(changes))


def replay(connection: Connection, stream: int) -> None:
    """Make a stream's views again from its events."""
    word_index.remove(connection, stream)
    for table in VIEWS:
        connection.execute(delete(table).where(table.c.stream == stream))
    blank = dict.fromkeys(("timezone", "team", "written", "waiting_since", "consolidated"))
    connection.execute(update(streams).where(streams.c.id == stream).values(blank))
    for page in pages(connection, stream):
        with intact():
            apply(connection, stream, page)


Changes = dict[str, Any] | None  # To the stream's own row.


def _circle(event: Event) -> str:
    return names.digest(*event.data["participants"])


def _waits(event: Event) -> dict[str, Any]:
    return {"waiting_since": func.coalesce(streams.c.waiting_since, event.time.timestamp())}


def _grow_circle(connection: Connection, stream: int, events: Events) -> int:
    """Count new messages into their circle, and return how many it had before."""
    key, participants = {"stream": stream, "circle": _circle(events[0])}, events[0].data["participants"]
    latest = max(event.data["at"] for event in events)
    grown = (
        update(circles)
        .filter_by(**key)
        .values(
            messages=circles.c.messages + len(events),
            latest=case((circles.c.latest > latest, circles.c.latest), else_=latest),
        )
    )
    if total := connection.scalar(grown.returning(circles.c.messages)):
        return int(total) - len(events)
    counts = {"messages": len(events), "summarized": 0, "latest": latest}
    connection.execute(insert(circles), key | counts | {"participants": "\n".join(participants)})
    if participants:
        connection.execute(insert(members), [key | {"person": person} for person in participants])
    return 0


def _messages(connection: Connection, stream: int, events: Events) -> Changes:
    circle = _circle(events[0])
    rows = [
        {
            "id": event.id,
            "event": event.id,
            "stream": stream,
            "circle": circle,
            "place": place,
            "conversation": names.digest(event.data["conversation"]),
            "person": event.data.get("person"),
            "unlearned": "person" in event.data and not event.data.get("imported"),
        }
        | {name: event.data[name] for name in ("number", "at", "digest")}
        for place, event in enumerate(events, _grow_circle(connection, stream, events))
    ]
    connection.execute(insert(messages), rows)
    for name in {event.data["conversation"] for event in events}:
        _set_conversation(connection, stream, name, events[0].data["participants"])
    said = {event.id: as_message(event.data) for event in events}
    word_index.add(connection, stream, circle, said)
    pairs = list(zip(events, said.values(), strict=True))
    ledger.add_entries(connection, stream, circle, pairs)
    rules_and_pins.find_rules(connection, stream, circle, pairs)
    return _waits(events[0])


def _revisions(connection: Connection, stream: int, events: Events) -> Changes:
    for event in events:
        own = (messages.c.stream == stream, messages.c.number == event.data["number"])
        changed = update(messages).where(*own).values(event=event.id, digest=event.data["digest"])
        id = connection.execute(changed.returning(messages.c.id)).scalar_one()
        word_index.remove(connection, stream, [id])
        message = as_message(event.data)
        word_index.add(connection, stream, _circle(event), {id: message})
        later = (
            messages.c.conversation == names.digest(event.data["conversation"]),
            messages.c.number > event.data["number"],
        )
        is_last = not connection.scalar(select(exists().where(messages.c.stream == stream, *later)))
        ledger.revise_entries(connection, stream, _circle(event), event, message, is_last)
    return _waits(events[0])


_SET_CONVERSATION = text(
    "INSERT INTO handoff_conversations VALUES (:stream, :key, :participants, :seen) "
    "ON CONFLICT (stream, conversation) DO UPDATE "
    "SET participants = excluded.participants, seen = coalesce(excluded.seen, handoff_conversations.seen)"
)


def _set_conversation(
    connection: Connection, stream: int, name: str, participants: list[str], seen: str | None = None
) -> None:
    values = {
        "stream": stream,
        "key": names.digest(name),
        "participants": "\n".join(participants),
        "seen": seen,
    }
    connection.execute(_SET_CONVERSATION, values)


def _readings(connection: Connection, stream: int, events: Events) -> Changes:
    for data in (event.data for event in events):
        _set_conversation(connection, stream, data["conversation"], data["participants"], seen=data["seen"])
    return None


def _summaries(connection: Connection, stream: int, events: Events) -> Changes:
    circle = _circle(events[0])
    rows, places, children = [], [], []
    for event in events:
        node = event.data["node"]
        rows.append(
            {"stream": stream, "circle": circle, "event": event.id, "name": node["id"], "stop": node["end"]}
            | {"layer": node["layer"], "start": node["start"], "at": event.data["at"]}
            | {"recipe": event.data["recipe"]}
        )
        places += [{"which": n, "there": at} for at, n in enumerate(event.data["messages"], node["start"])]
        children += [{"which": child, "above": node["id"]} for child in node.get("children", ())]
        rules_and_pins.add_pointed_out_rules(connection, stream, circle, event)
    connection.execute(insert(nodes), rows)
    if children:
        child = (nodes.c.stream == stream, nodes.c.circle == circle, nodes.c.name == bindparam("which"))
        connection.execute(update(nodes).where(*child).values(parent=bindparam("above")), children)
    if places:
        covered = update(messages).where(messages.c.stream == stream, messages.c.number == bindparam("which"))
        connection.execute(covered.values(position=bindparam("there")), places)
        own = update(circles).where(circles.c.stream == stream, circles.c.circle == circle)
        connection.execute(own.values(summarized=places[-1]["there"] + 1))
    return None


def _briefs(connection: Connection, stream: int, events: Events) -> Changes:
    own = update(circles).where(circles.c.stream == stream, circles.c.circle == _circle(events[0]))
    connection.execute(own.values(brief=events[-1].id))
    return None


def _retractions(connection: Connection, stream: int, events: Events) -> Changes:
    """Take back a circle's episodes from one position on, with all that was made from them."""
    circle, start = _circle(events[0]), min(event.data["start"] for event in events)
    in_tree = (nodes.c.stream == stream, nodes.c.circle == circle)
    gone = select(nodes.c.name).where(*in_tree, nodes.c.stop > start).scalar_subquery().correlate(None)
    connection.execute(update(nodes).where(*in_tree, nodes.c.parent.in_(gone)).values(parent=None))
    connection.execute(delete(nodes).where(*in_tree, nodes.c.stop > start))
    later = (messages.c.stream == stream, messages.c.circle == circle, messages.c.position >= start)
    connection.execute(update(messages).where(*later).values(position=None))
    own = update(circles).where(circles.c.stream == stream, circles.c.circle == circle)
    kept = case((circles.c.summarized > start, start), else_=circles.c.summarized)
    connection.execute(own.values(summarized=kept, brief=None))
    for event in events:  # The notes go, but not the rules that they found in messages that stay.
        rules_and_pins.add_pointed_out_rules(connection, stream, circle, event)
    return _waits(events[0])


def _lessons(connection: Connection, stream: int, events: Events) -> Changes:
    read = update(messages).where(messages.c.stream == stream, messages.c.number == bindparam("which"))
    numbers = [{"which": number} for event in events for number in event.data["messages"]]
    connection.execute(read.values(unlearned=False), numbers)
    return None


def _consolidations(connection: Connection, stream: int, events: Events) -> Changes:
    now = events[-1].time.timestamp()
    unsummarized = exists().where(circles.c.stream == stream, circles.c.summarized < circles.c.messages)
    unlearned = exists().where(messages.c.stream == stream, messages.c.unlearned == True)  # noqa: E712
    is_behind = connection.scalar(select(unsummarized | unlearned))
    return {"consolidated": now, "waiting_since": now if is_behind else None}


def _notes(connection: Connection, stream: int, events: Events) -> Changes:
    for event in events:
        key = {"stream": stream, "kind": event.kind, "key": event.data["key"]}
        if event.data.get("deleted"):
            connection.execute(delete(notes).filter_by(**key))
            continue
        latest = {"event": event.id, "is_open": event.data.get("shared", not event.data.get("done"))}
        statement = upsert(connection, notes).values(key | latest)
        connection.execute(statement.on_conflict_do_update(index_elements=list(key), set_=latest))
    return None


def _settings(connection: Connection, stream: int, events: Events) -> Changes:
    return {name: value for event in events for name, value in event.data.items()}


def _heritage(connection: Connection, stream: int, events: Events) -> Changes:
    for event in events:
        rules_and_pins.add_heritage(connection, stream, _circle(event), event)
    return None


def _amendments(connection: Connection, stream: int, events: Events) -> Changes:
    for event in events:
        rules_and_pins.add_amendment(connection, stream, event)
    return None


def _tombstones(connection: Connection, stream: int, events: Events) -> Changes:
    if rows := [{"stream": stream, "digest": one} for event in events for one in event.data["digests"]]:
        connection.execute(upsert(connection, tombstones).on_conflict_do_nothing(), rows)
    return None


_APPLY: dict[str, Callable[[Connection, int, Events], Changes]] = {
    "message": _messages,
    "revision": _revisions,
    "ingested": _readings,
    "heritage": _heritage,
    "amendment": _amendments,
    "summary": _summaries,
    "brief": _briefs,
    "retraction": _retractions,
    "learned": _lessons,
    "consolidated": _consolidations,
    "settings": _settings,
    "forgotten": _tombstones,
    **dict.fromkeys(NOTES, _notes),
}
