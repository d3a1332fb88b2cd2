"""Amp threads."""

from typing import Any
from urllib.parse import unquote

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_reply
from handoff.formats.content import block_text, text_of
from handoff.formats.data import (
    Record,
    first,
    message_records,
    obj,
    parse_time,
    records,
    role_of,
    string,
    time_of,
)
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools
from handoff.messages import TASK


def detect(data: Any) -> bool:
    messages = message_records(data)
    is_thread = string(obj(data), "id").startswith("T-") and any("messageId" in one for one in messages)
    return is_thread or any("toolUseID" in block for one in messages for block in records(one.get("content")))


def read(data: Any, out: Builder) -> None:
    out.id = string(obj(data), "id")
    for tree in records(obj(data, "env", "initial").get("trees"))[:1]:
        folder, git = unquote(string(tree, "uri").removeprefix("file://")), obj(tree, "repository")
        out.locate(folder, string(git, "ref").removeprefix("refs/heads/"), string(git, "sha"))
    for message in message_records(data):
        blocks = records(message.get("content"))
        time = parse_time(obj(message, "meta").get("sentAt")) or time_of(obj(message, "usage"))
        if role_of(message) == "assistant":
            read_reply(blocks, out, time=time)
        elif role_of(message) == "user":
            for block in (block for block in blocks if block.get("type") == "tool_result"):
                _read_run(obj(block, "run"), block.get("toolUseID"), out)
            texts = [block_text(block) for block in blocks if block.get("type") != "tool_result"]
            read_prompt(texts, out, time, TASK if obj(data).get("mainThreadID") else "")
        elif role_of(message) == "info":
            summaries = [string(obj(block, "summary"), "summary") or block for block in blocks]
            out.notice("harness", text_of(summaries), time)
        else:
            out.skip(role_of(message), message)


def _read_run(run: Record, id: Any, out: Builder) -> None:
    status, result = run.get("status"), obj(run, "result")
    if status == "done":
        code = result.get("exitCode")
        shown = next(
            (result[key] for key in ("output", "content", "diff") if key in result), run.get("result")
        )
        out.result(shown, id, exit_code=code if type(code) is int else None)
    else:
        reason = string(obj(run, "error"), "message") or first(run, "error", "reason", "status")
        out.result(reason, id, failed=True, cut_off=status not in ("error", "rejected-by-user"))


TOOLS = name_tools(
    reads="Read",
    edits="edit_file create_file undo_edit format_file",
    runs="Bash",
    plans="todo_write",
    looks="Grep glob finder oracle librarian web_search read_web_page get_diagnostics todo_read",
)
FORMAT = Format("amp", detect, read, tools=TOOLS, keys="messages messageId role content")
