"""VS Code chat sessions: exported, stored as JSON, or stored as a JSONL log of changes."""

from contextlib import suppress
from copy import deepcopy
from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.data import Record, as_text, items, obj, records, string, time_of
from handoff.formats.drafts import DraftCall
from handoff.formats.tools import name_tools

_SET, _PUSH = 1, 2


def detect(data: Any) -> bool:
    session = obj(records(data)[0], "v") if records(data) else obj(data)
    return "requests" in session and bool(
        session.keys() & {"responderUsername", "initialLocation", "creationDate"}
    )


def read(data: Any, out: Builder) -> None:
    session = _replay_changes(records(data)) if isinstance(data, list) else obj(data)
    out.id = string(session, "sessionId")
    for request in out.records(session.get("requests")):
        time, text = time_of(request), string(obj(request, "message"), "text") or string(request, "message")
        if request.get("confirmation") or request.get("isSystemInitiated"):  # A button, such as Try Again.
            out.notice("command", text, time)
        else:
            out.say("user", text, time=time)
        _read_response(request, out, time)
        out.notice("error", string(obj(request, "result", "errorDetails"), "message"), time)


def _replay_changes(changes: list[Record]) -> Record:
    """The first line is the session. Each later one sets, or adds to, the value at the path ``k``."""
    session = deepcopy(obj(changes[0], "v")) if changes else {}
    for change in changes[1:]:
        with suppress(LookupError, TypeError, ValueError):
            holder: Any = session
            *path, last = items(change.get("k"))
            for key in path:
                holder = holder[key]
            if change.get("kind") == _PUSH:
                earlier = items(holder.get(last) if isinstance(holder, dict) else holder[last])
                holder[last] = earlier[: change.get("i")] + deepcopy(items(change.get("v")))
            else:
                holder[last] = deepcopy(change.get("v")) if change.get("kind") == _SET else None
    return session


def _read_response(request: Record, out: Builder, time: datetime | None) -> None:
    """The model's own rounds have each call's arguments and result. What was displayed has less."""
    shown, metadata = records(request.get("response")), obj(request, "result", "metadata")
    invocations = [item for item in shown if item.get("kind") == "toolInvocationSerialized"]
    rounds = records(metadata.get("toolCallRounds"))
    count = sum(len(records(round.get("toolCalls"))) for round in rounds)
    if not rounds or count < len(invocations):
        _read_displayed(shown, out, time)
        return
    displayed = iter(invocations if count == len(invocations) else [])
    for round in rounds:
        out.notice("compaction summary", string(round, "summary"), time)
        draft = out.say("assistant", string(round, "response"), time=time)
        for asked in records(round.get("toolCalls")):
            call = out.call(string(asked, "name"), asked.get("arguments"), by=draft)
            result, invocation = obj(metadata, "toolCallResults", string(asked, "id")), next(displayed, {})
            if result or invocation.get("isComplete"):
                _answer_call(call, _render_node(result.get("content")), invocation, out)


def _read_displayed(shown: list[Record], out: Builder, time: datetime | None) -> None:
    words = ""
    for item in [*shown, {"kind": "end"}]:
        kind, target = item.get("kind"), obj(item, "inlineReference") or obj(item, "uri")
        if kind in (None, "markdownContent"):
            value = string(obj(item, "content") or item, "value")
            words += value if value.strip("`\n") else ""  # An edit leaves an empty code fence.
        elif kind == "inlineReference":
            words += f"`{string(item, 'name') or string(target, 'name', 'path')}`"
        elif kind in ("toolInvocationSerialized", "textEditGroup", "end"):
            out.say("assistant", words.strip(), time=time)
            words = ""
        if kind == "textEditGroup":
            out.answer(out.call("edit", {"path": string(target, "fsPath", "path")}), "")
        elif kind == "toolInvocationSerialized":
            line = string(obj(item, "toolSpecificData", "commandLine"), "userEdited", "original")
            said = string(obj(item, "invocationMessage"), "value") or string(item, "invocationMessage")
            call = out.call(
                string(item, "toolId").removeprefix("copilot_"), {"command": line} if line else said
            )
            if item.get("isComplete"):
                _answer_call(call, string(obj(item, "pastTenseMessage"), "value"), item, out)


def _answer_call(call: DraftCall, output: str, invocation: Record, out: Builder) -> None:
    code = obj(invocation, "toolSpecificData", "terminalCommandState").get("exitCode")
    is_denied = invocation.get("isConfirmed") is False or obj(invocation, "isConfirmed").get("type") in (0, 5)
    failed = is_denied or bool(obj(invocation, "resultDetails").get("isError"))
    out.answer(call, output, failed=failed, exit_code=code if type(code) is int else None)


def _render_node(node: Any) -> str:
    """A result is a tree of prompt elements, with its words in the leaves."""
    if isinstance(node, list):
        return "".join(map(_render_node, node))
    if not isinstance(node, dict):
        return as_text(node)
    return _render_node(
        next((node[key] for key in ("text", "value", "node", "children") if key in node), None)
    )


TOOLS = name_tools(
    reads="read_file",
    edits="edit create_file replace_string_in_file multi_replace_string_in_file insert_edit_into_file",
    runs="run_in_terminal",
    plans="manage_todo_list",
    looks="grep_search file_search semantic_search list_dir get_errors get_terminal_output",
)
FORMAT = Format("vscode-copilot", detect, read, tools=TOOLS, keys="requests responderUsername response")
