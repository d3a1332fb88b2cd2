"""A seed's [m12] labels as the store's numbers, so that the agent's ``recall m12`` opens that message."""

from collections.abc import Mapping
from dataclasses import dataclass

from handoff.messages import Message

_NOT_STORED = 0  # A store counts from 1, so this label opens no other message.


@dataclass(frozen=True)
class StoreNumbers:
    by_content: Mapping[str, int]

    def labels_for(self, messages: Mapping[int, Message]) -> dict[int, int]:
        return {at: self.by_content.get(content_of(one), _NOT_STORED) for at, one in messages.items()}


def content_of(message: Message) -> str:
    """Leaves out the speaker and the time, which the store rewrites."""
    calls = (f"{call.name} {call.arguments_text} {call.result}" for call in message.tool_calls)
    return "\n".join([message.text, *calls])
