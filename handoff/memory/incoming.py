"""Making messages fit to store: redacted, placed in time, given to people, and freed of seeds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from handoff import lines
from handoff.document import Entry, Rule
from handoff.memory import names
from handoff.memory.names import People
from handoff.messages import Message
from handoff.summary.inherit import inherit
from handoff.summary.ledger import build_ledger
from handoff.summary.redact import redact, redact_text
from handoff.wrapper import Wrapped, printable, unwrap_all

_TASK = "task"  # The speaker of a seed's task, which a program wrote and no participant said.


@dataclass(frozen=True)
class Legacy:
    """What another agent's seed or document brings besides messages."""

    lineage: Sequence[str]
    pins: Sequence[str]
    rules: Sequence[Rule]
    ledger: Sequence[Entry]
    notice: Message | None = None
    is_own: bool = False

    def data(self) -> dict[str, Any]:
        data = {
            "lineage": list(self.lineage),
            "pins": [redact_text(pin) for pin in self.pins],
            "rules": [_redacted(rule) for rule in self.rules],
            "ledger": [_redacted(entry) for entry in self.ledger],
        }
        return {"key": names.digest(data, self.notice and self.notice.text), **data}


def _redacted(value: Rule | Entry) -> dict[str, Any]:
    data = value.model_dump(exclude={"message"}, exclude_defaults=True)
    return {name: redact_text(text) for name, text in data.items()}


def legacy_of(seed: Wrapped) -> Legacy:
    told, heritage = inherit([Message(role="user", text=seed.text)])
    ledger = build_ledger([], heritage)
    # Search reads only messages, so the notice gets the requests too.
    asked = [
        lines.dated(e.date, f"user: {e.text}{lines.ARROW}{e.note}") for e in ledger if e.kind == "request"
    ]
    notice = told[0].model_copy(update={"text": "\n".join([told[0].text, *asked]).strip()})
    return Legacy(seed.lineage, heritage.pins, heritage.rules, ledger, notice)


def without_seeds(history: Sequence[Message], agent: str) -> tuple[list[Message], list[Legacy]]:
    """The redacted messages, and what their seeds brought. As messages, seeds would count as evidence."""
    messages: list[Message] = []
    legacies = []
    for at, message in enumerate(history):
        seeds, rest = unwrap_all(message.text) if message.role != "assistant" else ([], message.text)
        for seed in seeds:
            is_own = seed.lineage[0].startswith(names.lineage(agent))
            if not is_own or any(lines.heading(title) in seed.body for title in (lines.STORY, lines.TAIL)):
                legacies.append(replace(legacy_of(seed), is_own=is_own))
            if seed.task and seed.task not in (rest, *(later.text for later in history[at + 1 : at + 2])):
                messages.append(
                    Message(role="user", speaker=_TASK, time=message.time, text=redact_text(seed.task))
                )
        if not seeds or rest or message.tool_calls:
            speaker = message.speaker and redact_text(message.speaker)
            messages.append(redact(message.model_copy(update={"text": rest, "speaker": speaker})))
    return messages, legacies


def file_name(path: Path, number: int) -> str:
    """The name of a file's conversation."""
    name = printable(str(path.resolve()).encode(errors="replace").decode())
    return f"{name}#{number}" if number else name


def _seconds(time: datetime | None, zone: tzinfo) -> float | None:
    if time is None:
        return None
    with suppress(OverflowError, ValueError):
        return (time if time.tzinfo else time.replace(tzinfo=zone)).timestamp()
    return None


def moments(messages: Sequence[Message], zone: tzinfo, now: float) -> list[float]:
    """When each counts as said. These never run backward, so sorting by them keeps the given order."""
    given = [_seconds(message.time, zone) for message in messages]
    given = [seconds and min(seconds, now) for seconds in given]  # A wrong clock must not keep one last.
    latest = next((seconds for seconds in given if seconds is not None), now)
    return [latest := latest if seconds is None else max(latest, seconds) for seconds in given]


def persons(messages: Sequence[Message], participants: People) -> list[str | None]:
    """The participant who said each message, where that is sure."""

    def named(message: Message) -> str | None:
        if message.speaker is None or message.role == "system":
            return None
        who = message.speaker
        if who in participants:
            return who
        alike = [one for one in participants if who.casefold() == one.casefold() or who.endswith(f" ({one})")]
        return alike[0] if len(alike) == 1 and message.role == "user" else None

    found = [named(message) for message in messages]
    if len(participants) != 1:
        return found
    # With one participant, a user's turn is theirs under any name, unless it stands beside their own.
    is_named = any(found)

    def is_theirs(message: Message) -> bool:
        return message.role == "user" and message.speaker != _TASK and not (is_named and message.speaker)

    return [
        person or (participants[0] if is_theirs(message) else None)
        for message, person in zip(messages, found, strict=True)
    ]


def digest(message: Message) -> str:
    """Leaves out the speaker and the time's zone, which an export changes."""
    time = message.time
    instant = time and (time.timestamp() if time.tzinfo else time.isoformat())
    calls = [call.model_dump(mode="json") for call in message.tool_calls]
    return names.digest(message.role, instant, message.text, calls)
