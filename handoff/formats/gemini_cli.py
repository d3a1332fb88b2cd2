"""Gemini CLI sessions, as one JSON object or as a JSONL log of updates."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import blocks_of, prompt_text, text_of
from handoff.formats.data import Record, message_list, message_records, obj, records, string, time_of
from handoff.formats.gemini import read_response
from handoff.formats.tools import name_tools

_HARNESS = ("System: Please continue.", "<session_context>", "This is the Gemini CLI.")
_ATTACHED = "--- Content from referenced files ---"


def detect(data: Any) -> bool:
    if "projectHash" in obj(data):
        return "messages" in data
    return any(line.get("type") == "gemini" or _is_header(line) for line in message_records(data))


def _is_header(line: Record) -> bool:
    return "projectHash" in line and "messages" not in line


def read(data: Any, out: Builder) -> None:
    for message in _replayed(data, out):
        kind, time = string(message, "type"), time_of(message)
        if kind == "gemini":
            draft = out.say("assistant", text_of(_words(message)), time=time)
            for number, recorded in enumerate(records(message.get("toolCalls"))):
                call = recorded | {"id": number}  # A call holds its own result, whatever its id.
                out.call(string(call, "name"), call.get("args"), call.get("id"), by=draft)
                _read_result(call, out)
        elif kind == "user":
            text = prompt_text(_words(message)).partition(_ATTACHED)[0].rstrip()
            out.say("system" if text.startswith(_HARNESS) else "user", text, time=time)
        elif kind == "error":
            out.notice("error", text_of(message.get("content")), time)
        elif kind not in ("info", "warning"):
            out.skip(kind)


def _words(message: Record) -> list[Any]:
    parts = blocks_of(message.get("content"))
    return [part for part in parts if not obj(part).keys() & {"functionCall", "functionResponse"}]


def _replayed(data: Any, out: Builder) -> list[Record]:
    """The messages as they last stood: the log writes a message again each time it changes."""
    messages: dict[str | int, Record] = {}
    for number, line in enumerate(out.records(message_list(data))):
        if "type" in line:
            messages[string(line, "id") or number] = line
        elif "$rewindTo" in line:
            if string(line, "$rewindTo") in messages:
                while messages.popitem()[0] != line["$rewindTo"]:
                    pass
                out.warn("Left out turns that the user rewound.")
        elif "$set" in line or "sessionId" in line:
            for message in records((obj(line, "$set") or line).get("messages")):
                messages[string(message, "id") or f"#{len(messages)}"] = message
        else:
            out.skip(next(iter(line), ""))
    return list(messages.values())


def _read_result(call: Record, out: Builder) -> None:
    name, id = string(call, "name"), call.get("id")
    failed = call.get("status") in ("error", "cancelled")
    parts = blocks_of(call.get("result"))
    if response := next(filter(None, (obj(part, "functionResponse") for part in parts)), None):
        read_response(response | {"id": id, "name": name}, out, failed)
    elif parts or failed or call.get("status") == "success":
        out.result(text_of(parts) or string(call, "resultDisplay"), id, name, failed=failed)


TOOLS = name_tools(
    reads="read_file read_many_files",
    edits="write_file replace",
    runs="run_shell_command",
    plans="write_todos exit_plan_mode",
    looks="glob grep_search search_file_content list_directory google_web_search web_fetch",
)
FORMAT = Format("gemini-cli", detect, read, tools=TOOLS)
