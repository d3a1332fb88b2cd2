"""Backend-neutral messages: what every format is read into."""

import json
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

Role = Literal["system", "user", "assistant"]
Status = Literal["ok", "failed", "no_result"]

INHERITED = "earlier handoff"
"""The speaker of the notice that stands for a seed in an exported history. Its lines are ``label: text``."""


class Value(BaseModel):
    """Frozen, typed data."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class ToolCall(Value):
    """A call with its own result, so that no cut can separate the two."""

    name: str
    arguments: JsonValue = None
    result: str | None = None
    status: Status = "no_result"

    @property
    def arguments_text(self) -> str:
        if self.arguments is None or isinstance(self.arguments, str):
            return self.arguments or ""
        return json.dumps(self.arguments, ensure_ascii=False)


class Message(Value):
    """One turn.

    A system message without a speaker is the source's system prompt. One with a speaker is a
    notice from the harness, such as a subagent's report: part of the story, but not the user's words.
    """

    role: Role
    speaker: str | None = None
    time: datetime | None = None
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()

    @property
    def is_system_prompt(self) -> bool:
        return self.role == "system" and self.speaker is None

    @property
    def who(self) -> str:
        return " ".join((self.speaker or self.role).split())

    @property
    def date(self) -> str | None:
        return self.time.date().isoformat() if self.time else None


class History(Value):
    """One conversation, with the name of the format that it was read from."""

    format: str
    messages: tuple[Message, ...]
    warnings: tuple[str, ...] = ()
