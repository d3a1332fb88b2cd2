"""LangChain and LangGraph messages: objects, ``dumpd``, ``messages_to_dict`` or a graph's state."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_message
from handoff.formats.content import blocks_of, opens_with_seed
from handoff.formats.data import Record, as_text, items, message_list, obj, records, string

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "function"}


def _find_messages(data: Any) -> list[Any]:
    return message_list(obj(data, "channel_values") or data) or []


def _unpack_message(record: Record) -> tuple[str, Record]:
    """A message's kind, such as "ai", and its fields."""
    if record.get("type") == "constructor":
        name, fields = as_text(next(reversed(items(record.get("id"))), "")), obj(record, "kwargs")
    else:
        name, fields = string(record, "type"), obj(record, "data") or record
    return name.lower().removesuffix("chunk").removesuffix("message"), fields


def detect(data: Any) -> bool:
    unpacked = (_unpack_message(record) for record in records(_find_messages(data)) if "role" not in record)
    return any(kind in _ROLES and "content" in fields for kind, fields in unpacked)


def read(data: Any, out: Builder) -> None:
    for record in out.records(_find_messages(data)):
        kind, fields = _unpack_message(record)
        role = _ROLES.get(kind) or string(fields, "role") or ("user" if kind == "user" else "")
        if role:
            read_message(_as_chat(role, fields), out)
        elif kind != "remove":
            out.skip(kind)


def without_preface(content: Any, extra: Record) -> Any:
    """SummarizationMiddleware writes a sentence before the summary, which would hide a seed."""
    if extra.get("lc_source") == "summarization" and isinstance(content, str):
        summary = content.partition("\n\n")[2]
        if opens_with_seed(summary):
            return summary
    return content


def _as_chat(role: str, fields: Record) -> Record:
    extra = obj(fields, "additional_kwargs")
    calls = [*records(fields.get("tool_calls")), *records(fields.get("invalid_tool_calls"))]
    message = fields | {
        "role": role,
        "content": without_preface(fields.get("content"), extra),
        "tool_calls": calls or extra.get("tool_calls"),
        "function_call": extra.get("function_call"),
    }
    if calls:  # The provider's own blocks repeat them.
        blocks = blocks_of(fields.get("content"))
        repeats = ("tool_use", "tool_call", "function_call")
        message["content"] = [block for block in blocks if obj(block).get("type") not in repeats]
    return message


FORMAT = Format(
    "langchain", detect, read, instead="Add the output of `handoff seed DOC` to the thread as a HumanMessage."
)
