"""Gemini CLI sessions, as one JSON object or as a JSONL log of updates."""

import re
from collections.abc import Container
from itertools import groupby, takewhile
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import block_text, blocks_of, joined, text_of
from handoff.formats.data import (
    Record,
    as_text,
    items,
    message_list,
    message_records,
    obj,
    records,
    string,
    time_of,
)
from handoff.formats.gemini import read_response
from handoff.formats.linked import read_subagents
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools
from handoff.messages import TASK

_HARNESS = ("System: Please continue.", "<session_context>", "This is the Gemini CLI.")
_FOLDER = re.compile(r"(?:Workspace Directories:\*\*\n +- |working in the directory: )(.+)")
_REWOUND = "$rewound"
_SUMMARY = ("<state_snapshot>", "<scratchpad>", "```xml")
_SESSION_ID = re.compile(r"[\w-]{1,80}")
_ATTACHED = "--- Content from referenced files ---"


def detect(data: Any) -> bool:
    if "projectHash" in obj(data):
        return "messages" in data
    return any(line.get("type") == "gemini" or _is_header(line) for line in message_records(data))


def _is_header(line: Record) -> bool:
    return "projectHash" in line and "messages" not in line


def read(data: Any, out: Builder) -> None:
    header = next((line for line in (obj(data), *message_records(data)) if "sessionId" in line), {})
    out.id, speaker = string(header, "sessionId"), TASK if header.get("kind") == "subagent" else ""
    for is_rewound, messages in groupby(_replay_updates(data, out), key=lambda message: _REWOUND in message):
        place = out.place
        for message in messages:
            _read_message(message, out, speaker)
        if is_rewound:
            out.rewind(place)
    if out.path and _SESSION_ID.fullmatch(out.id):
        logs = sorted((out.path.parent / out.id).glob("*.json*"))
        read_subagents({log.stem: log for log in logs}, read, out)


def _read_message(message: Record, out: Builder, speaker: str) -> None:
    kind, time = string(message, "type"), time_of(message)
    if kind == "gemini":
        draft = out.say("assistant", _message_text(message), time=time)
        for number, recorded in enumerate(records(message.get("toolCalls"))):
            call = recorded | {"id": number}  # A call holds its own result, whatever its id.
            out.call(string(call, "name"), call.get("args"), call.get("id"), by=draft)
            _read_result(call, out)
    elif (
        kind == "user"
        and "</state_snapshot>" in _message_text(message)
        and _message_text(message).startswith(_SUMMARY)
    ):
        out.notice("compaction summary", _message_text(message), time)
    elif kind == "user":
        by_harness = _message_text(message).startswith(_HARNESS)
        if by_harness and (folder := _FOLDER.search(_message_text(message))):
            out.locate(folder[1])
        read_prompt(typed_texts(message.get("content")), out, time, speaker, by_harness)
    elif kind == "error":
        out.notice("error", text_of(message.get("content")), time)
    elif kind not in ("info", "warning"):
        out.skip(kind, message)


def typed_texts(parts: Any) -> list[str]:
    """A message's texts, without calls, results and the files that an ``@path`` attached."""
    texts = []
    for part in blocks_of(parts):
        if not obj(part).keys() & {"functionCall", "functionResponse"}:
            text, attached, _ = block_text(part).partition(_ATTACHED)
            texts.append(text.rstrip())
            if attached:
                break
    return texts


def _message_text(message: Record) -> str:
    return joined(typed_texts(message.get("content")))


def _replay_updates(data: Any, out: Builder) -> list[Record]:
    """The messages as they last stood: the log writes a message again each time it changes."""
    messages: dict[str | int, Record] = {}
    for number, line in enumerate(out.records(message_list(data))):
        if "type" in line:
            messages[string(line, "id") or number] = line
        elif "$rewindTo" in line:
            if string(line, "$rewindTo") in messages:
                for id in reversed(messages):
                    messages[id] = messages[id] | {_REWOUND: True}
                    if id == line["$rewindTo"]:
                        break
        elif "$set" in line or "sessionId" in line:
            listed = records((obj(line, "$set") or line).get("messages"))
            known = set(messages) if listed else set()
            for message in listed:
                id = string(message, "id") or f"#{len(messages)}"
                messages[id] = messages.get(id, {}) | message
            _drop_copies(messages, known)
        elif "$patch" in line:  # What it removes or shortens has left the model's context, but did happen.
            _drop_copies(messages, set(map(as_text, items(obj(line, "$patch").get("removeIds")))))
        else:
            out.skip(next(iter(line), ""))
    return list(messages.values())


def _drop_copies(messages: dict[str | int, Record], originals: Container[str | int]) -> None:
    """A compression writes its summary, a canned reply, and the turns that it keeps under new ids."""
    new = list(takewhile(lambda id: id not in originals, reversed(messages)))[::-1] if originals else []
    summary = next(
        (at for at, id in enumerate(new) if "<state_snapshot>" in _message_text(messages[id])), None
    )
    if summary is not None:
        said = {_message_text(message) for id, message in messages.items() if id in originals}
        for at, id in enumerate(new[summary + 1 :]):
            is_canned = at == 0 and messages[id].get("type") == "gemini"
            if is_canned or (_message_text(messages[id]) in said and "toolCalls" not in messages[id]):
                del messages[id]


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
    plans="write_todos exit_plan_mode tracker_create_task tracker_update_task",
    looks="glob grep_search search_file_content list_directory google_web_search web_fetch "
    "ask_user activate_skill invoke_agent delegate_to_agent codebase_investigator "
    "enter_plan_mode update_topic",
)
FORMAT = Format("gemini-cli", detect, read, tools=TOOLS, keys="sessionId projectHash messages")
