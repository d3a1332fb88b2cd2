"""Storing the messages of a running agent, whose tool results may come in a later call than their calls."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select

from handoff.formats import Part
from handoff.formats.builder import Answer
from handoff.memory.db.schema import events, messages
from handoff.memory.ingest import preparing
from handoff.memory.ingest.conversation import Conversation
from handoff.memory.ingest.seeds import without_seeds
from handoff.memory.log.events import decode
from handoff.messages import Message
from handoff.summary.redact import redact_history

_LOOK_BACK = 50  # Messages.


def append(conversation: Conversation, part: Part) -> None:
    transaction, now = conversation.transaction, datetime.now(UTC)
    transaction.stream.require("write", conversation.topic)
    joined = {answer.place for answer in part.answers if _join(conversation, answer)}
    history = [message for at, message in enumerate(part.history.messages) if at not in joined]
    said, seeds = without_seeds(history, transaction.stream.own_lineages, conversation.participants)
    ats = preparing.moments(said, transaction.zone, now.timestamp())
    conversation.inherit(seeds, ats[0] if ats else now.timestamp())
    # With no times at all, they are being said now.
    stamp = {} if any(message.time for message in said) else {"stamp": now.isoformat()}
    ids = iter(part.call_ids)
    conversation.add(said, ats, extras=[stamp | _open_calls(message, ids) for message in said])


def _open_calls(message: Message, ids: Iterator[Sequence[str]]) -> dict[str, Any]:
    own = next(ids) if message.tool_calls else ()
    return {"call_ids": own} if any(call.result is None for call in message.tool_calls) else {}


def _join(conversation: Conversation, answer: Answer) -> bool:
    """Give a result to its call: by its id, or else if only one can be meant."""
    transaction = conversation.transaction
    query = select(events.c.data).join(messages, messages.c.event == events.c.id)
    query = query.where(transaction.own(messages), messages.c.conversation == conversation.key)
    for text in transaction.connection.scalars(
        query.order_by(messages.c.number.desc()).limit(_LOOK_BACK)
    ).all():
        data = decode(text)
        if tuple(data["participants"]) != conversation.participants:
            return False
        message = Message.model_validate(data["message"])
        calls = list(message.tool_calls)
        meant = [
            at
            for at, (call, id) in enumerate(zip(calls, data.get("call_ids", ()), strict=False))
            if call.result is None
            and (id == answer.id if id and answer.id else answer.name in ("", call.name))
        ]
        if len(meant) == 1:
            calls[meant[0]] = calls[meant[0]].model_copy(
                update={"result": answer.text, "status": answer.status}
            )
            conversation.complete(
                data["number"],
                redact_history([message.model_copy(update={"tool_calls": tuple(calls)})])[0][0],
            )
            return True
        if calls and not answer.id:  # Without an id, it can only answer the latest turn.
            return False
    return False
