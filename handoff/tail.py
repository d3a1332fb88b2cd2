"""Which messages make the tail."""

from collections.abc import Mapping, Sequence

from handoff.messages import Message

_KEPT_CHARACTERS = 16_000


def anchors(messages: Mapping[int, Message]) -> list[int]:
    """The numbers of the latest request and the last reply, which every seed holds.

    The request that the reply answers is held too: the user's last words may be no more than thanks.
    """
    spoken = [(number, one.role) for number, one in messages.items() if one.text.strip()]
    requests = [number for number, role in spoken if role == "user"]
    reply = [number for number, role in spoken if role == "assistant"][-1:]
    answered = [number for number in requests if reply and number < reply[0]]
    return sorted({*answered[-1:], *reply, *requests[-1:]})


def _size(message: Message) -> int:
    calls = message.tool_calls
    return len(message.text) + sum(len(call.arguments_text) + len(call.result or "") for call in calls)


def keep_tail(messages: Sequence[Message]) -> dict[int, Message]:
    """What a document keeps verbatim even when it leaves the messages out."""
    kept, size = set(anchors(dict(enumerate(messages)))), 0
    for number in reversed(range(len(messages))):
        message = messages[number]
        if message.is_system_prompt:
            continue
        size += _size(message)
        is_last = number == len(messages) - 1
        if not is_last and (size > _KEPT_CHARACTERS or len(kept) >= 10):
            break
        kept.add(number)
    return {number: messages[number] for number in sorted(kept)}


def tail_beside(messages: Sequence[Message]) -> dict[int, Message]:
    """The tail of a document that holds ``messages`` too, where a huge one would be stored twice."""
    return {number: one for number, one in keep_tail(messages).items() if _size(one) <= _KEPT_CHARACTERS}
