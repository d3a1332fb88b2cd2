"""Tasks and decisions that a team of agents shares."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from handoff import tokens
from handoff.errors import InputError
from handoff.memory.db import schema
from handoff.memory.log import keyed
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.stream import Stream
from handoff.memory.recall.bank import Memory, Query

_LOOKED_AT = 200
_ITEM_TOKENS = 120


@dataclass(frozen=True)
class Item:
    """A task or a decision. ``by`` posted it on ``date``, in UTC."""

    id: int
    kind: Literal["task", "decision"]
    text: str
    by: str
    date: str
    claimed_by: str | None = None
    done: bool = False
    result: str = ""

    def __str__(self) -> str:
        if self.kind == "decision":
            return f"Decision {self.id}, by {self.by}: {self.text}"
        state = (
            f"{'done' if self.done else 'claimed'} by {self.claimed_by}" if self.claimed_by else "unclaimed"
        )
        return f"Task {self.id}, {state}: {self.text}" + (f" Result: {self.result}" if self.result else "")


def _item(note: dict[str, Any]) -> Item:
    return Item(**{name: value for name, value in note.items() if name != "key"})


@dataclass(frozen=True, repr=False)
class Whiteboard:
    """A team's board, as one member uses it."""

    _stream: Stream
    member: str

    def add_task(self, text: str) -> Item:
        return self._post("task", text)

    def add_decision(self, text: str) -> Item:
        return self._post("decision", text)

    def claim(self, task: int) -> bool:
        """Whether the task is now this member's. Of several who try at once, one gets True."""
        item = self._change(
            task, lambda item: item if item.claimed_by else replace(item, claimed_by=self.member)
        )
        return item.claimed_by == self.member and not item.done

    def release(self, task: int, *, force: bool = False) -> None:
        """Give a task back. ``force`` takes it from another member, such as one that has died."""

        def change(item: Item) -> Item:
            if item.done:
                raise InputError(f"Task {task} is done, so it cannot be released. Add a new task.")
            return replace(item if force else self._mine(item), claimed_by=None)

        self._change(task, change)

    def finish(self, task: int, result: str = "") -> None:
        outcome = {"claimed_by": self.member, "done": True, "result": keyed.make_storable(result, "A result")}
        self._change(task, lambda item: replace(self._mine(item), **outcome))  # type: ignore[arg-type]

    def items(self) -> list[Item]:
        """In the order of posting."""
        with self._stream.read("whiteboard") as transaction:
            return sorted(map(_item, keyed.load(transaction, "whiteboard")), key=lambda item: item.id)

    def _mine(self, item: Item) -> Item:
        if item.claimed_by not in (None, self.member):
            raise InputError(
                f"Task {item.id} is claimed by {item.claimed_by}, so {self.member} cannot do that."
            )
        return item

    def _post(self, kind: Literal["task", "decision"], text: str) -> Item:
        if not (text := keyed.make_storable(text, f"A {kind}")).strip():
            raise InputError(f"A {kind} cannot be blank. Say what it is.")
        with self._stream.write() as transaction:
            (id,) = transaction.take_numbers(1)
            item = Item(id, kind, text, self.member, datetime.now(UTC).date().isoformat())
            keyed.put(transaction, "whiteboard", str(id), **asdict(item))
        return item

    def _change(self, task: int, change: Callable[[Item], Item]) -> Item:
        with self._stream.write() as transaction:
            note = keyed.get(transaction, "whiteboard", str(task)) if str(task).isdecimal() else None
            if note is None or note["kind"] != "task":
                raise InputError(
                    f"The whiteboard of {self._stream.name} has no task {task!r}. List its items."
                )
            if (item := change(_item(note))) != _item(note):
                keyed.put(transaction, "whiteboard", str(task), **asdict(item))
        return item


def whiteboard_of(agent: Stream) -> Whiteboard:
    """The board of an agent's team, with that agent as the member."""
    with agent.read() as transaction:
        if transaction.team is None:
            raise InputError(f"{agent.name} has no team. Give it one: store.agent(name, team=TEAM).")
        return Whiteboard(Stream(agent.access, "teams", transaction.team), agent.name)


def recall_whiteboard(scope: AgentScope, query: Query) -> Iterator[Memory]:
    """The team's affairs are the owner's: no audience sees them."""
    own = scope.transaction
    team = Stream(own.stream.access, "teams", own.team or "")
    if scope.audience or not own.team or not team.allows("read", "whiteboard"):
        return
    transaction = team.within(own.connection)
    items = [
        _item(note)
        for is_open in (True, False)
        for note in keyed.load(transaction, "whiteboard", schema.keyed.c.is_open == is_open, limit=_LOOKED_AT)
    ]
    for item in sorted(items, key=lambda item: (item.done, item.claimed_by != query.agent)):
        yield Memory(tokens.ends(str(item), _ITEM_TOKENS), item.date)
