"""Reading ``{role, content}`` messages. OpenAI's and Anthropic's shapes are often mixed in one log."""

from datetime import datetime
from typing import Any

from handoff.formats.builder import Builder
from handoff.formats.content import block_text, blocks_of, joined, prompt_text, text_of
from handoff.formats.data import Record, as_text, first, items, obj, records, role_of, string, time_of
from handoff.formats.drafts import Draft
from handoff.formats.names import ROLES
from handoff.formats.typed_calls import is_typed_result, read_typed_calls

_CALLS = ("tool_use", "tool_call", "tool-call", "toolCall")
_RESULTS = ("tool_result", "tool-result", "tool_call_response")
_RESULT_ROLES = ("tool", "function", "ipython", "toolresult")
_CALL_ID = ("tool_use_id", "tool_call_id", "toolCallId", "toolUseId", "call_id", "id")
_TOOL_NAME = ("name", "toolName", "tool_name", "function_name")


def read_message(message: Record, out: Builder, time: datetime | None = None) -> None:
    label = role_of(message)
    role = ROLES.get(label)
    time = time or time_of(message)
    content = first(message, "content", "parts", "text", "refusal")
    if role == "assistant":
        draft = read_reply(content, out, string(message, "name"), time)
        read_calls(message, out, draft)
    elif role == "system":
        out.say("system", prompt_text(content), time=time)
    elif role == "user":
        text, reply = prompt_text(read_results(content, out)), out.last_reply
        if not (reply and is_typed_result(text) and read_typed_calls(reply, text, out)):
            out.say("user", text, string(message, "name"), time)
    elif label in _RESULT_ROLES:
        if any(map(_result_in, blocks_of(content))):
            read_results(content, out)
        else:
            _read_result(message | {"id": None, "content": content}, out)
    elif label and (text := text_of(content)):
        out.warn("Kept messages with an unknown role as notices.")
        out.notice(string(message, "role"), f"[{label}]\n{text}", time)
    else:
        out.skip(label or string(message, "type"))


def read_reply(
    content: Any, out: Builder, speaker: str = "", time: datetime | None = None, into: Draft | None = None
) -> Draft:
    """Add an assistant turn, or add more blocks to the turn ``into``."""
    texts: list[str] = []
    calls, results = [], []
    cited = False
    for block in blocks_of(content):
        kind = string(obj(block), "type")
        if call := _call_in(block):
            calls.append(call)
        elif result := _result_in(block):
            results.append(result)
        elif kind.endswith(("_tool_use", "_tool_result")):
            _read_hosted(block, out, time)
        else:
            cited = cited or bool(obj(block).get("citations"))
            texts.append(block_text(block))
    text = "".join(texts) if cited else joined(texts)  # Citations cut a sentence into blocks.
    if into:
        into.texts.append(text)
    draft = into or out.say("assistant", text, speaker, time)
    for call in calls:
        read_call(call, out, draft)
    for result in results:
        _read_result(result, out)
    return draft


def read_calls(message: Record, out: Builder, draft: Draft) -> None:
    """Add the calls that stand beside a message's content."""
    known = {call.id for call in draft.calls if call.id}  # LangChain repeats the content's calls here.
    for call in records(message.get("tool_calls")) or records([message.get("function_call")]):
        if string(call, "id") not in known:
            read_call(call, out, draft)


def read_call(call: Record, out: Builder, draft: Draft) -> None:
    details = obj(call, "function") or obj(call, "custom") or call
    arguments = next((details[key] for key in ("arguments", "input", "args") if key in details), None)
    out.call(string(details, *_TOOL_NAME), arguments, first(call, *_CALL_ID), by=draft)


def read_results(content: Any, out: Builder) -> list[Any]:
    """Give the results among a message's blocks to their calls, and return the other blocks."""
    others = []
    for block in blocks_of(content):
        if result := _result_in(block):
            _read_result(result, out)
        else:
            others.append(block)
    return others


def _call_in(value: Any) -> Record:
    block = obj(value)
    return block if block.get("type") in _CALLS else obj(block, "toolUse")


def _result_in(value: Any) -> Record:
    block = obj(value)
    return block if block.get("type") in _RESULTS else obj(block, "toolResult")


def _read_result(result: Record, out: Builder) -> None:
    output = first(result, "content", "result", "response", "output")
    id = first(result, *_CALL_ID) or next(iter(items(result.get("tool_call_ids"))), None)
    failed = bool(first(result, "is_error", "isError")) or result.get("status") == "error"
    out.result(output, id, string(result, *_TOOL_NAME), failed=failed)


def _read_hosted(block: Record, out: Builder, time: datetime | None) -> None:
    """A tool that the provider ran inside one reply is a notice: the agent made no call."""
    if "input" in block:
        out.notice("hosted tool", f"{string(block, 'name') or 'tool'} {as_text(block['input'])}", time)
        return
    lines = [
        f"{string(found, 'title')} {found['url']}".strip()
        if "url" in found
        else joined([string(found, "text", "stdout", "error_code"), string(found, "stderr")])
        for found in records(blocks_of(block.get("content")))
    ]
    if any(lines):
        out.notice("hosted tool", "\n".join(["[result]", *lines]), time)
