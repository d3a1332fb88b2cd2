"""Messages as the model reads them. Tool output is clipped; what people and agents wrote never is."""

from collections.abc import Sequence

from handoff import calls
from handoff.messages import INHERITED, Message, ToolCall
from handoff.wrapper import escape, inline, quote

_CALL_TOKENS = 60
_NOTICE_TOKENS = 400


def _output_tokens(call: ToolCall) -> int:
    """How much of a result is worth the model's time."""
    if call.status == "failed":
        return 120
    if (
        (calls.files_written(call) and not calls.command(call))
        or calls.files_read(call)
        or calls.todos(call) is not None
    ):
        return 0  # The path says what happened, and the file can be read again.
    return 40 if calls.command(call) and calls.is_lookup(call) else 120


def turn(message: Message) -> str:
    if message.is_system_prompt:
        return ""
    if message.role == "system":
        whole = message.speaker == INHERITED
        text = message.text if whole else calls.clip(message.text, _NOTICE_TOKENS)
        return f"Notice ({inline(message.who)}):\n{quote(text)}"
    # Indenting later lines keeps them from passing for another speaker's turn.
    said = escape(message.text.strip()).replace("\n", "\n ")
    lines = [f"{inline(message.who)}: {said}"] if said else []
    lines += [calls.render(call, _CALL_TOKENS, _output_tokens(call)) for call in message.tool_calls]
    return "\n".join(lines)


def transcript(messages: Sequence[Message], turns: Sequence[str]) -> str:
    """Join rendered turns, with a line wherever the date changes."""
    lines, date = [], None
    for message, text in zip(messages, turns, strict=True):
        if text and message.date and message.date != date:
            date = message.date
            lines.append(f"[{date}]")
        if text:
            lines.append(text)
    return "\n".join(lines)


def people(messages: Sequence[Message]) -> list[str]:
    """The speakers' names, if these are named people talking with no agent among them."""
    spoken = [message for message in messages if not message.is_system_prompt]
    if any(message.role != "user" or message.who == "user" for message in spoken):
        return []
    return list(dict.fromkeys(message.who for message in spoken))
