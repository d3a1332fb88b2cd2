"""pydantic-ai's own messages: ``all_messages()`` or ``all_messages_json()``."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import joined, prompt_text
from handoff.formats.data import Record, as_text, message_list, message_records, string, time_of


def detect(data: Any) -> bool:
    return any(one.get("kind") in ("request", "response") and "parts" in one for one in message_records(data))


def read(data: Any, out: Builder) -> None:
    instructions = ""
    for message in out.records(message_list(data)):
        if string(message, "instructions") not in ("", instructions):  # Each request repeats them.
            instructions = message["instructions"]
            out.say("system", instructions)
        parts = list(out.records(message.get("parts")))
        if message.get("kind") == "response":
            _read_response(message, parts, out)
        elif message.get("kind") == "request":
            for part in parts:
                _read_request_part(part, out)
        else:
            out.skip(string(message, "kind"))


def _read_request_part(part: Record, out: Builder) -> None:
    kind, content, time = string(part, "part_kind"), part.get("content"), time_of(part)
    name = string(part, "tool_name")
    if kind in ("system-prompt", "user-prompt"):
        out.say("user" if kind == "user-prompt" else "system", prompt_text(content), time=time)
    elif kind in ("compaction", "capability"):
        out.notice("compaction summary" if kind == "compaction" else kind, as_text(content), time)
    elif kind == "retry-feedback" or (kind == "retry-prompt" and not name):
        out.notice("retry", as_text(content), time)
    elif kind in ("tool-return", "retry-prompt"):
        failed = kind == "retry-prompt" or part.get("outcome") not in (None, "success")
        out.result(content, part.get("tool_call_id"), name, failed=failed)
    elif not kind.endswith(("-delta", "-baseline")):
        out.skip(kind)


def _read_response(message: Record, parts: list[Record], out: Builder) -> None:
    texts, calls, time = [], [], time_of(message)
    for part in parts:
        kind = string(part, "part_kind")
        if kind in ("text", "file"):
            texts.append(string(part, "content") if kind == "text" else "[file]")
        elif kind == "tool-call":
            calls.append(part)
        elif kind.endswith(("-tool-call", "-tool-return")):
            detail = as_text(part.get("args", part.get("content")))
            out.notice("hosted tool", f"{string(part, 'tool_name') or 'tool'} {detail}", time)
        elif kind == "compaction":
            out.notice("compaction summary", string(part, "content"), time)
        elif kind != "thinking":
            out.skip(kind)
    out.say("assistant", joined(texts), time=time)
    for call in calls:
        out.call(string(call, "tool_name"), call.get("args"), call.get("tool_call_id"))


FORMAT = Format(
    "pydantic-ai",
    detect,
    read,
    instead="Pass the output of `handoff seed DOC` as the next run's instructions.",
    keys="kind parts part_kind",
)
