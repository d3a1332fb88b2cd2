"""What AutoGen prints while a team runs, saved as text."""

import re

from handoff.formats import python_repr
from handoff.formats.autogen_messages import is_person, read_calls, read_results
from handoff.formats.builder import Builder
from handoff.formats.names import ROLES

_HEADER = re.compile(
    r"^(?:-{10} (?:(?P<kind>\w{1,60}) \()?(?P<name>[\w .-]{1,60}?)\)? -{10}"
    r"|(?P<sender>[\w .-]{1,60}) \(to [\w .-]{1,60}\):)[ \t]*$",
    re.MULTILINE,
)
_CHROME = re.compile(r"^(?:-{80}|\[Prompt tokens: \d+, .*\]|Next speaker: \w+|>{8} .*)[ \t]*$", re.MULTILINE)
_SILENT = ("ThoughtEvent", "MemoryQueryEvent", "SelectSpeakerEvent")


def detect(text: str) -> bool:
    return len({header["name"] or header["sender"] for header in _HEADER.finditer(text)}) > 1


def read(text: str, out: Builder) -> None:
    headers = list(_HEADER.finditer(text))
    ends = [*(header.start() for header in headers[1:]), len(text)]
    for header, end in zip(headers, ends, strict=True):
        name = header["name"] or header["sender"]
        body = _CHROME.sub("", text[header.end() : end]).strip()
        speaker = None if name.lower() in ROLES else name
        if header["kind"] in _SILENT or body.startswith("Number of messages: ") or body == "TERMINATE":
            continue
        if body.startswith("[FunctionCall(") and (calls := python_repr.parse(body)):
            out.say("assistant", "", speaker)
            read_calls(calls, out)
        elif body.startswith("[FunctionExecutionResult(") and (results := python_repr.parse(body)):
            read_results(results, out)
        elif body.startswith("exitcode: "):
            out.notice("shell", body)
        else:
            out.say("user" if is_person(name) or header is headers[0] else "assistant", body, speaker)
