"""What the model is given to summarize."""

from collections.abc import Sequence
from dataclasses import dataclass

from handoff.messages import Message
from handoff.summary.view import named_people
from handoff.wrapper import inline


@dataclass(frozen=True)
class Material:
    """A text, and the messages that say what kind of history it is from."""

    text: str
    messages: Sequence[Message]
    notes: str = ""  # The part of the text that a model wrote.
    numbers: range = range(0)  # The messages that a summary may cite.
    is_revision: bool = False  # It is mostly an earlier summary, so the new one need not be shorter.

    @property
    def has_tools(self) -> bool:
        return any(message.tool_calls for message in self.messages)

    @property
    def user_words(self) -> list[str]:
        """Where a quotation that is given to the user must come from."""
        # A notice, such as an earlier seed or a summary, may quote the user. Tool output must not.
        said = (one for one in self.messages if one.role != "assistant" and one.speaker != "observation")
        return [self.notes, *(one.text for one in said if not one.is_system_prompt)]

    def template_values(self) -> dict[str, object]:
        return {
            "dated": any(message.time for message in self.messages),
            "has_request": any(message.role == "user" for message in self.messages),
            "has_tools": self.has_tools,
            "speakers": [inline(name)[:60] for name in named_people(self.messages)[:20]],
        }
