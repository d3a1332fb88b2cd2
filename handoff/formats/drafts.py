"""Turns and calls while a reader still adds to them, and the messages that they become."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from handoff import shell
from handoff.decoding import well_formed
from handoff.formats.arguments import Todo, command_in, folder_in, patched_files
from handoff.formats.content import joined, without_data_urls
from handoff.formats.data import plain
from handoff.formats.tools import ToolKinds, kind_of
from handoff.messages import Effect, Message, Role, Status, ToolCall

_COMPLAINT = re.compile(
    r"No such file|not found|not recognized|[Pp]ermission denied|^\w{0,3}(?:grep|rg): ", re.M
)


@dataclass(eq=False)
class DraftCall:
    name: str
    arguments: Any
    id: str
    result: str | None = None
    status: Status = "no_result"
    exit_code: int | None = None
    folder: str = ""  # The shell's, where the log states it beside the call.
    todos: list[Todo] | None = None  # The whole list, after a call that changes a part of it.
    effect: Effect | None = None  # Known already if the call was read before.

    def end(self, exit_code: int) -> None:
        """Record an exit code that the log gives apart from the call's own result."""
        if exit_code and exit_code != self.exit_code:
            self.result = f"Exit code {exit_code}\n{self.result or ''}".rstrip()
        self.status, self.exit_code = "failed" if exit_code else "ok", exit_code

    def has_changed_things(self, tools: tuple[ToolKinds, ...]) -> bool:
        kind = kind_of(self.name, self.arguments, *tools)
        if kind == "runs":
            return bool(patched_files(self.arguments)) or not shell.is_looking(
                command_in(self.arguments) or ""
            )
        return kind in ("edits", "acts") and self.status != "failed"


@dataclass(eq=False)
class DraftTurn:
    role: Role
    speaker: str | None
    time: datetime | None
    texts: list[str]
    calls: list[DraftCall] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not self.calls and not any(text.strip() for text in self.texts)


def finish_message(draft: DraftTurn, tools: tuple[ToolKinds, ...], root: str) -> Message:
    """Every message of every source is made here, so this is where its text is made well formed."""
    return Message(
        role=draft.role,
        speaker=well_formed(draft.speaker),
        time=draft.time,
        text=clean_text(joined(draft.texts)),
        tool_calls=tuple(_finish_call(call, tools, root) for call in draft.calls),
    )


def clean_text(text: str) -> str:
    return without_data_urls(well_formed(text))


def _finish_call(call: DraftCall, tools: tuple[ToolKinds, ...], root: str) -> ToolCall:
    effect = call.effect or _find_effect(call, tools, root)
    return ToolCall(
        name=well_formed(call.name),
        arguments=well_formed(plain(call.arguments)),
        result=call.result and clean_text(call.result),
        status="ok" if effect.kind == "runs" and _found_no_match(call) else call.status,
        effect=effect.with_texts(well_formed) if tools else None,
    )


def _find_effect(call: DraftCall, tools: tuple[ToolKinds, ...], root: str) -> Effect:
    if call.todos is not None:
        return Effect(kind="plans", todos=tuple(call.todos))
    kind = kind_of(call.name, call.arguments, *tools)
    if kind != "runs":
        return Effect(kind=kind)
    folder = shell.in_folder(call.folder, folder_in(call.arguments) or ".")
    if root and folder.startswith(root) and folder[len(root) : len(root) + 1] in ("", "/", "\\"):
        folder = folder[len(root) + 1 :]
    return Effect(kind=kind, folder=folder if folder not in ("", ".") else None)


def _found_no_match(call: DraftCall) -> bool:
    return (
        call.status == "failed"
        and call.exit_code == 1
        and shell.ends_in_search(command_in(call.arguments) or "")
        and not _COMPLAINT.search(call.result or "")
    )
