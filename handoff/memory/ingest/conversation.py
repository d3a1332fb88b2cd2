"""Writing to a conversation, and taking in what is new in a history that may have grown."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import exists, select

from handoff.memory import names
from handoff.memory.db.schema import conversations, events, messages, nodes, standing
from handoff.memory.ingest import preparing, tombstones
from handoff.memory.ingest.compare import compare
from handoff.memory.ingest.seeds import Legacy
from handoff.memory.log.audience import participants_of
from handoff.memory.log.events import decode
from handoff.memory.log.stored import load_messages
from handoff.memory.log.stream import Transaction
from handoff.memory.log.vectors import remove_vectors
from handoff.memory.names import People
from handoff.messages import Message
from handoff.summary.inherit import Heritage, lineage
from handoff.summary.transcript import people
from handoff.text import counted

_BATCH = 1000
_OPENING = 6  # Messages. A lineage is settled within so many.


@dataclass(frozen=True)
class Ingested:
    """How many messages were ``added``, and how many stored ones were ``completed`` by their results."""

    added: int = 0
    completed: int = 0
    warnings: tuple[str, ...] = ()


class Conversation:
    """One conversation, in a write transaction. With no participants given, it keeps those it has."""

    def __init__(self, transaction: Transaction, name: str, participants: People | None) -> None:
        self.transaction, self.name, self.key = transaction, name, names.digest(name)
        query = select(conversations).where(
            transaction.own(conversations), conversations.c.conversation == self.key
        )
        self._row = transaction.connection.execute(query).first()
        self.numbers: list[int] = []  # After an ingest, the number of each of its history's messages.
        self._had = participants_of(self._row.participants if self._row else "")
        self.participants = self._had if participants is None else participants
        self.topic = names.circle_topic(self.participants)
        transaction.stream.require("write", self.topic)

    def ingest(
        self, said: list[Message], legacies: Sequence[Legacy], is_import: bool = False, learned: int = 0
    ) -> Ingested:
        """An import is not checked against tombstones, and its first ``learned`` messages teach no block."""
        transaction, warnings = self.transaction, list[str]()
        if not is_import and (forgotten := tombstones.load(transaction)):
            said = self._without_forgotten(said, forgotten, warnings)
            legacies = [legacy for legacy in legacies if legacy.data()["key"] not in forgotten]
        stored = select(messages.c.number, messages.c.digest).where(transaction.own(messages))
        stored = stored.where(messages.c.conversation == self.key).order_by(messages.c.number)
        known = [(r.number, r.digest) for r in transaction.connection.execute(stored)] if self._row else []
        seen = self._row.seen if self._row else None
        difference = compare(said, list(map(preparing.digest, said)), seen, known, self._own_message)

        ats = preparing.moments(said, transaction.zone, time.time())
        self.inherit(legacies, ats[difference.new[0]] if difference.new else time.time())
        for number, at in difference.completed.items():
            self.complete(number, said[at])
        # Named people talking with no agent among them give no orders.
        marks = {"overheard": True} if len(people(said)) > 1 else {}
        extras = [marks | {"imported": True}] * learned + [marks] * (len(said) - learned)
        first = transaction.last_number + 1
        self.add(said, ats, difference.new, extras)
        numbers = [*(number for number, _ in known), *range(first, transaction.last_number + 1)]
        self.numbers = [numbers[place] for place in difference.places]

        if not self._row and not is_import and len(said) > _OPENING and self._is_a_copy(difference.seen):
            warnings.append(f"{self.name} holds the same messages as another of this agent's conversations.")
        if difference.is_rewritten:
            added = counted(len(difference.new), "new message")
            warnings.append(f"{self.name} was rewritten or shortened. What was stored stays, with {added}.")
        if has_moved := self._row is not None and self._had != self.participants:
            warnings.append(f"The messages of {self.name} that were stored before keep their participants.")
        if (has_moved or seen != difference.seen) and (self._row or difference.new):
            reading = {"conversation": self.name, "participants": self.participants, "seen": difference.seen}
            transaction.record(self.topic, "ingested", reading)
        return Ingested(len(difference.new), len(difference.completed), tuple(warnings))

    def _without_forgotten(
        self, said: list[Message], forgotten: set[str], warnings: list[str]
    ) -> list[Message]:
        kept = tombstones.without_forgotten(self.transaction, self.key, said, self.participants)
        if len(kept) < len(said):
            warnings.append(f"Skipped {counted(len(said) - len(kept), 'forgotten message')} of {self.name}.")
        if kept and not (self._row or self.participants) and tombstones.was_with(self.key) in forgotten:
            warnings.append(f"{self.name} lost its participants when they were forgotten. Name them again.")
        return kept

    def add(
        self,
        said: Sequence[Message],
        ats: Sequence[float],
        which: Sequence[int] | None = None,
        extras: Sequence[dict[str, Any]] = (),
    ) -> None:
        """Store ``which`` of the messages, each with its ``extras``. The others help to tell who is who."""
        which = range(len(said)) if which is None else which
        persons = preparing.persons(said, self.participants)
        shared = {"conversation": self.name, "participants": self.participants}
        for start in range(0, len(which), _BATCH):
            batch = which[start : start + _BATCH]
            data = [
                {"number": number, "at": ats[at], **shared, **_content(said[at])}
                | ({"person": persons[at]} if persons[at] else {})
                | (extras[at] if extras else {})
                for number, at in zip(self.transaction.take_numbers(len(batch)), batch, strict=True)
            ]
            self.transaction.record(self.topic, "message", *data)

    def inherit(self, legacies: Sequence[Legacy], at: float) -> None:
        """Each seed counts once, however many histories open with it."""
        transaction, circle = self.transaction, names.digest(*self.participants)
        for legacy in legacies:
            if legacy.is_own and transaction.last_number:  # In an agent that never had messages, it is news.
                continue
            data = legacy.data()
            same = (standing.c.circle == circle, standing.c.kind == "heritage", standing.c.key == data["key"])
            if not transaction.connection.scalar(select(exists().where(transaction.own(standing), *same))):
                transaction.record(self.topic, "heritage", {"participants": self.participants, **data})
                if legacy.notice:  # Apart, so that the conversation still mirrors its file.
                    Conversation(transaction, f"seed {data['key']}", self.participants).add(
                        [legacy.notice], [at]
                    )

    def _is_a_copy(self, seen: str) -> bool:
        same = exists().where(self.transaction.own(conversations), conversations.c.seen == seen)
        return bool(self.transaction.connection.scalar(select(same)))

    def _data(self, number: int) -> dict[str, Any]:
        query = select(events.c.data).join(messages, messages.c.event == events.c.id)
        query = query.where(self.transaction.own(messages), messages.c.number == number)
        return dict(decode(self.transaction.connection.execute(query).scalar_one()))

    def _own_message(self, number: int) -> Message | None:
        """What other participants heard is not to be completed with these ones' words."""
        data = self._data(number)
        is_own = tuple(data["participants"]) == self.participants
        return Message.model_validate(data["message"]) if is_own else None

    def complete(self, number: int, message: Message) -> None:
        """Store a message's finished form, and take back the summaries that knew only its start."""
        transaction = self.transaction
        (old,) = load_messages(transaction, messages.c.number == number)
        transaction.record(self.topic, "revision", self._data(number) | _content(message))
        remove_vectors(transaction.connection, transaction.id, [old.id])
        if old.position is not None:
            start = episode_start(transaction, old.circle, old.position)
            transaction.record(self.topic, "retraction", {"participants": old.participants, "start": start})


