"""Writing to a conversation, and taking in what is new in a history that may have grown."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from sqlalchemy import exists, select

from handoff.memory import names
from handoff.memory.db.schema import conversations, events, messages, nodes, standing
from handoff.memory.ingest import preparing
from handoff.memory.ingest.compare import Difference, StoredForm, compare, read_layout, write_layout
from handoff.memory.ingest.seeds import SeedToStore
from handoff.memory.log.audience import participants_of
from handoff.memory.log.events import decode
from handoff.memory.log.stored import load_messages
from handoff.memory.log.stream import Transaction
from handoff.memory.log.vectors import remove_vectors
from handoff.memory.names import People
from handoff.messages import Message
from handoff.summary.intake import group_members
from handoff.summary.view import named_people
from handoff.text import counted

_BATCH = 1000
_READER = 2  # Raise it when the readers change what they make of a log.


@dataclass(frozen=True)
class Ingested:
    """How many messages were ``added``, and how many stored ones were ``completed`` by their results."""

    added: int = 0
    completed: int = 0
    warnings: tuple[str, ...] = ()


class Conversation:
    """One conversation of an agent. With no participants given, it keeps those it has."""

    def __init__(self, transaction: Transaction, name: str, participants: People | None) -> None:
        self.transaction, self.name, self.key = transaction, name, names.digest(name)
        query = select(conversations).where(
            transaction.own(conversations), conversations.c.conversation == self.key
        )
        row = transaction.connection.execute(query).first()
        self.exists = row is not None
        self.had = participants_of(row.participants if row else "")
        self._seen, _, self.stamp = str(row.seen or "" if row else "").partition("|")
        self.participants = self.had if participants is None else participants
        self.topic = names.circle_topic(self.participants)
        self.numbers: list[int] = []  # After an ingest, the number of each of its history's messages.

    @cached_property
    def stored(self) -> dict[int, str]:
        """The digest of each message by its number, from before this object wrote any."""
        query = select(messages.c.number, messages.c.digest).where(self.transaction.own(messages))
        query = query.where(messages.c.conversation == self.key).order_by(messages.c.number)
        rows = self.transaction.connection.execute(query) if self.exists else ()
        return {row.number: row.digest for row in rows}

    def compare(self, said: Sequence[Message], digests: Sequence[str]) -> Difference:
        numbers, stored = list(self.stored), list(self.stored.values())

        @cache
        def load(place: int) -> StoredForm:
            data = self._data(numbers[place])
            is_own = tuple(data["participants"]) == self.participants
            return StoredForm(Message.model_validate(data["message"]), data.get("reader") != _READER, is_own)

        return compare(said, digests, stored, read_layout(self._seen, stored), load)

    def ingest(
        self,
        said: list[Message],
        seeds: Sequence[SeedToStore],
        learned: int = 0,
        *,
        place: str = "",
        stamp: str = "",
    ) -> Ingested:
        """Store what is new. The first ``learned`` messages teach no block.

        ``place`` and ``stamp`` say where it was read, and are kept for the next time.
        """
        transaction, digests = self.transaction, list(map(preparing.digest, said))
        transaction.stream.require("write", self.topic)
        difference, numbers = self.compare(said, digests), list(self.stored)
        new = [at for at in range(difference.older, len(said)) if at not in difference.places]

        ats = preparing.moments(said, transaction.zone, time.time())
        # Releases read one seed in different ways, so one among stored messages counts as stored.
        seeds = [seed for seed in seeds if not self.stored or seed.place >= min(new, default=len(said))]
        self.inherit(seeds, ats[new[0]] if new else time.time())
        for old, at in difference.completed.items():
            self.complete(numbers[old], said[at])
        # Named people talking with no agent among them give no orders.
        marks = {"overheard": True} if len(named_people(said)) > 1 else {}
        extras = [marks | {"imported": True}] * learned + [marks] * (len(said) - learned)
        members = group_members(said)
        extras = [
            more | {"member": True} if one.who in members else more
            for one, more in zip(said, extras, strict=True)
        ]
        self.add(said, ats, new, extras)

        numbers += range(transaction.last_number - len(new) + 1, transaction.last_number + 1)
        places = difference.places | {at: place for place, at in enumerate(new, len(self.stored))}
        self.numbers = [numbers[places[at]] for at in sorted(places)]
        stored = [*self.stored.values(), *(digests[at] for at in new)]
        for old, at in difference.completed.items():
            stored[old] = digests[at]
        seen = write_layout([places[at] for at in sorted(places)], stored)
        if new or (self.exists and (seen, self.participants) != (self._seen, self.had)):
            reading = {"conversation": self.name, "participants": self.participants, "place": place}
            transaction.record(self.topic, "ingested", reading | {"seen": f"{seen}|{stamp}"})
        warnings = self._warnings(difference, len(new), place or self.name)
        return Ingested(len(new), len(difference.completed), tuple(warnings))

    def _warnings(self, difference: Difference, added: int, name: str) -> Iterator[str]:
        if not set(difference.layout) <= set(difference.places.values()):
            new = counted(added, "new message")
            yield f"{name} was rewritten or shortened. What was stored stays, with {new}."
        if self.exists and self.had != self.participants:
            yield f"The messages of {name} that were stored before keep their participants."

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

    def inherit(self, seeds: Sequence[SeedToStore], at: float) -> None:
        """Each seed counts once, however many histories open with it."""
        transaction, circle = self.transaction, names.digest(*self.participants)
        whose = {"participants": self.participants, "conversation": self.name}
        for seed in seeds:
            if seed.is_own and transaction.last_number:  # In an agent that never had messages, it is news.
                continue
            data = seed.data()
            same = (standing.c.circle == circle, standing.c.kind == "heritage", standing.c.key == data["key"])
            if not transaction.connection.scalar(select(exists().where(transaction.own(standing), *same))):
                transaction.record(self.topic, "heritage", {**whose, **data})
                if seed.notice:  # Apart, so that the conversation still mirrors its file.
                    Conversation(transaction, f"seed {data['key']}", self.participants).add(
                        [seed.notice], [at]
                    )

    def _data(self, number: int) -> dict[str, Any]:
        query = select(events.c.data).join(messages, messages.c.event == events.c.id)
        query = query.where(self.transaction.own(messages), messages.c.number == number)
        return dict(decode(self.transaction.connection.execute(query).scalar_one()))

    def complete(self, number: int, message: Message) -> None:
        """Store a message's finished form, and take back the summaries that knew only its start."""
        transaction = self.transaction
        (old,) = load_messages(transaction, messages.c.number == number)
        transaction.record(self.topic, "revision", self._data(number) | _content(message))
        remove_vectors(transaction.connection, transaction.id, [old.id])
        if old.position is not None:
            start = episode_start(transaction, old.circle, old.position)
            transaction.record(self.topic, "retraction", {"participants": old.participants, "start": start})


def _content(message: Message) -> dict[str, Any]:
    return {
        "digest": preparing.digest(message),
        "reader": _READER,
        "message": message.model_dump(mode="json", exclude_defaults=True),
    }


def episode_start(transaction: Transaction, circle: str, position: int) -> int:
    """Where the episode that covers ``position`` starts."""
    query = select(nodes.c.start).where(transaction.own(nodes), nodes.c.circle == circle, nodes.c.layer == 0)
    query = query.where(nodes.c.start <= position).order_by(nodes.c.start.desc()).limit(1)
    return int(transaction.connection.execute(query).scalar_one())
