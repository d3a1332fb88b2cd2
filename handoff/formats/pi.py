"""Sessions of pi, and of OpenClaw, which is built on it."""

from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.branches import replay_tree
from handoff.formats.builder import Builder
from handoff.formats.chat import read_message
from handoff.formats.content import block_text, blocks_of, text_of
from handoff.formats.data import Record, obj, records, role_of, string, time_of
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools

_BOOKKEEPING = ("model_change", "thinking_level_change", "label", "session_info", "custom")
_HARNESS = ("Read HEARTBEAT.md", "A new session was started via", "Pre-compaction memory flush")


def detect(data: Any) -> bool:
    lines = records(data)
    has_header = any(line.get("type") == "session" and "cwd" in line for line in lines[:1])
    return has_header or any(role_of(obj(line, "message")) == "toolresult" for line in lines)


def read(data: Any, out: Builder) -> None:
    for line in replay_tree(list(out.records(data)), out, "id", "parentId", _is_prompt):
        kind, time = string(line, "type"), time_of(line)
        if kind == "session":
            out.id = string(line, "id")
            out.locate(string(line, "cwd"))
        elif kind == "message":
            _read_entry(obj(line, "message"), out, time)
        elif kind == "compaction":
            out.notice("compaction summary", string(line, "summary"), time)
        elif kind == "branch_summary":
            out.notice("abandoned branch", string(line, "summary"), time)
        elif kind == "custom_message":
            out.notice("extension", text_of(line.get("content")), time)
        elif kind not in _BOOKKEEPING:
            out.skip(kind, line)


def _is_prompt(line: Record) -> bool:
    """A branch's summary opens the branch that the user moved to."""
    return role_of(obj(line, "message")) == "user" or line.get("type") == "branch_summary"


def _read_entry(message: Record, out: Builder, time: datetime | None) -> None:
    role, text = role_of(message), text_of(message.get("content"))
    if role == "user" and text.startswith("/") and text[1:].isalpha():  # A mistyped command.
        out.notice("command", text, time)
    elif role == "user":
        texts = map(block_text, blocks_of(message.get("content")))
        read_prompt(texts, out, time, by_harness=text.startswith(_HARNESS))
    elif role == "bashexecution":
        out.notice("shell", f"$ {string(message, 'command')}\n{string(message, 'output')}", time)
    elif role in ("custom", "hookmessage"):
        out.notice("extension", text, time)
    elif role == "toolresult" and type(code := obj(message, "details").get("exitCode")) is int:
        out.result(text, message.get("toolCallId"), exit_code=code)
    else:
        read_message(message, out, time)
        out.notice("error", string(message, "errorMessage"), time)


TOOLS = name_tools(reads="read", edits="edit write", runs="bash exec", looks="grep find ls memory_search")
FORMAT = Format("pi", detect, read, tools=TOOLS, keys="type message id parentId cwd")
