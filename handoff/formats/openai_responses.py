"""OpenAI Responses items: a list, a request body or an Agents SDK session."""

from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_message
from handoff.formats.content import joined, prompt_text, text_of
from handoff.formats.data import (
    Record,
    as_text,
    first,
    items,
    message_list,
    message_records,
    obj,
    records,
    string,
)
from handoff.formats.drafts import DraftCall
from handoff.formats.placing import place_in_chat
from handoff.wrapper import Wrapped

_HOSTED = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)
_SILENT = (
    "reasoning",
    "item_reference",
    "mcp_list_tools",
    "mcp_approval_request",
    "mcp_approval_response",
    "additional_tools",
    "configuration_update",
    "ghost_snapshot",
)


def detect(data: Any) -> bool:
    body = obj(data)
    if _has_text_input(data) or body.get("object") == "response":
        return True
    messages = message_records(data)
    if "input" in body and message_list(data) is body["input"]:
        return not body["input"] or any("role" in item or _is_own(item) for item in messages)
    return any(map(_is_own, messages))


def _has_text_input(data: Any) -> bool:
    return isinstance(obj(data).get("input"), str) and "model" in data and message_list(data) is None


def _is_own(item: Record) -> bool:
    kind = string(item, "type")
    if "role" not in item:
        return (
            kind.endswith(("_call", "_call_output"))
            or (kind == "reasoning" and "summary" in item)
            or (kind == "compaction" and "encrypted_content" in item)
        )
    return any(block.get("type") in ("input_text", "output_text") for block in records(item.get("content")))


def read(data: Any, out: Builder) -> None:
    body = obj(data)
    out.say("system", prompt_text(body.get("instructions")))
    out.say("user", string(body, "input"))
    for item in out.records([*items(message_list(data)), *items(body.get("output"))]):
        read_item(item, out)


def read_item(item: Record, out: Builder, time: datetime | None = None) -> DraftCall | None:
    """Add an item. If it is a call or a result, return the call."""
    kind = string(item, "type")
    id = first(item, "call_id", "callId", "id")
    if kind in _HOSTED:
        # The provider ran it inside one reply, and the agent saw no result.
        asked = as_text(first(item, "action", "queries", "code", "arguments", "revised_prompt"))
        label = f"{string(item, 'name') or kind.removesuffix('_call')} {asked}".strip()
        out.notice("hosted tool", joined([label, as_text(first(item, "error", "output", "outputs"))]), time)
    elif kind.endswith("_call"):
        arguments = first(item, "arguments", "input", "action", "operation")
        return out.call(string(item, "name") or kind.removesuffix("_call"), arguments, id, time)
    elif kind.endswith(("_call_output", "_call_result", "tool_search_output")):
        output = item.get("output")
        if kind == "tool_search_output":
            output = ", ".join(string(tool, "name") for tool in records(item.get("tools")))
        output = [output] if "type" in obj(output) else output
        codes = [obj(run, "outcome").get("exit_code") for run in records(output)]  # Of a shell call.
        failed = item.get("status") == "failed" or any(codes)
        return out.result(output, id, failed=failed, cut_off=item.get("status") == "incomplete")
    elif kind in ("compaction", "compaction_summary"):  # Most are encrypted.
        out.notice("compaction summary", text_of(first(item, "summary", "content", "text")), time)
    elif "role" in item and kind not in _SILENT:
        read_message(item, out, time)
    elif kind not in _SILENT:
        out.skip(kind, item)
    return None


def place(target: Any, seed: Wrapped) -> Any:
    if _has_text_input(target):
        target["input"] = [{"role": "user", "content": target["input"]}]
    return place_in_chat(target, seed)


FORMAT = Format("openai-responses", detect, read, place, keys="type call_id arguments output")
