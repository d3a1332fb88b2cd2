"""Conversations from claude.ai's data export."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.branches import walk_branch
from handoff.formats.builder import Builder
from handoff.formats.chat import read_reply
from handoff.formats.content import joined, prompt_text, without_tag
from handoff.formats.data import Record, first, obj, records, string, time_of


def detect(data: Any) -> bool:
    return "chat_messages" in obj(data)


def read(data: Any, out: Builder) -> None:
    out.id = string(obj(data), "uuid")
    for message in _keep_live_branch(list(out.records(obj(data).get("chat_messages"))), obj(data)):
        sender, time = string(message, "sender").lower(), time_of(message)
        content = first(message, "content", "text")
        if sender == "assistant":
            draft = read_reply(content, out, time=time)
            draft.texts = [without_tag(text, "antThinking").strip() for text in draft.texts]
        elif sender in ("human", "user"):
            files = [f"[file: {string(file, 'file_name')}]" for file in records(message.get("files"))]
            for file in records(message.get("attachments")):
                label = f"[file: {string(file, 'file_name')}]"
                out.notice("attachment", joined([label, string(file, "extracted_content")]), time)
            out.say("user", joined([prompt_text(content) or string(message, "text"), *files]), time=time)
        else:
            out.skip(sender)


def _keep_live_branch(messages: list[Record], conversation: Record) -> list[Record]:
    """Without the branches that the user left, where the file says which those are."""
    if not all("parent_message_uuid" in message for message in messages):
        return messages
    nodes = {string(message, "uuid"): message for message in messages}
    leaf = string(conversation, "current_leaf_message_uuid")
    return (walk_branch(nodes, leaf, "parent_message_uuid") if leaf else []) or messages


FORMAT = Format(
    "claude-ai",
    detect,
    read,
    instead="Paste the output of `handoff seed DOC` into a new chat.",
    keys="chat_messages sender text",
)
