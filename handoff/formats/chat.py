"""Reading ``{role, content}`` messages. OpenAI's and Anthropic's shapes are often mixed in one log."""

import re
from collections.abc import Container
from datetime import datetime
from typing import Any

from handoff.formats.builder import Builder
from handoff.formats.content import block_text, blocks_of, joined, prompt_text, text_of
from handoff.formats.data import Record, as_text, first, items, obj, records, role_of, string, time_of
from handoff.formats.drafts import DraftTurn
from handoff.formats.names import ROLES
from handoff.formats.typed_calls import is_typed_result, read_typed_calls
from handoff.wrapper import inline

_CALLS = ("tool_use", "tool_call", "tool-call", "toolCall")
_RESULTS = ("tool_result", "tool-result", "tool_call_response")
_RESULT_ROLES = ("tool", "function", "ipython", "toolresult")
_CALL_ID = ("tool_use_id", "tool_call_id", "toolCallId", "toolUseId", "call_id", "id")
_WORDS = ("content", "parts", "text", "refusal")
_OTHER_WORDS = ("message", "contents", "body", "value", "msg", "blocks", "data", "payload", "output")
_KNOWN_KEYS = ("tool_calls", "toolCalls", "function_call", "invalid_tool_calls", "tool_call_chunks")
_CALL_FIELD = re.compile(
    r"(?:tool|function)s?_?(?:call|use|used|invocation|request|result|response|run)s?|calls|actions", re.I
)
_TOOL_WORDS = re.compile(r"tool|function", re.I)
_NOT_A_CALL = re.compile(r"approval|reference|addition|removal|server_tool|chunk|invalid", re.I)
_SPEAKER = ("name", "speaker", "author", "sender", "username")
_TOOL_NAME = ("name", "toolName", "tool_name", "function_name")


def read_message(message: Record, out: Builder, time: datetime | None = None) -> None:
    label = role_of(message)
    role = ROLES.get(label)
    time = time or time_of(message)
    content = first(message, *_WORDS)
    speaker = string(message, *_SPEAKER) or string(obj(message, "author"), "name")
    check_keys(message, out)
    if role == "assistant":
        draft = read_reply(content, out, speaker, time)
        read_calls(message, out, draft)
    elif role == "system":
        out.say("system", prompt_text(content), time=time)
    elif role == "user":
        text, reply = prompt_text(read_results(content, out)), out.last_reply
        if not (reply and is_typed_result(text) and read_typed_calls(reply, text, out)):
            out.say("user", text, speaker, time)
    elif label in _RESULT_ROLES:
        if any(map(_result_in, blocks_of(content))):
            read_results(content, out)
        else:
            _read_result(message | {"id": None, "content": content}, out)
    elif label and (text := text_of(content)):
        out.warn("Kept messages with an unknown role as notices.")
        out.notice(string(message, "role"), f"[{label}]\n{text}", time)
    else:
        out.skip(label or string(message, "type"), message)


def read_reply(
    content: Any, out: Builder, speaker: str = "", time: datetime | None = None, into: DraftTurn | None = None
) -> DraftTurn:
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
        elif kind == "compaction":  # The provider's summary of the turns that it dropped.
            out.notice("compaction summary", text_of(first(block, "content", "summary", "text")), time)
        elif kind.endswith(("_tool_use", "_tool_result")):
            _read_hosted(block, out, time)
        else:
            _check_block(block, out)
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


def read_calls(message: Record, out: Builder, draft: DraftTurn) -> None:
    """Add the calls that stand beside a message's content."""
    known = {call.id for call in draft.calls if call.id}  # LangChain repeats the content's calls here.
    for call in records(first(message, "tool_calls", "toolCalls")) or records([message.get("function_call")]):
        if string(call, "id") not in known:
            read_call(call, out, draft)


def read_call(call: Record, out: Builder, draft: DraftTurn) -> None:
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
            _check_block(block, out)
            others.append(block)
    return others


def _check_block(block: Any, out: Builder) -> None:
    """A block of an unknown type becomes a placeholder, which will not do for a call or a result."""
    kind = string(obj(block), "type", "$type", "kind") or next(iter(obj(block)), "")
    if _TOOL_WORDS.search(kind) and not _NOT_A_CALL.search(kind):
        out.misfits[f"content of type '{inline(kind[:40])}'"] = None


def check_keys(message: Record, out: Builder, known: Container[str] = _KNOWN_KEYS) -> None:
    """Note the fields of a message that hold calls, or its only words, where no reader looks."""
    has_words = any(message.get(key) for key in (*_WORDS, "tool_calls", "toolCalls", "function_call"))
    for key, value in message.items():
        holds_calls = _CALL_FIELD.fullmatch(key) and any(records(blocks_of(value)))
        if key not in known and (holds_calls or (value and key in _OTHER_WORDS and not has_words)):
            out.misfits[f"the field '{inline(key[:40])}'"] = None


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
    if "value" in obj(output) or obj(output).get("type") == "execution-denied":  # The Vercel AI SDK's.
        kind = string(output, "type")
        failed = failed or kind.startswith(("error-", "execution-denied"))
        if kind in ("text", "json", "content", "error-text", "error-json"):
            output = output["value"]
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
