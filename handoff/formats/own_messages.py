"""handoff's own messages: ``Message`` values, or the output of ``handoff read --json``."""

from typing import Any

from pydantic import ValidationError

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_message
from handoff.formats.data import message_list, message_records, plain
from handoff.formats.drafts import DraftCall
from handoff.messages import Message


def detect(data: Any) -> bool:
    return any(message.keys() >= {"role", "text", "tool_calls"} for message in message_records(data))


def read(data: Any, out: Builder) -> None:
    for record in out.records(message_list(data)):
        try:
            message = Message.model_validate(plain(record))
        except ValidationError:
            read_message(record, out)  # A plain chat message, appended to ours.
            continue
        draft = out.say(message.role, message.text, message.speaker, message.time)
        draft.calls += [
            DraftCall(call.name, call.arguments, "", call.result, call.status, effect=call.effect)
            for call in message.tool_calls
        ]


FORMAT = Format("messages", detect, read)
