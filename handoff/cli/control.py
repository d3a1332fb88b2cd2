"""``handoff agents``, ``log``, ``forget`` and ``replay``."""

import json
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from handoff.cli import options
from handoff.cli.output import result, say
from handoff.cli.stored import open_store
from handoff.errors import InputError
from handoff.text import counted
from handoff.wrapper import inline, printable

if TYPE_CHECKING:
    from handoff.memory.log.events import Event

_PAGE = 1000
_GIST = 100  # Characters.


def _as_json(value: object) -> str:
    return json.dumps(value, default=datetime.isoformat)


def _describe_age(time: datetime | None) -> str:
    if time is None:
        return "-"
    seconds = (datetime.now(UTC) - time).total_seconds()
    unit, size = next(
        (one for one in (("d", 86400), ("h", 3600), ("min", 60)) if seconds >= one[1]), ("s", 1)
    )
    return f"{max(seconds, 0) // size:.0f} {unit}"


def agents(audience: options.Audience = None, as_json: options.Json = False, db: options.Db = None) -> None:
    """List the stored agents: when each was last active, how stale its summaries are, and its title."""
    with open_store(db, may_create=db is None) as store:
        found = store.agents(audience=audience)
    if as_json:
        return result(_as_json(list(map(asdict, found))))
    if not found:
        return say("The store has no agents. Add one with `handoff ingest` or `handoff nightly`.")
    rows = [("AGENT", "LAST ACTIVE", "MESSAGES", "UNSUMMARIZED", "STALE FOR", "TITLE")] + [
        (
            one.name,
            f"{one.active.astimezone():%Y-%m-%d %H:%M}" if one.active else "-",
            f"{one.messages:,}",
            f"{one.unsummarized:,}",
            _describe_age(one.waiting_since),
            one.title,
        )
        for one in found
    ]
    widths = [min(max(map(len, column)), 60) for column in zip(*rows, strict=True)]
    cells = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:]), row[-1]] for row in rows)
    return result("\n".join("  ".join(line).rstrip() for line in cells))


def _describe_event(event: "Event") -> str:
    data = event.data
    if "message" in data:
        message = data["message"]
        tools = "".join(f" [{call['name']}]" for call in message.get("tool_calls", ()))
        who = data.get("person") or message.get("speaker") or message["role"]
        return f"m{data['number']} {who}: {message.get('text', '')}{tools}"
    if "node" in data:
        return f"{data['node']['id']} {data['node']['text']}"
    if "digests" in data:
        return str(data["whom"])
    return str(data.get("text", _as_json(data)))


def log(
    agent: options.AgentName,
    after: Annotated[int, Option(min=0, metavar="N", help="Start after the event with this id.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print each event whole, as a line of JSON.")] = False,
    db: options.Db = None,
) -> None:
    """Print a stored agent's events: id, time, author, kind, topic and how each begins."""
    with open_store(db) as store:
        stored = store.agent(agent)
        if not stored.log(limit=1):
            raise InputError(f"The store has no agent {agent!r}. See `handoff agents`.")
        while events := stored.log(after, _PAGE):
            for event in events:
                start = (
                    f"{event.id} {event.time:%Y-%m-%dT%H:%M:%SZ} {event.author} {event.kind} {event.topic}"
                )
                result(
                    _as_json(asdict(event))
                    if as_json
                    else inline(f"{start} {_describe_event(event)[:_GIST]}")
                )
            after = events[-1].id


def forget(
    agent: Annotated[
        str | None, Argument(metavar="[AGENT]", help="Without one, the options apply to every agent.")
    ] = None,
    person: Annotated[str | None, Option(help="Erase only this person's messages and block.")] = None,
    conversation: Annotated[
        str | None, Option(metavar="NAME", help="Erase only this conversation: its name, id or file.")
    ] = None,
    before: Annotated[str | None, Option(metavar="DATE", help="Erase only what was said before it.")] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    db: options.Db = None,
) -> None:
    """Erase an agent, a person, a conversation or the past, with all that was made from it."""
    from handoff.memory.forget.selection import select_messages

    selection = select_messages(person, conversation, before)
    if agent is None and selection.is_everything:
        raise InputError("Say what to forget: an AGENT, --person, --conversation or --before.")
    what = f"everything {selection} in {agent or 'every agent'}" if str(selection) else str(agent)
    if not yes and not sys.stdin.isatty():
        raise InputError(f"This erases {printable(what)} for good. Add --yes to go ahead.")
    with open_store(db) as store:
        if not yes:
            typer.confirm(f"Erase {printable(what)} for good?", abort=True, err=True)
        holder = store if agent is None else store.agent(agent)
        done = holder.forget(person, conversation=conversation, before=before)
    counts = [counted(done.messages, "message"), counted(done.summaries, "summary", "summaries")]
    counts += [counted(done.whiteboard_items, "whiteboard item")] if done.whiteboard_items else []
    where = f" from {counted(len(done.agents), 'agent')}" if agent is None else ""
    erased = f"Erased {', '.join(counts)} and {counted(done.blocks, 'block')}{where}."
    result(printable("\n- ".join([f"{erased} This cannot reach:", *done.out_of_reach])))


def replay(db: options.Db = None) -> None:
    """Make the store's views and indexes again from its event log. No model is called."""
    with open_store(db) as store:
        store.replay()
        say(f"Replayed {counted(len(store.agents()), 'agent')}.")