def unnamed(transaction: Transaction, said: Sequence[Message], participants: People) -> Conversation:
    """The conversation of a history with no path or name: it is known by its opening and its participants."""

    def name(opening: Sequence[Message]) -> str:
        return f"history {lineage(opening, Heritage(), names.digest(*participants))}"

    # Read before its opening was complete, it got a name from less of it.
    for earlier in dict.fromkeys(name(said[:length]) for length in range(1, _OPENING)):
        conversation = Conversation(transaction, earlier, participants)
        query = select(messages.c.number).where(
            transaction.own(messages), messages.c.conversation == conversation.key
        )
        numbers = transaction.connection.scalars(query.order_by(messages.c.number).limit(_OPENING)).all()
        stored = [Message.model_validate(conversation._data(number)["message"]) for number in numbers]
        if stored and name(stored) == name(said[: len(stored)]):
            return conversation
    return Conversation(transaction, name(said), participants)


def _content(message: Message) -> dict[str, Any]:
    return {
        "digest": preparing.digest(message),
        "message": message.model_dump(mode="json", exclude_defaults=True),
    }


def episode_start(transaction: Transaction, circle: str, position: int) -> int:
    """Where the episode that covers ``position`` starts."""
    query = select(nodes.c.start).where(transaction.own(nodes), nodes.c.circle == circle, nodes.c.layer == 0)
    query = query.where(nodes.c.start <= position).order_by(nodes.c.start.desc()).limit(1)
    return int(transaction.connection.execute(query).scalar_one())
