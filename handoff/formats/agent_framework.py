"""Microsoft Agent Framework threads and durable agents' state, in .NET's or Python's spelling."""

from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import block_text, joined
from handoff.formats.data import Record, first, items, message_list, obj, records, role_of, string, time_of
from handoff.formats.names import ROLES
from handoff.formats.tools import plain_name

_HOLDERS = (
    ("storeState",),
    ("chatHistoryProviderState",),
    ("stateBag", "InMemoryChatHistoryProvider"),
    ("chat_message_store_state",),
    ("state", "in_memory"),
    ("state",),
)
_SILENT = ("reasoning", "textreasoning", "usage", "functionapprovalrequest", "functionapprovalresponse")


def _find_messages(data: Any) -> list[Record]:
    if entries := records(obj(data, "data").get("conversationHistory")):
        # A request's messages have no time of their own.
        return [
            {"createdAt": one.get("createdAt")} | said
            for one in entries
            for said in records(one.get("messages"))
        ]
    held = (items(obj(data, *path).get("messages")) for path in _HOLDERS)
    return records(next(filter(None, held), None) or message_list(data))


def detect(data: Any) -> bool:
    return any("role" in message and records(message.get("contents")) for message in _find_messages(data))


def read(data: Any, out: Builder) -> None:
    out.id = string(obj(data), "session_id", "conversationId", "service_thread_id")
    for message in _find_messages(data):
        label, time = role_of(message) or string(obj(message, "role"), "value"), time_of(message)
        contents = [
            (plain_name(string(one, "$type", "type")), one) for one in records(message.get("contents"))
        ]
        text = joined(_read_words(kind, content, out, time) for kind, content in contents)
        role = ROLES.get(label)
        if role:
            out.say(
                role, text, string(message, "authorName", "author_name") if role != "system" else None, time
            )
        else:
            out.notice(label, text, time)
        for kind, content in contents:
            id, error = first(content, "callId", "call_id"), content.get("exception")
            if kind == "functioncall":
                out.call(string(content, "name"), content.get("arguments"), id, time)
            elif kind == "functionresult":
                out.result(first(content, "result", "exception"), id, failed=bool(error))


def _read_words(kind: str, content: Record, out: Builder, time: datetime | None) -> str:
    if kind == "error":
        out.notice("error", string(content, "message"), time)
    elif kind not in (*_SILENT, "functioncall", "functionresult"):
        return block_text(content | {"type": kind})
    return ""


FORMAT = Format("agent-framework", detect, read, keys="messages role contents")
