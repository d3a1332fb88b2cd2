"""Goose sessions: an export, an older JSONL log, or the tables of ``sessions.db``."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import block_text, joined, text_of
from handoff.formats.data import (
    Record,
    decode_json,
    items,
    message_list,
    obj,
    parse_time,
    records,
    role_of,
    string,
)
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools

_REQUESTS = ("toolRequest", "frontendToolRequest")
_NOT_WORDS = (*_REQUESTS, "toolResponse", "toolConfirmationRequest", "actionRequired", "systemNotification")


def _find_messages(data: Any) -> list[Any]:
    return (
        items(obj(data, "conversation").get("messages"))
        or items(obj(data).get("conversation"))
        or message_list(data)
        or []
    )


def _is_database(data: Any) -> bool:
    return "sessions" in obj(data) and any("content_json" in row for row in records(data.get("messages")))


def detect(data: Any) -> bool:
    if _is_database(data):
        return True
    messages = records(_find_messages(data))
    blocks = (block for message in messages for block in records(message.get("content")))
    has_header = any("working_dir" in one for one in (obj(data), *messages[:1])) and bool(messages)
    return has_header or any(block.get("type") in ("toolRequest", "toolResponse") for block in blocks)


def read(data: Any, out: Builder) -> None:
    out.locate(string(obj(data), "working_dir"))
    for message in out.records(_find_messages(data)):
        time, blocks = parse_time(message.get("created")), records(message.get("content"))
        if not out.id and time and string(obj(data), "id"):
            out.id = f"{data['id']}/{message['created']}"  # Each machine counts its sessions from 1.
        out.locate(string(message, "working_dir"))
        texts = [block_text(block) for block in blocks if block.get("type") not in _NOT_WORDS]
        if obj(message, "metadata").get("userVisible") is False and role_of(message) == "user":
            out.notice("harness", joined(texts), time)
        elif role_of(message) == "user":
            read_prompt(texts, out, time)
        elif role_of(message) == "assistant":
            out.say("assistant", "".join(texts), time=time)
        elif "working_dir" not in message:
            out.skip(role_of(message), message)
        for block in blocks:
            _read_tool_block(block, out)


def _read_tool_block(block: Record, out: Builder) -> None:
    if block.get("type") in _REQUESTS:
        request = obj(block, "toolCall", "value")
        out.call(string(request, "name"), request.get("arguments"), block.get("id"))
    elif block.get("type") == "toolResponse":
        result, value = obj(block, "toolResult"), obj(block, "toolResult", "value")
        content = value.get("content", result.get("value"))
        # A tool may say the same thing twice: once to the model and once to the user.
        for_model = [one for one in records(content) if obj(one, "annotations").get("audience") != ["user"]]
        failed = result.get("status") == "error" or bool(value.get("isError"))
        out.result(result.get("error") or text_of(for_model), block.get("id"), failed=failed)


def split(data: Any) -> list[Record]:
    """The rows of ``sessions.db``, as an export has them. Sessions with no message are left out."""
    if not _is_database(data):
        return []
    talks: dict[str, list[Record]] = {}
    for row in records(data["messages"]):
        content, metadata = decode_json(row.get("content_json")), decode_json(row.get("metadata_json"))
        message = {"role": row.get("role"), "created": row.get("created_timestamp")}
        talks.setdefault(string(row, "session_id"), []).append(
            message | {"content": content, "metadata": metadata}
        )
    return [
        row | {"conversation": talks[string(row, "id")]}
        for row in records(data["sessions"])
        if string(row, "id") in talks
    ]


TOOLS = name_tools(
    edits="text_editor write edit", runs="shell", plans="todo_write", looks="tree analyze delegate load_skill"
)
FORMAT = Format("goose", detect, read, split=split, tools=TOOLS, keys="working_dir conversation role content")
