"""The view: a history as the model reads it. It has all the prose, and what matters of each call."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic import JsonValue

from handoff import calls, tokens
from handoff.messages import INHERITED, Message, ToolCall
from handoff.wrapper import escape, inline, quote

# The most tokens that the model reads of each thing.
_CALL, _EDIT, _NOTICE = 110, 110, 900
_FAILURE, _COMMAND_OUTPUT, _LISTING, _RECORD = 150, 120, 60, 450

_OLD_TEXT = re.compile(r"^old|search|^find|path|file|^command$|description|instruction", re.IGNORECASE)
_DIFF = re.compile(r"^(?:\*\*\* Begin Patch|@@|diff --git)", re.MULTILINE)


def _new_texts(value: JsonValue) -> Iterator[str]:
    """The texts among an edit's arguments, less its path and what it replaces."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (text for item in value for text in _new_texts(item))
    elif isinstance(value, dict):
        yield from (text for key in value if not _OLD_TEXT.search(key) for text in _new_texts(value[key]))


def _edit_gist(call: ToolCall) -> str:
    written = "\n".join(_new_texts(call.arguments))[:20_000].replace("\\n", "\n")
    if _DIFF.search(written) or "*** Begin Patch" in written:
        written = "\n".join(line for line in written.split("\n") if re.match(r"[-+](?![-+]{2})", line))
    return tokens.ends(inline(written), _EDIT)


def _output_tokens(call: ToolCall) -> int:
    if call.status == "failed":
        return _FAILURE
    if calls.files_read(call) or calls.todos(call) is not None:
        return 0  # The file can be read again, and a to-do list only echoes itself.
    if calls.command(call):
        return _LISTING if calls.is_lookup(call) else _COMMAND_OUTPUT
    return 0 if calls.files_written(call) else _RECORD


def _call_lines(call: ToolCall) -> str:
    if plan := calls.approved_plan(call):
        return f"Tool call (ok): the user approved this plan\n{quote(calls.clip(plan, _NOTICE))}"
    shown = calls.render(call, _CALL, _output_tokens(call))
    is_edit = calls.files_written(call) and call.status == "ok"
    if is_edit and not calls.command(call) and (gist := _edit_gist(call)):
        return f"{shown}\n{quote(f'wrote: {gist}')}"
    return shown


def render_turn(message: Message, prose_only: bool = False) -> str:
    """With ``prose_only``, an agent's steps are left out: shown tool chatter, a small model invents."""
    if message.is_system_prompt:
        return ""
    if message.role == "system":
        if message.speaker != INHERITED and prose_only:
            return ""
        text = message.text if message.speaker == INHERITED else calls.clip(message.text, _NOTICE)
        return f"Notice ({inline(message.who)}):\n{quote(text)}"
    if prose_only and message.tool_calls:
        return ""
    # Indenting later lines keeps them from passing for another speaker's turn.
    said = escape(message.text.strip()).replace("\n", "\n ")
    lines = [f"{inline(message.who)}: {said}"] if said else []
    return "\n".join([*lines, *map(_call_lines, message.tool_calls)])


def join_turns(messages: Mapping[int, Message], turns: Iterable[str], numbered: bool) -> str:
    """The turns of ``messages``, with a line wherever the date changes."""
    lines, date = [], None
    for (number, message), turn in zip(messages.items(), turns, strict=True):
        if turn and message.time and message.date != date:
            date = message.date
            lines.append(f"[{date}] {message.time:%A}")
        if turn:
            lines.append(f"[m{number}] {turn}" if numbered else turn)
    return "\n".join(lines)


def named_people(messages: Sequence[Message]) -> list[str]:
    """The speakers' names, if these are named people talking with no agent among them."""
    spoken = [message for message in messages if not message.is_system_prompt]
    if any(message.role != "user" or message.who == "user" for message in spoken):
        return []
    return list(dict.fromkeys(message.who for message in spoken))
