"""The typed messages of AutoGen 0.4 and later, in a model context or in a team's thread."""

import re
from typing import Any

from handoff.formats.builder import Builder
from handoff.formats.content import blocks_of, joined, prompt_text
from handoff.formats.data import Record, as_text, obj, records, string, time_of
from handoff.formats.names import ROLES, role_for

_PERSON = re.compile(r"(?:.*[_ -])?(?:user|human|admin)(?:[_ -]?proxy.*|[_ -]?\d*)|handoff", re.IGNORECASE)
_RESULTS = ("FunctionExecutionResultMessage", "ToolCallExecutionEvent")
_SILENT = {
    *("ThoughtEvent", "ModelClientStreamingChunkEvent", "MemoryQueryEvent", "UserInputRequestedEvent"),
    *("SelectSpeakerEvent", "SelectorEvent", "StopMessage"),
}


def is_person(name: str) -> bool:
    return bool(_PERSON.fullmatch(name[:80]))


def is_message(record: Record) -> bool:
    kind = string(record, "type")
    return kind in _RESULTS or (
        "source" in record and "content" in record and kind.endswith(("Message", "Event"))
    )


def read_messages(messages: list[Any], out: Builder, members: set[str]) -> None:
    people = _find_people(records(messages), members)
    for message in out.records(messages):
        kind, source, content = string(message, "type"), string(message, "source"), message.get("content")
        speaker, time = None if source.lower() in (*ROLES, "handoff") else source, time_of(message)
        if kind in _RESULTS:
            read_results(content, out)
        elif kind == "SystemMessage":
            out.say("system", _content_text(content))
        elif kind in ("AssistantMessage", "ToolCallRequestEvent") and isinstance(content, list):
            out.say("assistant", string(message, "thought"), speaker, time)
            read_calls(content, out)
        elif kind == "CodeExecutionEvent":
            out.notice("shell", joined(["[output]", string(obj(message, "result"), "output")]), time)
        elif kind in _SILENT:
            continue
        elif content is not None:
            is_user = source in people and kind != "AssistantMessage"
            out.say("user" if is_user else "assistant", _content_text(content), speaker, time)
        else:
            out.skip(kind)


def read_calls(calls: Any, out: Builder) -> None:
    for call in records(calls):
        out.call(string(call, "name"), call.get("arguments"), call.get("id"))


def read_results(results: Any, out: Builder) -> None:
    for result in records(results):
        failed = bool(result.get("is_error"))
        out.result(result.get("content"), result.get("call_id"), string(result, "name"), failed=failed)


def _find_people(messages: list[Record], members: set[str]) -> set[str]:
    """Other agents' turns are user messages too, so a person is told by name, or by opening the chat."""
    sources = [string(message, "source") for message in messages if "source" in message]
    people = {source for source in sources if is_person(source)}
    others = [source for source in sources if source != "handoff"]
    if members:
        return people | {source for source in others if source not in members and role_for(source) == "user"}
    if people <= {"handoff"} and others and role_for(others[0]) == "user":
        people.add(others[0])
    return people


def _content_text(content: Any) -> str:
    if isinstance(content, dict):  # A structured message.
        return as_text(content)
    return prompt_text(["[image]" if "data" in obj(part) else part for part in blocks_of(content)])
