"""Letta agent files (``.af``), with their memory blocks, and messages from Letta's API."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_call
from handoff.formats.content import blocks_of, joined, text_of, without_tag
from handoff.formats.data import (
    Record,
    as_text,
    decode_json,
    first,
    items,
    message_list,
    message_records,
    obj,
    records,
    role_of,
    string,
    time_of,
)

_SPEECH = "send_message"
_API_ROLES = {
    "system_message": "system",
    "user_message": "user",
    "assistant_message": "assistant",
    "tool_call_message": "assistant",
    "approval_request_message": "approval",
    "approval_response_message": "approval",
    "tool_return_message": "tool",
    "summary_message": "summary",
    "reasoning_message": "reasoning",
    "hidden_reasoning_message": "reasoning",
}
_AGENT_KEYS = {"core_memory", "in_context_message_indices", "in_context_message_ids", "memory_blocks"}


def detect(data: Any) -> bool:
    keys = obj(data).keys()
    if keys >= {"agents", "blocks"} or keys & _AGENT_KEYS:
        return True
    return any(string(message, "message_type") in _API_ROLES for message in message_records(data))


def split(data: Any) -> list[Any]:
    """Each agent of a newer file, with its own blocks, as an older file has it."""
    blocks = {string(block, "id"): block for block in records(obj(data).get("blocks"))}
    return [
        agent
        | {"core_memory": [blocks[id] for id in map(as_text, items(agent.get("block_ids"))) if id in blocks]}
        for agent in records(obj(data).get("agents"))
    ]


def read(data: Any, out: Builder) -> None:
    agent = obj(data)
    # The system messages are this prompt again and again, with copies of the blocks.
    out.say("system", string(agent, "system"))
    for block in records(first(agent, "core_memory", "memory_blocks")):
        out.notice(f"memory block: {string(block, 'label')}", string(block, "value"))
    speaks_by_tool = any(
        _tool_name(call) == _SPEECH for one in message_records(data) for call in _find_calls(one)
    )
    speeches: set[str] = set()
    for message in out.records(message_list(data)):
        role = role_of(message) or _API_ROLES.get(string(message, "message_type"), "")
        if role == "user":
            _read_user(message, out)
        elif role in ("assistant", "approval"):
            _read_assistant(message, out, speaks_by_tool, speeches)
            answers = [message, *records(message.get("approvals"))]
            for reason in dict.fromkeys(string(one, "denial_reason", "reason") for one in answers):
                if reason:
                    out.say("user", reason, time=time_of(message))
        elif role == "tool":
            _read_returns(message, out, speeches)
        elif role == "summary":
            out.notice("compaction summary", text_of(first(message, "summary", "content")), time_of(message))
        elif role not in ("system", "reasoning"):
            out.skip(role or string(message, "message_type"))


def _find_calls(message: Record) -> list[Record]:
    return records(blocks_of(first(message, "tool_calls", "tool_call")))


def _tool_name(call: Record) -> str:
    return string(obj(call, "function") or call, "name")


def _read_user(message: Record, out: Builder) -> None:
    text = without_tag(text_of(message.get("content")), "system-reminder")
    packed = obj(decode_json(text))
    kind, time = packed.get("type"), time_of(message)
    if kind == "system_alert":
        out.notice("system alert", string(packed, "message"), time)
    elif kind not in ("login", "heartbeat"):
        words = text_of(packed.get("message")) if kind == "user_message" else text
        out.say("user", words, string(message, "name"), time)


def _read_assistant(message: Record, out: Builder, speaks_by_tool: bool, speeches: set[str]) -> None:
    calls = _find_calls(message)
    # Beside a call, an older agent's content is its inner monologue.
    texts = [] if speaks_by_tool and calls else [text_of(message.get("content"))]
    for call in calls:
        if _tool_name(call) == _SPEECH:
            arguments = decode_json((obj(call, "function") or call).get("arguments"))
            texts.append(string(obj(arguments), "message") or as_text(arguments))
            speeches.add(string(call, "id", "tool_call_id"))
    draft = out.say("assistant", joined(texts), time=time_of(message))
    for call in calls:
        if _tool_name(call) != _SPEECH:
            speeches.discard(string(call, "id", "tool_call_id"))
            read_call(call, out, draft)


def _read_returns(message: Record, out: Builder, speeches: set[str]) -> None:
    for returned in records(message.get("tool_returns")) or [message]:
        id = string(returned, "tool_call_id") or string(message, "tool_call_id")
        if id in speeches:
            continue
        text = text_of(first(returned, "func_response", "tool_return") or message.get("content"))
        packed = obj(decode_json(text))
        is_packed = packed.keys() >= {"status", "message"}
        failed = returned.get("status") == "error" or (is_packed and packed["status"] == "Failed")
        out.result(packed["message"] if is_packed else text, id, string(message, "name"), failed=failed)


FORMAT = Format(
    "letta",
    detect,
    read,
    split=split,
    instead="Import it into Letta, then add the output of `handoff seed DOC` as a memory block.",
    keys="agents blocks messages",
)
