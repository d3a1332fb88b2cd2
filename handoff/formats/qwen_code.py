"""Qwen Code session logs: Gemini's parts in lines like Claude Code's."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.branches import replay_tree
from handoff.formats.builder import Builder
from handoff.formats.data import Record, obj, records, string, time_of
from handoff.formats.gemini import read_content, read_response
from handoff.formats.gemini_cli import typed_texts
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools


def detect(data: Any) -> bool:
    return any("uuid" in line and "parts" in obj(line, "message") for line in records(data))


def read(data: Any, out: Builder) -> None:
    for line in replay_tree(list(out.records(data)), out, "uuid", "parentUuid", _is_prompt):
        kind, message, time = string(line, "type"), obj(line, "message"), time_of(line)
        out.id = string(line, "sessionId") or out.id
        out.locate(string(line, "cwd"), string(line, "gitBranch"))
        if kind == "user":
            read_prompt(typed_texts(message.get("parts")), out, time, by_harness=not _is_typed(line))
        elif kind == "assistant":
            read_content(message | {"role": "model"}, out, time=time)
        elif kind == "tool_result":
            failed = obj(line, "toolCallResult").get("status") in ("error", "cancelled")
            responses = (obj(part, "functionResponse") for part in records(message.get("parts")))
            for response in filter(None, responses):
                read_response(response, out, failed)
        elif kind != "system":
            out.skip(kind, line)


def _is_typed(line: Record) -> bool:
    is_automatic = line.get("subtype") in ("notification", "cron")
    return line.get("provenance", "real_user") == "real_user" and not is_automatic


def _is_prompt(line: Record) -> bool:
    return line.get("type") == "user" and _is_typed(line)


TOOLS = name_tools(edits="edit", plans="todo_write exit_plan_mode")
FORMAT = Format("qwen-code", detect, read, tools=TOOLS)
