"""Storing the messages of a running agent, whose tool results may come in a later call than their calls."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from handoff.formats import Part
from handoff.formats.builder import Answer
from handoff.memory.ingest.conversation import Conversation, place_in_time
from handoff.memory.ingest.preparing import separate_seeds
from handoff.memory.ingest.tombstones import has_tombstone
from handoff.messages import Message
from handoff.summary.redact import redact_history

_LOOK_BACK = 50  # Messages.


def append_part(conversation: Conversation, part: Part) -> None:
    transaction, now = conversation.transaction, datetime.now(UTC)
    transaction.stream.require("write", conversation.topic)
    joined = {answer.place for answer in part.answers if _join_its_call(conversation, answer)}
    history = [message for at, message in enumerate(part.history.messages) if at not in joined]
    said, seeds = separate_seeds(history, transaction.stream.lineage_prefixes, conversation.participants)
    said_at = place_in_time(said, transaction.zone, now.timestamp())
    seeds = [seed for seed in seeds if not has_tombstone(transaction, seed.event_data["key"])]
    conversation.add_seeds(seeds, said_at[0] if said_at else now.timestamp())
    # With no times at all, they are being said now.
    stamp = {} if any(message.time for message in said) else {"stamp": now.isoformat()}
    ids = iter(part.call_ids)
    conversation.add_messages(
        said, said_at, range(len(said)), [stamp | _keep_call_ids(one, ids) for one in said]
    )


def _keep_call_ids(message: Message, ids: Iterator[Sequence[str]]) -> dict[str, Any]:
    """A message that awaits a result keeps its call ids, so that a later append can find the call."""
    own = next(ids) if message.tool_calls else ()
    return {"call_ids": own} if any(call.result is None for call in message.tool_calls) else {}


def _join_its_call(conversation: Conversation, answer: Answer) -> bool:
    """Give a result to its call: by its id, or else if only one can be meant."""
    for data in conversation.load_latest(_LOOK_BACK):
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
            result = {"result": answer.text, "status": answer.status}
            calls[meant[0]] = calls[meant[0]].model_copy(update=result)
            (answered,), _ = redact_history([message.model_copy(update={"tool_calls": tuple(calls)})])
            conversation.complete_message(data["number"], answered)
            return True
        if calls and not answer.id:  # Without an id, it can only answer the latest turn.
            return False
    return False
