"""SWE-agent trajectories. ``history`` is read, as only it has the task."""

import re
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_calls, read_message
from handoff.formats.content import text_of
from handoff.formats.data import Record, obj, records, role_of, string
from handoff.formats.tasks import read_task
from handoff.formats.tools import name_tools

_PROMPT = re.compile(r"\n\(Open file: (.{0,300})\)\n\(Current directory: (.{0,300})\)\nbash-\$\s?\Z")
_WINDOW = re.compile(r"\[File: (.{1,300}) \(\d+ lines total\)\]")
_EDITS = ("edit", "insert")
_WITH_PATH = re.compile(r"""(open|create|str_replace_editor (\w+)) +(?:"(.+?)"|'(.+?)'|(\S+))""")


def detect(data: Any) -> bool:
    return "trajectory" in obj(data) and bool(data.keys() & {"history", "environment"})


def read(data: Any, out: Builder) -> None:
    steps = records(obj(data).get("trajectory"))
    history = [message for message in out.records(obj(data).get("history")) if not message.get("is_demo")]
    asked, open_file = False, ""
    for message in history:
        role, shown = role_of(message), text_of(message.get("content"))
        text = _PROMPT.sub("", shown).removeprefix("OBSERVATION:\n")
        if role == "assistant":
            _read_reply(message, text, open_file, out)
            continue
        open_file = _open_file(shown) or open_file
        if role != "user":
            read_message(message | {"content": text}, out)
        elif not asked:
            read_task(text, out)
            asked = True
        else:
            out.result(text)
    if not history:
        for step in steps:
            _read_reply({**step, "tool_calls": None}, string(step, "response"), open_file, out)
            out.result(step.get("observation"))
            open_file = _open_file(string(step, "observation")) or open_file
    elif steps and out.awaits_result and steps[-1].get("action") == history[-1].get("action"):
        out.result(steps[-1].get("observation"))  # The last result never enters the history.


def _open_file(output: str) -> str:
    """The file that the output shows as open, named as the agent would name it."""
    if (prompt := _PROMPT.search(output)) and prompt[1] != "n/a":
        return prompt[1].removeprefix(f"{prompt[2]}/")
    window = _WINDOW.match(output.removeprefix("OBSERVATION:\n"))
    return window[1] if window else ""


def _read_reply(step: Record, text: str, open_file: str, out: Builder) -> None:
    action = string(step, "action").strip()
    if step.get("tool_calls"):
        draft = out.say("assistant", text)
        read_calls(step, out, draft)
    else:
        draft = out.say("assistant", string(step, "thought").strip() if action else text)
        if action:
            out.call(*_as_call(action))
    for call in draft.calls:
        if call.name in _EDITS and open_file and isinstance(call.arguments, dict):
            call.arguments = {"path": open_file} | call.arguments  # An edit names no file of its own.


def _as_call(action: str) -> tuple[str, Record]:
    """SWE-agent's file commands are typed into the shell like any other."""
    if (name := action.split(maxsplit=1)[0]) in _EDITS:
        return name, {"text": action.removeprefix(name).strip()}
    if found := _WITH_PATH.match(action):
        path, rest = found[3] or found[4] or found[5], action[found.end() :].strip()
        arguments = {"command": found[2], "path": path, "text": rest}
        return name, {key: value for key, value in arguments.items() if value}
    return "bash", {"command": action}


TOOLS = name_tools(
    reads="open",
    edits="create edit insert",
    looks="goto scroll_up scroll_down find_file search_dir search_file",
)
FORMAT = Format("swe-agent", detect, read, tools=TOOLS, keys="trajectory history environment")
