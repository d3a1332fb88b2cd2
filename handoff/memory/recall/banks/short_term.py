"""What the agent is doing now: one short text for each set of participants."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from handoff import tokens
from handoff.errors import InputError
from handoff.memory import names
from handoff.memory.db import schema
from handoff.memory.log import keyed
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.stream import Stream
from handoff.memory.recall.bank import Memory, Query

_LONGEST = 5000  # Characters.
_LOOKED_AT = 50


@dataclass(frozen=True, repr=False)
class ShortTerm:
    """Like a conversation, a note with no ``participants`` is for the owner's view alone."""

    _stream: Stream

    def set(self, text: str, *, participants: Iterable[str] | None = None) -> None:
        people, text = names.people(participants), keyed.make_storable(text, "Short-term memory")
        if len(text) > _LONGEST:
            raise InputError(f"Short-term memory holds up to {_LONGEST:,} characters, not {len(text):,}.")
        with self._stream.write() as transaction:
            data = {"text": text, "participants": people, "deleted": not text.strip()}
            keyed.put(transaction, "short-term", names.circle_topic(people), **data)

    def get(self, *, participants: Iterable[str] | None = None) -> str:
        key = names.circle_topic(names.people(participants))
        with self._stream.read(keyed.topic("short-term", key)) as transaction:
            return str((keyed.get(transaction, "short-term", key) or {}).get("text", ""))

    def clear(self, *, participants: Iterable[str] | None = None) -> None:
        self.set("", participants=participants)


def recall_current_work(scope: AgentScope, query: Query) -> Iterator[Memory]:
    keys = [names.circle_topic(scope.audience), *(circle.topic for circle in scope.circles[:_LOOKED_AT])]
    theirs = [schema.keyed.c.key.in_(keys)] if scope.audience else []
    for note in keyed.load(scope.transaction, "short-term", *theirs, limit=_LOOKED_AT):
        others = "" if tuple(note["participants"]) == scope.audience else ", ".join(note["participants"])
        text = tokens.ends(note["text"], max(query.budget * 3 // 4, 8))
        yield Memory(text, speaker=f"with {others}" if others else None)
