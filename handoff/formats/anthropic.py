"""Anthropic messages: a list or a request body."""

from functools import partial
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_message
from handoff.formats.content import prompt_text
from handoff.formats.data import message_list, message_records, obj, records, role_of, string
from handoff.formats.placing import place_in_chat
from handoff.formats.tools import name_tools

_OWN_BLOCKS = ("tool_use", "tool_result", "thinking", "compaction")


def detect(data: Any) -> bool:
    messages = [message for message in message_records(data) if role_of(message)]
    if any(role_of(message) == "tool" or message.get("tool_calls") for message in messages):
        return False
    if "system" in obj(data) and (messages or message_list(data) == []):
        return True
    blocks = (block for message in messages for block in records(message.get("content")))
    return any(string(block, "type").endswith(_OWN_BLOCKS) or "source" in block for block in blocks)


def read(data: Any, out: Builder) -> None:
    out.say("system", prompt_text(obj(data).get("system")))
    for message in out.records(message_list(data)):
        read_message(message, out)


TOOLS = name_tools(edits="str_replace_based_edit_tool text_editor", runs="bash")
FORMAT = Format("anthropic", detect, read, partial(place_in_chat, alternate=True, as_block=True), tools=TOOLS)
