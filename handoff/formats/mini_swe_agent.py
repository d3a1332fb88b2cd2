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
_TYPED = re.compile(
    r"(?:Commands? not executed\. The user rejected your commands? with the following message"
    r"|Interrupted by user|The user added a new task): "
)
_UNFINISHED = ("Command not executed", "Commands not executed", "The last command <command>", "<exception>")
_HARNESS = ("Please always provide", "Format error", "Tool call error", "User command:")
_NOT_RUN = "action was not executed"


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
        elif role == "user" and (typed := _TYPED.match(text)):
            while text.startswith(_UNFINISHED) and out.awaits_result:
                out.result("The user rejected this command.", failed=True)
            out.say("user", text[typed.end() :].removeprefix("Temporary interruption caught."))
        elif string(obj(message, "extra"), "exception_info") == _NOT_RUN:
            continue  # A filler. The next message says how the command ended.
        elif role in ("user", "exit") and out.awaits_result:
            out.result(text, failed=text.startswith(_UNFINISHED))
        elif role == "exit" or (
            role == "user" and (text.startswith(_HARNESS) or "interrupt_type" in obj(message, "extra"))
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
