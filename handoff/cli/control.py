"""``handoff agents``, ``log``, ``forget`` and ``replay``."""

import json
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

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


def _age(time: datetime | None, otherwise: str) -> str:
    if time is None:
        return otherwise
    seconds = (datetime.now(UTC) - time).total_seconds()
    unit, size = next(
        (one for one in (("d", 86400), ("h", 3600), ("min", 60)) if seconds >= one[1]), ("s", 1)
    )
    return f"{max(seconds, 0) // size:.0f} {unit}"


def agents(as_json: options.Json = False, db: options.Db = None) -> None:
    """List the stored agents, and how stale each one's summaries are."""
    with open_store(db, may_create=db is None) as store:
        found = store.agents()
    if as_json:
        return result(_as_json(list(map(asdict, found))))
    if not found:
        return say("The store has no agents. Add one with `handoff ingest` or `handoff nightly`.")
    rows = [("AGENT", "MESSAGES", "UNSUMMARIZED", "STALE FOR", "SINCE CONSOLIDATED")] + [
        (
            one.name,
            f"{one.messages:,}",
            f"{one.unsummarized:,}",
            _age(one.waiting_since, "-"),
            _age(one.consolidated, "never"),
        )
        for one in found
    ]
    widths = [min(max(map(len, column)), 60) for column in zip(*rows, strict=True)]
    lines = ("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
    return result("\n".join(lines))


def _gist(event: "Event") -> str:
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
                result(_as_json(asdict(event)) if as_json else inline(f"{start} {_gist(event)[:_GIST]}"))
            after = events[-1].id


def forget(
    agent: options.AgentName,
    person: Annotated[str | None, Option(help="Erase only this person's messages and block.")] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    db: options.Db = None,
) -> None:
    """Erase an agent or a person, with the summaries and index entries made from them."""
    whom = printable(agent if person is None else f"{person} from the memory of {agent}")
    if not yes and not sys.stdin.isatty():
        raise InputError(f"This erases {whom} for good. Add --yes to go ahead.")
    with open_store(db) as store:
        if not yes:
            typer.confirm(f"Erase {whom} for good?", abort=True, err=True)
        done = store.agent(agent).forget(person)
    if not (done.messages or done.blocks):
        say(f"Warning: the store had no message or block of {person or agent}. Check the spelling.")
    summaries = counted(done.summaries, "summary", "summaries")
    erased = f"Erased {counted(done.messages, 'message')}, {summaries} and {counted(done.blocks, 'block')}."
    result(printable("\n- ".join([f"{erased} This cannot reach:", *done.out_of_reach])))


def replay(db: options.Db = None) -> None:
    """Make the store's views and indexes again from its event log. No model is called."""
    with open_store(db) as store:
        store.replay()
        say(f"Replayed {counted(len(store.agents()), 'agent')}.")
