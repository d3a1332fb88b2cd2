"""Which messages make the tail."""

from collections.abc import Mapping, Sequence

from handoff.messages import Message

_KEPT_CHARACTERS = 16_000


def anchors(messages: Mapping[int, Message]) -> list[int]:
    """The numbers of the latest request and the last reply, which every seed holds."""
    found: dict[str, int] = {}
    for number, message in reversed(list(messages.items())):
        if message.role != "system" and message.text.strip():
            found.setdefault(message.role, number)
            if len(found) == 2:
                break
    return sorted(found.values())


def keep_tail(messages: Sequence[Message]) -> dict[int, Message]:
    """What a document keeps verbatim even when it leaves the messages out."""
    kept, size = set(anchors(dict(enumerate(messages)))), 0
    for number in reversed(range(len(messages))):
        message = messages[number]
        if message.is_system_prompt:
            continue
        size += len(message.text) + sum(
            len(c.arguments_text) + len(c.result or "") for c in message.tool_calls
        )
        is_last = number == len(messages) - 1
        if not is_last and (size > _KEPT_CHARACTERS or len(kept) >= 10):
            break
        kept.add(number)
    return {number: messages[number] for number in sorted(kept)}
