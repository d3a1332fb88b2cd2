"""Sessions as ``opencode export`` prints them."""

from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import joined, opens_with_seed
from handoff.formats.data import (
    Record,
    as_text,
    items,
    message_list,
    message_records,
    obj,
    parse_time,
    string,
)
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools
from handoff.messages import TASK

_PARTS = {
    *("text", "tool", "file", "subtask", "reasoning", "step-start", "step-finish", "patch", "snapshot"),
    *("agent", "retry", "compaction"),
}


def detect(data: Any) -> bool:
    return any("role" in obj(message, "info") and "parts" in message for message in message_records(data))


def read(data: Any, out: Builder) -> None:
    session = obj(data, "info")
    out.id = string(session, "id")
    out.locate(string(session, "directory"))
    undone_from, undone_at = obj(session, "revert").get("messageID"), None
    for message in out.records(message_list(data)):
        info, parts = obj(message, "info"), list(out.records(message.get("parts")))
        time = parse_time(obj(info, "time").get("created"))
        if undone_from and info.get("id") == undone_from:
            undone_at = out.place
        for part in parts:
            if string(part, "type") not in _PARTS:
                out.skip(string(part, "type"), part)
        if info.get("role") == "user":
            _read_user(parts, out, time, TASK if session.get("parentID") else "")
        elif info.get("summary") is True:
            out.notice("compaction summary", _reply_text(parts), time)
        else:
            _read_reply(info, parts, out, time)
    if undone_at is not None:
        out.rewind(undone_at)


def _read_user(parts: list[Record], out: Builder, time: datetime | None, speaker: str) -> None:
    texts = []
    for part in parts:
        text = string(part, "text", "prompt")
        if part.get("type") == "file":
            texts.append(f"[file: {string(part, 'filename') or 'attached'}]")
        elif part.get("synthetic") or part.get("ignored"):  # Nobody typed it.
            out.notice("hook", text if opens_with_seed(text) else "", time)
        else:
            texts.append(text)
    read_prompt(texts, out, time, speaker)


def _reply_text(parts: list[Record]) -> str:
    return joined(string(part, "text") for part in parts if part.get("type") == "text")


def _read_reply(info: Record, parts: list[Record], out: Builder, time: datetime | None) -> None:
    draft = out.say("assistant", _reply_text(parts), time=time)
    for part in (part for part in parts if part.get("type") == "tool"):
        state, metadata = obj(part, "state"), obj(part, "state", "metadata")
        call = out.call(string(part, "tool"), state.get("input"), part.get("callID"), by=draft)
        if state.get("status") == "error":
            out.answer(call, state.get("error"), failed=True, cut_off=bool(metadata.get("interrupted")))
        elif state.get("status") == "completed":
            # A command that was aborted or timed out has an exit code of null.
            code, is_killed = metadata.get("exit"), metadata.get("exit", 0) is None
            out.answer(
                call, state.get("output"), exit_code=code if type(code) is int else None, cut_off=is_killed
            )
            questions = out.records(obj(call.arguments).get("questions"))
            for question, chosen in zip(questions, items(metadata.get("answers")), strict=False):
                if answer := ", ".join(map(as_text, items(chosen))):
                    out.say("user", f"{answer} (asked: {string(question, 'question')})", time=time)
    out.notice("error", string(obj(info, "error", "data"), "message"), time)


TOOLS = name_tools(
    reads="read",
    edits="edit multiedit write patch apply_patch",
    runs="bash",
    plans="todowrite",
    looks="glob grep list lsp webfetch websearch codesearch todoread skill task question",
)
FORMAT = Format("opencode", detect, read, tools=TOOLS, keys="info messages parts role")
