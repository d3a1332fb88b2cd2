"""The loop that Auto-GPT and LoopGPT share: JSON of thoughts and a command, then a system message."""

import re
from typing import Any

from handoff.formats.builder import Builder
from handoff.formats.content import joined, opens_with_seed, text_of
from handoff.formats.data import Record, as_text, decode_json, first, obj, role_of, string

_RETURNED = re.compile(r'Command "?[\w.-]+"?(?: with args .*)? returned ?:\s*')
_FAILED = re.compile(
    r"Command (?:.{1,80} (?:failed with|does not exist|threw)|\w+ not provided)|User did not approve"
)
_FEEDBACK = "Human feedback: "
_PRODS = ("Determine which next command", "Determine exactly one command", "GENERATE NEXT COMMAND JSON")
_PRODS_OF_LOOPGPT = ("INSTRUCTIONS:\n1 - ", "Do the following:\n1 - ")


def is_proposal(message: Record) -> bool:
    content = string(message, "content")
    return role_of(message) == "assistant" and obj(decode_json(content)).keys() >= {"thoughts", "command"}


def read_loop(messages: Any, out: Builder) -> None:
    for message in out.records(messages):
        role, text = role_of(message), text_of(message.get("content"))
        if role == "assistant":
            proposal = obj(decode_json(text))
            if proposal.keys() & {"thoughts", "command"}:
                read_proposal(proposal.get("thoughts"), obj(proposal, "command"), out)
            else:
                out.say("assistant", text)
        elif role == "user":
            out.say("user", _own_words(text))
        elif text.startswith(_FEEDBACK):
            out.say("user", text.removeprefix(_FEEDBACK))
        elif returned := _RETURNED.match(text):
            out.result(decode_json(text[returned.end() :]))
        elif _FAILED.match(text):
            out.result(text, failed=True)
        elif message.get("type") == "action_result" or text == "Completed all user specified tasks.":
            out.result(text)
        elif role == "system":
            out.say("system", text)
        else:
            out.skip(role)


def read_proposal(thoughts: Any, command: Record, out: Builder) -> None:
    said = (string(obj(thoughts), "text"), string(obj(thoughts), "speak"))
    out.say("assistant", joined(dict.fromkeys(said)) or (as_text(thoughts) if not obj(thoughts) else ""))
    if name := string(command, "name"):
        out.call(name, first(command, "args", "arguments"))


def _own_words(text: str) -> str:
    """What the person typed, without the harness's request for the next command."""
    if opens_with_seed(text):
        return text
    if text.startswith(_PRODS) or text == "Next":
        return ""
    for prod in _PRODS_OF_LOOPGPT:
        text = text.partition(prod)[0]
    return text.strip()
