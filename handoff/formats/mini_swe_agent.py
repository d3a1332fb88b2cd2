"""mini-swe-agent runs: chat messages whose calls are fenced shell blocks."""

import re
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_message
from handoff.formats.content import opens_with_seed, text_of
from handoff.formats.data import message_list, message_records, obj, role_of, string
from handoff.formats.openai_responses import read_item
from handoff.formats.tasks import read_task

_FENCE = re.compile(r"```(?:mswea_bash_command|bash)[ \t\r]*\n")


def detect(data: Any) -> bool:
    return string(obj(data), "trajectory_format").startswith("mini-swe-agent") or any(
        role_of(message) == "user" and text_of(message.get("content")).startswith("<returncode>")
        for message in message_records(data)
    )


def read(data: Any, out: Builder) -> None:
    asked = False
    for message in out.records(message_list(data)):
        role, text = role_of(message), text_of(message.get("content"))
        if role == "assistant" and not message.get("tool_calls"):
            _read_reply(text, out)
        elif role == "user" and not asked:
            read_task(text, out)
            asked = not opens_with_seed(text)
        elif role in ("user", "exit") and out.awaits_result:
            out.result(text)
        elif role == "exit" or (
            role == "user" and text.startswith(("Please always provide", "Format error"))
        ):
            out.notice("harness", text)
        elif role:
            read_message(message, out)
        else:  # With the Responses API, a reply is a response object.
            for item in out.records(message.get("output") if message.get("object") else [message]):
                read_item(item, out)


def _read_reply(text: str, out: Builder) -> None:
    words, *blocks = _FENCE.split(text)
    if len(blocks) != 1 or "\n```" not in blocks[0]:  # The harness runs nothing unless there is just one.
        out.say("assistant", text)
        return
    command, _, after = blocks[0].partition("\n```")
    out.say("assistant", (words + after).strip())
    out.call("bash", {"command": command})


FORMAT = Format("mini-swe-agent", detect, read)
