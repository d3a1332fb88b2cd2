"""Factory Droid session logs."""

import re
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_message, read_results
from handoff.formats.content import block_text
from handoff.formats.data import obj, records, role_of, string, time_of
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools
from handoff.messages import TASK

_BOOKKEEPING = ("todo_state", "session_event", "session_end")
_ATTACHED = re.compile(r"Contents of .{1,500} \(lines \d")


def detect(data: Any) -> bool:
    return any(line.get("type") == "session_start" for line in records(data)[:1])


def read(data: Any, out: Builder) -> None:
    speaker = ""
    for line in out.records(data):
        kind, message, time = string(line, "type"), obj(line, "message"), time_of(line)
        if kind == "session_start":
            out.id, speaker = string(line, "id"), TASK if line.get("callingSessionId") else ""
            out.locate(string(line, "cwd"))
        elif kind == "message" and role_of(message) == "user":
            texts = map(block_text, read_results(message.get("content"), out))
            typed = [text for text in texts if not _ATTACHED.match(text)]
            read_prompt(typed, out, time, speaker, by_harness=message.get("visibility") == "llm_only")
        elif kind == "message":
            read_message(message, out, time)
        elif kind == "compaction_state":
            out.notice("compaction summary", string(line, "summaryText"), time)
        elif kind not in _BOOKKEEPING:
            out.skip(kind, line)


TOOLS = name_tools(
    reads="Read",
    edits="Create Edit MultiEdit ApplyPatch",
    runs="Execute",
    plans="TodoWrite ExitSpecMode",
    looks="LS Glob Grep WebSearch FetchUrl Task AskUser Skill",
)
FORMAT = Format("droid", detect, read, tools=TOOLS)
