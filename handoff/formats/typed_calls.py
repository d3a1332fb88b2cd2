"""Calls that a model writes in its reply, for a harness to run and to answer in the next message."""

import re
from typing import Any

from handoff.formats.arguments import unescape_literal
from handoff.formats.builder import Builder
from handoff.formats.drafts import DraftTurn

_KEYSTROKES = re.compile(
    r'"keystrokes":\s*"((?:\\.|[^"\\])*+)"|<keystrokes\b[^<>]{0,200}>([\s\S]*?)(?:</keystrokes>|\Z)'
)
_FUNCTION = re.compile(r"<function=([\w.-]+)>([\s\S]*?)(?:</function>|\Z)")
_PARAMETER = re.compile(r"<parameter=(\w+)>([\s\S]*?)(?:</parameter>|\Z)")
_RESULT = re.compile(r"EXECUTION RESULT of \[([\w.-]*)\]:\s?")


def typed_calls(text: str) -> list[tuple[str, dict[str, Any]]]:
    """The name and arguments of each call in a reply."""
    typed = (unescape_literal(quoted) or tagged for quoted, tagged in _KEYSTROKES.findall(text))
    commands = [("bash", {"command": keys}) for keys in typed if keys.strip()]
    return [*commands, *((name, dict(_PARAMETER.findall(body))) for name, body in _FUNCTION.findall(text))]


def is_typed_result(text: str) -> bool:
    return bool(_RESULT.match(text))


def read_typed_calls(draft: DraftTurn, output: str, out: Builder) -> bool:
    """Make calls of those typed in ``draft``, which ``output`` answers. False if it has none."""
    calls = [call for text in draft.texts for call in typed_calls(text)] if not draft.calls else []
    if not calls:
        return False
    draft.texts = [_FUNCTION.sub("", text).strip() for text in draft.texts]
    for name, arguments in calls:
        out.call(name, arguments, by=draft)
    for _ in calls[1:]:  # One screen answers a whole batch of commands.
        out.result("")
    out.result(_RESULT.sub("", output, count=1) if is_typed_result(output) else output)
    return True
