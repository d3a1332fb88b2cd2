"""SWE-agent trajectories. ``history`` is read, as only it has the task."""

import re
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_message
from handoff.formats.content import text_of
from handoff.formats.data import Record, obj, records, role_of, string
from handoff.formats.tasks import read_task

_PROMPT = re.compile(r"\n\(Open file: .{0,300}\)\n\(Current directory: .{0,300}\)\nbash-\$\s?\Z")


def detect(data: Any) -> bool:
    return "trajectory" in obj(data) and bool(data.keys() & {"history", "environment"})


def read(data: Any, out: Builder) -> None:
    steps = records(obj(data).get("trajectory"))
    history = [message for message in out.records(obj(data).get("history")) if not message.get("is_demo")]
    asked = False
    for message in history:
        role, text = role_of(message), _PROMPT.sub("", text_of(message.get("content")))
        if role == "assistant" and not message.get("tool_calls"):
            _read_action(message, text, out)
        elif role != "user":
            read_message(message | {"content": text}, out)
        elif not asked:
            read_task(text, out)
            asked = True
        else:
            out.result(text)
    if not history:
        for step in steps:
            _read_action(step, string(step, "response"), out)
            out.result(step.get("observation"))
    elif steps and out.awaits_result and steps[-1].get("action") == history[-1].get("action"):
        out.result(steps[-1].get("observation"))  # The last result never enters the history.


def _read_action(step: Record, text: str, out: Builder) -> None:
    action = string(step, "action").strip()
    out.say("assistant", string(step, "thought").strip() if action else text)
    if action:
        out.call("bash", {"command": action})


FORMAT = Format("swe-agent", detect, read)
