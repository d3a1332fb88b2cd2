"""Cutting a history into episodes. No cut looks past the message that it comes before."""

from collections.abc import Sequence
from itertools import pairwise

from handoff.messages import INHERITED, Message

_PAUSE_SECONDS = 3600


def _paused(before: Message, after: Message) -> bool:
    if before.time is None or after.time is None:
        return False
    if (before.time.tzinfo is None) != (after.time.tzinfo is None):
        return before.date != after.date
    return (after.time - before.time).total_seconds() >= _PAUSE_SECONDS


def _is_break(before: Message, message: Message, filled: int, size: int, limit: int) -> bool:
    if not filled:
        return False
    if INHERITED in (before.speaker, message.speaker) or filled + size > limit:
        return True
    if _paused(before, message):
        return filled >= limit / 5
    is_new_request = message.role == "user" and before.role != "user"
    return is_new_request and filled >= limit * 0.7


def cut(messages: Sequence[Message], sizes: Sequence[int], limit: int) -> list[range]:
    """Ranges that partition ``messages``. Only a single message can make one pass ``limit`` tokens."""
    starts, filled = [0], 0
    for number, (message, size) in enumerate(zip(messages, sizes, strict=True)):
        if size and number and _is_break(messages[number - 1], message, filled, size, limit):
            starts.append(number)
            filled = 0
        filled += size
    return [range(start, end) for start, end in pairwise([*starts, len(messages)])]
