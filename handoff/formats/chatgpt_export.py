"""Conversations from ChatGPT's data export."""

import re
from itertools import groupby
from typing import Any

from handoff.formats.base import Format
from handoff.formats.branches import walk_branch
from handoff.formats.builder import Builder
from handoff.formats.content import blocks_of, joined, text_of
from handoff.formats.data import Record, obj, records, role_of, string, time_of

_CITATION = re.compile("【[^【】†\n]{0,40}†[^【】\n]{0,200}】|\ue200[^\ue200\ue201]{0,400}\ue201")
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]{0,60}", ?"([^"]{0,200})"[^\ue200\ue201]{0,400}\ue201')
_SPAN_MARKS = dict.fromkeys(range(0xE200, 0xE210))  # Such as those around a span that a citation backs.


def detect(data: Any) -> bool:
    return any("message" in obj(node) for node in obj(data, "mapping").values())


def read(data: Any, out: Builder) -> None:
    out.id = string(obj(data), "conversation_id", "id")
    nodes = {id: obj(node) for id, node in obj(data, "mapping").items()}
    leaf = string(obj(data), "current_node")
    if nodes and leaf not in nodes:
        leaf = max(reversed(nodes), key=lambda id: _creation_time(nodes[id]))
    messages = [obj(node, "message") for node in walk_branch(nodes, leaf, "parent") if obj(node, "message")]
    for is_output, run in groupby(messages, key=lambda message: role_of(obj(message, "author")) == "tool"):
        if is_output:
            _read_output(list(run), out)
        else:
            for message in run:
                _read_message(message, out)


def _read_output(messages: list[Record], out: Builder) -> None:
    """One call's output can take several messages, such as a chart and a printed value."""
    failed = any(
        obj(message, "content").get("content_type") == "system_error"
        or string(obj(message, "metadata", "aggregate_result"), "status").startswith("failed")
        for message in messages
    )
    text = joined(_content_text(obj(message, "content")) for message in messages)
    out.result(text, name=string(obj(messages[0], "author"), "name"), failed=failed)


def _creation_time(node: Record) -> float:
    created = obj(node, "message").get("create_time")
    return created if isinstance(created, int | float) else 0


def _read_message(message: Record, out: Builder) -> None:
    author, content, time = obj(message, "author"), obj(message, "content"), time_of(message)
    role, kind, text = role_of(author), string(content, "content_type"), _content_text(content)
    recipient = string(message, "recipient") or "all"
    if kind in ("thoughts", "reasoning_recap"):
        return
    if kind == "model_editable_context":
        out.notice("memory", string(content, "model_set_context"), time)
    elif kind == "user_editable_context":
        out.say("system", joined([string(content, "user_profile"), string(content, "user_instructions")]))
    elif role == "assistant" and recipient != "all":
        out.call(recipient, text, time=time)
    elif role == "assistant":
        out.say("assistant", _CITATION.sub("", _ENTITY.sub(r"\1", text)).translate(_SPAN_MARKS), time=time)
    elif role == "user":
        files = records(obj(message, "metadata").get("attachments"))
        out.say("user", joined([text, *(f"[file: {string(file, 'name')}]" for file in files)]), time=time)
    elif role == "system":
        out.say("system", text, time=time)
    else:
        out.skip(role)


def _content_text(content: Record) -> str:
    parts = [
        part | {"type": "text" if "text" in part else part.get("content_type")}
        if isinstance(part, dict)
        else part
        for part in blocks_of(content.get("parts"))
    ]
    return text_of(parts) or joined([string(content, "url"), string(content, "text", "result", "content")])


FORMAT = Format(
    "chatgpt-export",
    detect,
    read,
    instead="Paste the output of `handoff seed DOC` into a new ChatGPT chat.",
    keys="mapping current_node title parent message",
)
