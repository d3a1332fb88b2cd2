"""Codex rollout logs."""

import re
from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import block_text, blocks_of, joined, opens_with_seed, tagged, text_of
from handoff.formats.data import Record, as_text, decoded, obj, records, role_of, string, time_of
from handoff.formats.openai_responses import read_item
from handoff.formats.tools import name_tools

_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_BOOKKEEPING = (*_LINES, "world_state", "inter_agent_communication_metadata")
_HARNESS = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:environment_context|\w{0,40}[_ ]?instructions|skill|"
    r"collaboration_mode|recommended_plugins|goal_context)>)",
    re.IGNORECASE,
)
_NOTICES = {
    "subagent_notification": "subagent",
    "turn_aborted": "interruption",
    "user_shell_command": "shell",
    "user_action": "command",
}
_IMAGE_FRAME = re.compile(r"</?image\b[^>]*>")
_IDE_REQUEST = "## My request for Codex:"


def detect(data: Any) -> bool:
    return any(
        (line.get("type") in _LINES and "payload" in line) or line.get("record_type") == "state"
        for line in records(data)
    )


def read(data: Any, out: Builder) -> None:
    has_items = any(line.get("type") == "response_item" for line in records(data))
    started = False
    for line in out.records(data):
        kind, payload, time = string(line, "type"), obj(line, "payload"), time_of(line)
        if kind == "response_item":
            _read_item(payload, out, time)
            started = True
        elif kind == "compacted":
            if not started:  # Otherwise these repeat what the file has already shown.
                for item in out.records(payload.get("replacement_history")):
                    _read_item(item, out, None)
            out.notice("compaction summary", string(payload, "message"), time)
        elif kind == "event_msg":
            _read_event(payload, out, time, has_items)
        elif kind == "inter_agent_communication":
            out.notice("subagent", text_of(payload.get("content")), time)
        elif "payload" not in line and kind:  # Early versions wrote bare items.
            _read_item(line, out, time)
        elif kind and kind not in _BOOKKEEPING:
            out.skip(kind)


def _read_event(event: Record, out: Builder, time: datetime | None, has_items: bool) -> None:
    kind = event.get("type")
    if kind == "thread_rolled_back":
        out.notice("command", f"The user took back the last {as_text(event.get('num_turns'))} turn(s).", time)
    elif not has_items and kind in ("user_message", "agent_message"):
        out.say("user" if kind == "user_message" else "assistant", string(event, "message"), time=time)


def _read_item(item: Record, out: Builder, time: datetime | None) -> None:
    role = role_of(item)
    if role not in ("user", "developer", "system"):
        read_item(item, out, time)
        return
    words = []
    for text in map(block_text, blocks_of(item.get("content"))):
        tag = next((tag for tag in _NOTICES if text.lstrip().startswith(f"<{tag}>")), None)
        if role != "user" and opens_with_seed(text):
            out.notice("hook", text, time)
        elif tag:
            out.notice(_NOTICES[tag], _report(tagged(text, tag) or text), time)
        elif role != "user" or _HARNESS.match(text):
            out.say("system", text, time=time)
        elif text.startswith("# Context from my IDE setup") and _IDE_REQUEST in text:
            words.append(text.partition(_IDE_REQUEST)[2].strip())
        elif not _IMAGE_FRAME.fullmatch(text):
            words.append(text)
    out.say("user", joined(words), time=time)


def _report(text: str) -> str:
    """A subagent's words, out of the JSON that they come in."""
    report = string(obj(decoded(text), "status"), "completed")
    return f"Finished:\n{report}" if report else text


TOOLS = name_tools(
    edits="apply_patch",
    runs="shell shell_command local_shell exec exec_command container.exec",
    plans="update_plan",
    looks="write_stdin wait wait_agent close_agent tool_search view_image list_dir grep_files",
)
FORMAT = Format(
    "codex",
    detect,
    read,
    instead="Set up `handoff hook` in Codex, or paste the output of `handoff seed DOC`.",
    tools=TOOLS,
)
