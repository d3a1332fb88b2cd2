"""Backend-neutral messages: what every format is read into."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

Role = Literal["system", "user", "assistant"]
Status = Literal["ok", "failed", "no_result"]
EffectKind = Literal["reads", "edits", "runs", "plans", "looks", "acts"]

INHERITED = "earlier handoff"
"""The speaker of the notice that stands for a seed in an exported history. Its lines are ``label: text``."""

TASK = "task"
"""The speaker of a task that a parent agent gave its child: a request, but never a standing order."""


class Value(BaseModel):
    """Frozen, typed data."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Effect(Value):
    """What a call does, as its format says. ``looks`` changes nothing and reads no one file."""

    kind: EffectKind
    folder: str | None = None  # Where a command starts, if not in the workspace's folder.
    todos: tuple[tuple[str, str], ...] | None = None  # The whole list, after a call that changes a part.

    def with_texts(self, change: Callable[[str], str]) -> "Effect":
        """This effect with ``change``, such as redaction, made to what it quotes from the history."""
        todos = self.todos and tuple((change(text), status) for text, status in self.todos)
        return Effect(kind=self.kind, folder=self.folder and change(self.folder), todos=todos)


class ToolCall(Value):
    """A call with its own result, so that no cut can separate the two."""

    name: str
    arguments: JsonValue = None
    result: str | None = None
    status: Status = "no_result"
    # Without an effect, the tool's name decides.
    effect: Effect | None = Field(default=None, repr=False, exclude_if=lambda effect: effect is None)

    @property
    def as_logged(self) -> dict[str, JsonValue]:
        """What the source says of the call, without what was worked out from that."""
        return self.model_dump(mode="json", exclude={"effect"})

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


class Workspace(Value):
    """Where the work was done, as the log states it."""

    folder: str | None = None
    branch: str | None = None
    commit: str | None = None
    uncommitted: tuple[str, ...] | None = None  # Read from the folder itself, where that is at hand.


class History(Value):
    """One conversation, with the name of the format that it was read from."""

    format: str
    messages: tuple[Message, ...]
    warnings: tuple[str, ...] = ()
    id: str | None = None  # The source's own id for the conversation, which a grown or moved log keeps.
    workspace: Workspace | None = None

    def as_json(self) -> dict[str, JsonValue]:
        """What ``handoff read --json`` prints."""
        effects = {"__all__": {"tool_calls": {"__all__": {"effect"}}}}
        return self.model_dump(mode="json", include={"format", "messages"}, exclude={"messages": effects})
