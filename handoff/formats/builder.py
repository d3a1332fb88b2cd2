"""Collects a reader's turns, and gives each tool result to its call."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from handoff.formats.content import joined, output_text, without_data_urls, without_thinking
from handoff.formats.data import Record, as_text, decoded, items, plain, well_formed
from handoff.formats.results import Outcome, outcome
from handoff.messages import Message, Role, Status, ToolCall
from handoff.wrapper import inline

_KINDS_NAMED = 8


@dataclass
class Call:
    name: str
    arguments: Any
    id: str
    result: str | None = None
    status: Status = "no_result"


@dataclass
class Draft:
    role: Role
    speaker: str | None
    time: datetime | None
    texts: list[str]
    calls: list[Call] = field(default_factory=list)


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
        self._drafts: list[Draft] = []
        self._open: Draft | None = None  # The assistant turn that a call would join.
        self._caller: Draft | None = None
        self._by_id: dict[str, tuple[Draft, deque[Call]]] = {}
        self._by_name: dict[str | None, deque[Call]] = {}  # The latest caller's calls; None has them all.
        self._running: dict[str, Call] = {}
        self._orphans: list[tuple[Answer, Draft]] = []
        self._skipped: Counter[str] = Counter()
        self._notes: dict[str, None] = {}

    def say(self, role: Role, text: str, speaker: str | None = None, time: datetime | None = None) -> Draft:
        draft = Draft(role, speaker or None, time, [without_thinking(text) if role == "assistant" else text])
        self._drafts.append(draft)
        self._open = draft if role == "assistant" else None
        return draft

    def notice(self, speaker: str, text: str, time: datetime | None = None) -> None:
        """Something that belongs to the story, but that neither the person nor the assistant said."""
        self.say("system", text, speaker or "notice", time)

    def call(
        self, name: str, arguments: Any, id: Any = None, time: datetime | None = None, by: Draft | None = None
    ) -> None:
        """Add a call to the turn ``by``, or to the assistant turn just before it, or to a new turn."""
        draft = by or self._open or self.say("assistant", "", time=time)
        call = Call(name or "tool", decoded(arguments), as_text(id))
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

    def result(
        self,
        output: Any,
        id: Any = None,
        name: str = "",
        *,
        failed: bool = False,
        exit_code: int | None = None,
    ) -> None:
        """Answer the call with this id, or else the latest turn's first open call, by name if possible."""
        self._open = None
        found = outcome(output_text(output), exit_code)
        failed = failed or found.failed
        call = self._awaiting(as_text(id), name)
        if call is None:
            label = f"{'failed ' if failed else ''}result of {name or 'a tool'}"
            # The label keeps tool output from standing where a seed would be recognised.
            self.notice("tool result", f"[{label}]\n{found.text}" if found.text.strip() else "")
            answer = Answer(as_text(id), name, _clean(found.text), "failed" if failed else "ok", None)
            self._orphans.append((answer, self._drafts[-1]))
            return
        call.result, call.status = found.text, "failed" if failed else "ok"
        self._follow_session(call, found)

    @property
    def awaits_result(self) -> bool:
        return self._awaiting("", "") is not None

    def _awaiting(self, id: str, name: str) -> Call | None:
        if id in self._by_id:
            return _first_open(self._by_id[id][1])
        call = _first_open(self._by_name.get(name)) or _first_open(self._by_name.get(None))
        return None if call and call.id and id else call

    def _follow_session(self, call: Call, found: Outcome) -> None:
        """A command that outlives its call gets its status from the poll that sees it end."""
        polled = as_text(call.arguments.get("session_id")) if isinstance(call.arguments, dict) else ""
        if found.running_session and not polled:
            call.status = "no_result"
            self._running[found.running_session] = call
        elif found.exit_code is not None and (started := self._running.pop(polled, None)):
            started.status = call.status
            if found.failed:
                started.result = f"Exit code {found.exit_code}\n{started.result}".rstrip()

    def records(self, value: Any) -> Iterator[Record]:
        """The objects in a list. Whatever else it holds is counted as skipped."""
        for item in items(value):
            if isinstance(item, dict):
                yield item
            else:
                self.skip("not an object")

    def skip(self, kind: str) -> None:
        """Count a record that the reader does not know."""
        self._skipped[inline(well_formed(kind[:40])) or "no type"] += 1

    def warn(self, text: str) -> None:
        self._notes[text] = None

    def warnings(self) -> list[str]:
        if not self._skipped:
            return list(self._notes)
        kinds = ", ".join(f"{kind} ({count})" for kind, count in self._skipped.most_common(_KINDS_NAMED))
        return [*self._notes, f"Skipped {self._skipped.total()} record(s) of unknown type: {kinds}."]

    def messages(self) -> tuple[Message, ...]:
        return tuple(message for message in map(_message, self._drafts) if message.text or message.tool_calls)

    def call_ids(self) -> list[list[str]]:
        """For each message with tool calls, their ids."""
        return [[well_formed(call.id) for call in draft.calls] for draft in self._drafts if draft.calls]

    def answers(self) -> list[Answer]:
        kept = (
            [draft for draft in self._drafts if draft.calls or _message(draft).text] if self._orphans else []
        )
        places = {id(draft): place for place, draft in enumerate(kept)}
        return [replace(answer, place=places.get(id(draft))) for answer, draft in self._orphans]


def _first_open(calls: deque[Call] | None) -> Call | None:
    while calls and calls[0].result is not None:
        calls.popleft()
    return calls[0] if calls else None


def _clean(text: str) -> str:
    return without_data_urls(well_formed(text))


def _message(draft: Draft) -> Message:
    calls = tuple(
        ToolCall(
            name=well_formed(call.name),
            arguments=plain(call.arguments),
            result=call.result and _clean(call.result),
            status=call.status,
        )
        for call in draft.calls
    )
    speaker = draft.speaker and well_formed(draft.speaker)
    text = _clean(joined(draft.texts))
    return Message(role=draft.role, speaker=speaker, time=draft.time, text=text, tool_calls=calls)
