"""Plain reads: a search, the messages, and the log."""

import re
from itertools import islice

from handoff import calls
from handoff.errors import InputError
from handoff.memory.db.schema import messages
from handoff.memory.log.audience import View
from handoff.memory.log.events import Event
from handoff.memory.log.stored import load_messages
from handoff.memory.log.stream import Stream
from handoff.memory.recall.bank import Memory, Query
from handoff.memory.recall.banks.search import Search
from handoff.messages import Message

_TOKENS_A_PASSAGE = 200
_WHOLE = 25_000  # Tokens. It clips no tool call of an ordinary size.
_LARGEST_ID = 2**63 - 1


def recall(search: Search, text: str, limit: int) -> list[Memory]:
    view = search.view
    if name := re.fullmatch(r"\[?m([0-9]{1,9})\]?", text.strip()):
        for one in load_messages(view.transaction, view.sees(messages), messages.c.number == int(name[1])):
            message, others = one.message, view.label(one.participants)
            whole = "\n".join(
                [message.text, *(calls.render(call, _WHOLE, _WHOLE) for call in message.tool_calls)]
            )
            speaker = f"{message.who} (with {others})" if others and others != one.person else message.who
            return [Memory(whole.strip(), message.date, speaker, f"m{one.number}")]
    query = Query(view.transaction.stream.name, text, view.audience, limit * _TOKENS_A_PASSAGE)
    return [
        Memory(one.text, one.date, one.label, f"m{one.message}") for one in search.passages(query)[:limit]
    ]


def all_messages(view: View) -> tuple[Message, ...]:
    return tuple(one.message for one in load_messages(view.transaction, view.sees(messages)))


def log(stream: Stream, after: int, limit: int | None) -> list[Event]:
    """The events on the topics that the policy lets be read."""
    if not all(isinstance(one, int) and 0 <= one <= _LARGEST_ID for one in (after, limit or 0)):
        raise InputError(
            "The cursor must be an event's id, or 0 for the start, and a limit cannot be negative."
        )
    with stream.read() as transaction:
        events = transaction.events(after=after)
        return list(islice((event for event in events if stream.access.allows("read", event.topic)), limit))
