"""Making messages fit to store: placed in time, and given to the people who said them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, tzinfo

from handoff.memory import names
from handoff.memory.names import People
from handoff.messages import TASK, Message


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
        return message.role == "user" and message.speaker != TASK and not (is_named and message.speaker)

    return [
        person or (participants[0] if is_theirs(message) else None)
        for message, person in zip(messages, found, strict=True)
    ]


def digest(message: Message) -> str:
    """Leaves out the speaker and the time's zone, which an export changes."""
    time = message.time
    instant = time and (time.timestamp() if time.tzinfo else time.isoformat())
    calls = [call.as_logged for call in message.tool_calls]
    return names.digest(message.role, instant, message.text, calls)
