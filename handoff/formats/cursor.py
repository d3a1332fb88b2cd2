"""Cursor's agent transcripts. They hold no results, so no call's outcome is known."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_reply, read_results
from handoff.formats.content import joined, text_of
from handoff.formats.data import obj, records, role_of, string
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools


def detect(data: Any) -> bool:
    return any(
        role_of(line) and "type" not in line and "content" in obj(line, "message") for line in records(data)
    )


def read(data: Any, out: Builder) -> None:
    for line in out.records(data):
        content = obj(line, "message").get("content")
        if role_of(line) == "assistant":
            draft = read_reply(content, out)
            # Cursor writes this mark where the reasoning was.
            draft.texts = [joined(draft.texts).removesuffix("[REDACTED]").rstrip()]
        elif role_of(line) in ("user", "tool"):
            read_prompt([typed_query(text_of(read_results(content, out)))], out, None)
        elif line.get("type") != "turn_ended":
            out.skip(role_of(line) or string(line, "type"), line)


def typed_query(text: str) -> str:
    """The request, without the open files and rules that Cursor sends around it."""
    _, opened, rest = text.partition("<user_query>")
    return (rest.rpartition("</user_query>")[0] or rest).strip() if opened else text


TOOLS = name_tools(
    reads="Read ReadFile",
    edits="Write StrReplace Delete EditNotebook ApplyPatch search_replace edit_file",
    runs="Shell run_terminal_cmd",
    plans="TodoWrite CreatePlan",
    looks="Glob Grep rg SemanticSearch codebase_search ReadLints WebSearch WebFetch list_dir "
    "Task AskQuestion",
)
FORMAT = Format("cursor", detect, read, tools=TOOLS, keys="role message content")
