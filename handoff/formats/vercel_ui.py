"""The Vercel AI SDK's UI messages, where one assistant message holds all the steps of a reply."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import block_text, prompt_text
from handoff.formats.data import (
    Record,
    first,
    message_list,
    message_records,
    obj,
    records,
    role_of,
    string,
    time_of,
)
from handoff.formats.drafts import DraftTurn
from handoff.formats.names import ROLES

_SILENT = ("step-start", "reasoning", "source", "data-")


def _is_tool(part: Record) -> bool:
    return string(part, "type").startswith(("tool-", "dynamic-tool"))


def detect(data: Any) -> bool:
    # OpenTelemetry's parts have a type too, but keep their words under "content".
    return any(
        role_of(message)
        and (
            "toolInvocations" in message
            or any(
                _is_tool(part) or ("type" in part and "text" in part)
                for part in records(message.get("parts"))
            )
        )
        for message in message_records(data)
    )


def read(data: Any, out: Builder) -> None:
    for message in out.records(message_list(data)):
        role, time = ROLES.get(role_of(message)), time_of(obj(message, "metadata") | message)
        parts = [part for part in _find_parts(message) if not string(part, "type").startswith(_SILENT)]
        if role is None:
            out.skip(role_of(message), message)
        elif role != "assistant":
            out.say(role, prompt_text(parts), time=time)
        else:
            draft = out.say("assistant", "", time=time)
            for part in parts:
                if _is_tool(part):
                    _read_tool(obj(part, "toolInvocation") or part, out, draft)
                elif draft.calls:
                    draft = out.say("assistant", block_text(part), time=time)
                else:
                    draft.texts.append(block_text(part))


def _find_parts(message: Record) -> list[Record]:
    """Version 4 kept the text and the calls in fields of the message."""
    calls = [{"type": "dynamic-tool"} | call for call in records(message.get("toolInvocations"))]
    return records(message.get("parts")) or [*calls, {"type": "text", "text": string(message, "content")}]


def _read_tool(part: Record, out: Builder, draft: DraftTurn) -> None:
    name, state = string(part, "toolName") or string(part, "type").removeprefix("tool-"), part.get("state")
    call = out.call(name, first(part, "input", "args", "rawInput"), part.get("toolCallId"), by=draft)
    if state in ("output-error", "output-denied"):
        reason = string(part, "errorText") or string(obj(part, "approval"), "reason")
        out.answer(call, reason or "The user denied this call.", failed=True)
    elif state in ("output-available", "result") and not part.get("preliminary"):
        out.answer(call, first(part, "output", "result"))


FORMAT = Format("vercel-ui", detect, read)
