"""Collects a reader's turns, and gives each tool result to its call."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from handoff.decoding import well_formed
from handoff.formats.content import output_text, without_thinking
from handoff.formats.data import Record, as_text, decode_json, items
from handoff.formats.drafts import DraftCall, DraftTurn, clean_text, finish_message
from handoff.formats.results import ToolOutput, polled_command, read_output
from handoff.formats.todo_lists import follow_todo_list
from handoff.formats.tools import ToolKinds
from handoff.formats.zones import local_time
from handoff.messages import History, Message, Role, Status, Workspace
from handoff.wrapper import inline

_KINDS_NAMED = 8
_TURN_KEYS = (
    "content",
    "contents",
    "text",
    "message",
    "parts",
    "arguments",
    "args",
    "input",
    "output",
    "result",
)
_TURN_TYPE = re.compile(r"no type|user|human|assistant|agent|message|reply|tool|function|call|action", re.I)
_REWOUND = "The user took back the turns that made the calls above. Their changes may still be in place."


@dataclass(frozen=True)
class Answer:
    """A result whose call is not in what was read. ``place`` is that of the notice that stands for it."""

    id: str
    name: str
    text: str
    status: Status
    place: int | None


class Builder:
    """A history being read. A turn with no text and no call is left out."""

    def __init__(self) -> None:
        self.path: Path | None = None  # The file being read, for a log that goes on in other files.
        self.files_read: set[Path] = set()
        self.is_subagent = False
        self.misfits: dict[str, None] = {}  # Turns and calls that the reader could not explain.
        self.tools: tuple[ToolKinds, ...] = ()
        self.id = ""  # The conversation's own.
        self.zone: tzinfo | None = None  # The user's, once the log has stated it.
        self._workspace: dict[str, str] = {}
        self._folder = ""
        self._drafts: list[DraftTurn] = []
        self._open: DraftTurn | None = None  # The assistant turn that a call would join.
        self._caller: DraftTurn | None = None
        self._by_id: dict[str, tuple[DraftTurn, deque[DraftCall]]] = {}
        self._by_name: dict[
            str | None, deque[DraftCall]
        ] = {}  # The latest caller's calls; None has them all.
        self._running: dict[str, DraftCall] = {}
        self._orphans: list[tuple[Answer, DraftTurn]] = []
        self._skipped: Counter[str] = Counter()
        self._notes: dict[str, None] = {}

    def locate(self, folder: str = "", branch: str = "", commit: str = "") -> None:
        """Say where the work is now being done. The first folder is the workspace's."""
        self._folder = folder or self._folder
        stated = {"folder": self._workspace.get("folder") or folder, "branch": branch, "commit": commit}
        self._workspace |= {name: value for name, value in stated.items() if value}

    def say(
        self, role: Role, text: str, speaker: str | None = None, time: datetime | None = None
    ) -> DraftTurn:
        text = without_thinking(text) if role == "assistant" else text
        draft = DraftTurn(role, speaker or None, local_time(time, self.zone), [text])
        self._drafts.append(draft)
        self._open = draft if role == "assistant" else None
        return draft

    def notice(self, speaker: str, text: str, time: datetime | None = None) -> None:
        """Something that belongs to the story, but that neither the person nor the assistant said."""
        self.say("system", text, speaker or "notice", time)

    def call(
        self,
        name: str,
        arguments: Any,
        id: Any = None,
        time: datetime | None = None,
        by: DraftTurn | None = None,
    ) -> DraftCall:
        """Add a call to the turn ``by``, or to the assistant turn just before it, or to a new turn."""
        draft = by or self._open or self.say("assistant", "", time=time)
        call = DraftCall(name or "tool", decode_json(arguments), as_text(id), folder=self._folder)
        draft.calls.append(call)
        if draft is not self._caller:
            self._caller, self._by_name = draft, {}
        for key in (None, call.name):
            self._by_name.setdefault(key, deque()).append(call)
        if call.id:
            # Ids repeat, so a later turn takes an id over from a call that was never answered.
            if call.id not in self._by_id or self._by_id[call.id][0] is not draft:
                self._by_id[call.id] = (draft, deque())
            self._by_id[call.id][1].append(call)
        return call

    def result(
        self,
        output: Any,
        id: Any = None,
        name: str = "",
        *,
        failed: bool = False,
        exit_code: int | None = None,
        cut_off: bool = False,
    ) -> DraftCall | None:
        """Answer the call with this id, or else the latest turn's first open call, by name if possible."""
        call = self._awaiting(as_text(id), name)
        answered = call or DraftCall(name, None, "")
        self.answer(answered, output, failed=failed, exit_code=exit_code, cut_off=cut_off)
        if call is None:
            text, status = answered.result or "", answered.status
            label = f"{'failed ' if status == 'failed' else ''}result of {name or 'a tool'}"
            # The label keeps tool output from standing where a seed would be recognised.
            self.notice("tool result", f"[{label}]\n{text}" if text.strip() else "")
            answer = Answer(well_formed(as_text(id)), name, clean_text(text), status, None)
            self._orphans.append((answer, self._drafts[-1]))
        return call

    def answer(
        self,
        call: DraftCall,
        output: Any,
        *,
        failed: bool = False,
        exit_code: int | None = None,
        cut_off: bool = False,
    ) -> None:
        """Give this very call its result. ``cut_off`` is for one that was stopped before it ended."""
        self._open = None
        found = read_output(output_text(output), exit_code)
        call.result, call.exit_code = found.text, found.exit_code
        call.status = (
            "no_result" if cut_off or found.cut_off else "failed" if failed or found.failed else "ok"
        )
        self._follow_command(call, found)

    @property
    def last_reply(self) -> DraftTurn | None:
        """The assistant's turn, if nothing has come after it."""
        return self._open

    @property
    def awaits_result(self) -> bool:
        return self._awaiting("", "") is not None

    def _awaiting(self, id: str, name: str) -> DraftCall | None:
        if id in self._by_id:
            return _first_open(self._by_id[id][1])
        call = _first_open(self._by_name.get(name)) or _first_open(self._by_name.get(None))
        return None if call and call.id and id else call

    def _follow_command(self, call: DraftCall, found: ToolOutput) -> None:
        """A command that outlives its call gets its status from the poll that sees it end."""
        polled = polled_command(call.arguments)
        started = self._running.get(polled)
        if found.running and (started or not polled):
            self._running[found.running] = started or call
            if not started:
                call.status = "no_result"
        elif started and found.exit_code is not None:
            self.end_command(polled, found.exit_code)
        elif started and polled.startswith("cell "):  # A script that ended and printed no exit code.
            self._running.pop(polled).status = call.status

    def end_command(self, handle: str, exit_code: int) -> None:
        """Give its exit code to the call that left a command running."""
        if started := self._running.pop(handle, None):
            started.end(exit_code)

    @property
    def place(self) -> int:
        """The place of the next turn, for ``rewind``."""
        return len(self._drafts)

    def rewind(self, place: int) -> None:
        """Take back the turns from ``place`` on. What they did to files and the world is not undone."""
        abandoned, self._drafts, self._open = self._drafts[place:], self._drafts[:place], None
        if changes := _changes_in(abandoned, self.tools):
            self._drafts += changes
            self.notice("rewind", _REWOUND, changes[-1].time)

    def add_changes(self, subagent: "Builder") -> None:
        """Add what a subagent changed, each step at its time. Call this after the last turn."""
        steps = deque(_changes_in(subagent._drafts, self.tools))
        own, self._drafts = self._drafts, []
        for draft in [*own, None]:
            while steps and (draft is None or _is_earlier(steps[0].time, draft.time)):
                step = steps.popleft()
                calls = [call for call in step.calls if call.id not in self._by_id]  # A fork repeats ours.
                self._drafts.append(replace(step, speaker="subagent", calls=calls))
            self._drafts += [draft] if draft else []

    def records(self, value: Any) -> Iterator[Record]:
        """The objects in a list. Whatever else it holds is counted as skipped."""
        for item in items(value):
            if isinstance(item, dict):
                yield item
            else:
                self.skip("not an object")

    def skip(self, kind: str, record: Record | None = None) -> None:
        """Count a record that the reader does not know. Give the record if it may be a turn or a call."""
        kind = inline(kind[:40]) or "no type"
        self._skipped[kind] += 1
        if record and any(record.get(key) for key in _TURN_KEYS) and _TURN_TYPE.search(kind):
            self.misfits[f"records of type '{kind}'"] = None

    def warn(self, text: str) -> None:
        self._notes[text] = None

    def warnings(self) -> list[str]:
        if not self._skipped:
            return list(self._notes)
        kinds = ", ".join(f"{kind} ({count})" for kind, count in self._skipped.most_common(_KINDS_NAMED))
        return [*self._notes, f"Skipped {self._skipped.total()} record(s) of unknown type: {kinds}."]

    def messages(self) -> tuple[Message, ...]:
        follow_todo_list(call for draft in self._drafts for call in draft.calls)
        root = self._workspace.get("folder", "").rstrip("/\\")
        return tuple(finish_message(draft, self.tools, root) for draft in self._drafts if not draft.is_empty)

    def history(self, format: str, earlier_warnings: Sequence[str] = ()) -> History:
        return History(
            format=format,
            messages=self.messages(),
            warnings=tuple(well_formed([*earlier_warnings, *self.warnings()])),
            id=well_formed(self.id) or None,
            workspace=Workspace.model_validate(well_formed(self._workspace)) if self._workspace else None,
        )

    def call_ids(self) -> list[list[str]]:
        """For each message with tool calls, their ids."""
        return [[well_formed(call.id) for call in draft.calls] for draft in self._drafts if draft.calls]

    def answers(self) -> list[Answer]:
        kept = [draft for draft in self._drafts if not draft.is_empty] if self._orphans else []
        places = {id(draft): place for place, draft in enumerate(kept)}
        return [replace(answer, place=places.get(id(draft))) for answer, draft in self._orphans]


def _changes_in(drafts: list[DraftTurn], tools: tuple[ToolKinds, ...]) -> list[DraftTurn]:
    kept = ([call for call in draft.calls if call.has_changed_things(tools)] for draft in drafts)
    return [replace(draft, texts=[], calls=calls) for draft, calls in zip(drafts, kept, strict=True) if calls]


def _is_earlier(one: datetime | None, other: datetime | None) -> bool:
    return bool(one and other and one.tzinfo and other.tzinfo and one < other)


def _first_open(calls: deque[DraftCall] | None) -> DraftCall | None:
    while calls and calls[0].result is not None:
        calls.popleft()
    return calls[0] if calls else None
