"""Whether two messages are the same one: by their digest, or although they differ a little."""

from collections.abc import Sequence

from handoff.memory import names
from handoff.memory.log.word_index import as_text
from handoff.messages import Message, ToolCall
from handoff.summary.redact import MASK, same_but_for_masks
from handoff.text import normal

READER = 2
"""Stored with each message. Raise it when the readers change what they make of a log."""

_DISTINCTIVE = 40  # Characters.
_SHORT_MESSAGES, _SHORT_CHARACTERS = 4, 400


def digest_message(message: Message) -> str:
    """Leaves out the speaker and the time's zone, which an export changes."""
    time = message.time
    instant = time and (time.timestamp() if time.tzinfo else time.isoformat())
    calls = [call.as_logged for call in message.tool_calls]
    return names.digest(message.role, instant, message.text, calls)


def is_distinctive(message: Message) -> bool:
    """Whether an equal message is surely the same one. An undated "ok", or an agent's stock line, is not."""
    return message.time is not None or (message.role == "user" and len(message.text) >= _DISTINCTIVE)


def without_time(message: Message) -> Message:
    return message.model_copy(update={"time": None}) if message.time else message


def could_recur(messages: Sequence[Message]) -> bool:
    """Whether they are so few, short and undated that another conversation may hold the very same."""
    said = [message for message in messages if not message.is_system_prompt]
    if len(said) > _SHORT_MESSAGES or any(message.time for message in said):
        return False
    return sum(len(as_text(message)) for message in said) < _SHORT_CHARACTERS


def is_completed_by(old: Message, new: Message) -> bool:
    """Whether ``new`` is ``old`` once it had finished: with more text or calls, or with its results."""
    if (old.role, old.speaker, old.time) != (new.role, new.speaker, new.time if old.time else None):
        return False
    has_grown = len(new.tool_calls) > len(old.tool_calls) or _has_more_results(old, new)
    has_grown |= len(new.text) > len(old.text) and new.text.startswith(old.text)
    is_same_start = new.text.startswith(old.text) or same_but_for_masks(old.text, new.text)
    calls = map(_is_same_call, old.tool_calls, new.tool_calls)
    return has_grown and is_same_start and len(new.tool_calls) >= len(old.tool_calls) and all(calls)


def has_other_outcomes(old: Message, new: Message) -> bool:
    """Whether a call gained its result, or failed where an older reader missed its exit code."""
    failures = [sum(call.status == "failed" for call in one.tool_calls) for one in (old, new)]
    return _has_more_results(old, new) or failures[0] < failures[1]


def _has_more_results(old: Message, new: Message) -> bool:
    pairs = zip(old.tool_calls, new.tool_calls, strict=False)
    return any(was.status == "no_result" and now.status != "no_result" for was, now in pairs)


def differs_only_in_redaction(old: Message, new: Message) -> bool:
    """Redaction changes with the user's settings, and with the secrets that later messages show."""
    if (old.role, old.time, len(old.tool_calls)) != (new.role, new.time, len(new.tool_calls)):
        return False
    return same_but_for_masks(old.text, new.text) and all(map(_is_same_call, old.tool_calls, new.tool_calls))


def _is_same_call(was: ToolCall, now: ToolCall) -> bool:
    if was.name != now.name or not same_but_for_masks(was.arguments_text, now.arguments_text):
        return False
    return was.status == "no_result" or same_but_for_masks(was.result or "", now.result or "")


def differs_only_by_reader(old: Message, new: Message) -> bool:
    """For a message that an earlier release stored: its readers kept other parts of a log's text."""
    if old.time and new.time and old.time != new.time:
        return False
    was, now = _words_of(old), _words_of(new)
    if old.time and new.time and old.role == new.role:
        return len(was & now) * 2 >= min(len(was), len(now))
    return bool(was and now) and (was <= now or now <= was)


def _words_of(message: Message) -> set[str]:
    text = message.text or " ".join(call.arguments_text or call.name for call in message.tool_calls)
    return set(normal(text.replace(MASK, " ")).split())
