"""Storing messages: from a running agent (``append``), or from a file that may have grown (``ingest``)."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import exists, select

from handoff.memory import incoming, names, tombstones
from handoff.memory.audience import participants_of
from handoff.memory.compare import compare, fingerprint
from handoff.memory.events import decode
from handoff.memory.incoming import Legacy
from handoff.memory.log import Transaction
from handoff.memory.names import People
from handoff.memory.schema import circles, conversations, events, messages, nodes, standing
from handoff.memory.search import vectors
from handoff.memory.stored import load_messages
from handoff.messages import Message
from handoff.text import counted

_BATCH = 1000
_RESULT_LABELS = {"[result of ": "ok", "[failed result of ": "failed"}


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
        same_circle = (circles.c.stream == conversations.c.stream) & (
            circles.c.circle == conversations.c.circle
        )
        query = select(conversations, circles.c.participants).join(circles, same_circle)
        query = query.where(transaction.own(conversations), conversations.c.conversation == self.key)
        self._row = transaction.connection.execute(query).first()
        self._had = participants_of(self._row.participants if self._row else "")
        self.participants = self._had if participants is None else participants
        self.topic = names.circle_topic(self.participants)
        transaction.stream.require("write", self.topic)

    def append(self, said: list[Message], legacies: Sequence[Legacy]) -> None:
        """A message without a time is being said now."""
        now = datetime.now(UTC)
        if said and self._answers_the_last_call(said[0]):
            said = said[1:]
        ats = incoming.moments(said, self.transaction.zone, now.timestamp())
        is_dated = any(message.time for message in said)
        stamp = {} if is_dated else {"time": now}
        self.inherit(legacies, ats[0] if ats else now.timestamp())
        self.add([message.model_copy(update=stamp) for message in said], ats)

    def ingest(self, said: list[Message], legacies: Sequence[Legacy], is_import: bool = False) -> Ingested:
        transaction = self.transaction
        if not is_import and transaction.epoch:  # Forgetting raises the epoch.
            said = tombstones.without_forgotten(transaction, self.key, said)
            forgotten = tombstones.load(transaction) if legacies else set()
            legacies = [legacy for legacy in legacies if legacy.data()["key"] not in forgotten]
        digests = list(map(incoming.digest, said))
        stored = select(messages.c.number, messages.c.digest).where(transaction.own(messages))
        stored = stored.where(messages.c.conversation == self.key).order_by(messages.c.number)
        known = [(r.number, r.digest) for r in transaction.connection.execute(stored)] if self._row else []
        seen = self._row.seen if self._row else None
        difference = compare(said, digests, seen, known, lambda number: self._message(number)[1])

        ats = incoming.moments(said, transaction.zone, time.time())
        self.inherit(legacies, ats[difference.new[0]] if difference.new else time.time())
        for number, at in difference.completed.items():
            self._complete(number, said[at])
        # Named people with no agent among them give no orders.
        has_agent = any(one.role == "assistant" or (one.role == "user" and not one.speaker) for one in said)
        marks = {"overheard": not has_agent, "imported": is_import}
        self.add(said, ats, difference.new, **{name: True for name in marks if marks[name]})
        if seen != fingerprint(digests) and (self._row or difference.new):
            reading = {"conversation": self.name, "seen": fingerprint(digests)}
            transaction.record(self.topic, "ingested", reading)

        warnings = []
        if difference.is_rewritten:
            added = counted(len(difference.new), "new message")
            warnings.append(f"{self.name} was rewritten or shortened. What was stored stays, with {added}.")
        if self._row and self._had != self.participants:
            warnings.append(f"The messages of {self.name} that were stored before keep their participants.")
        return Ingested(len(difference.new), len(difference.completed), tuple(warnings))

    def add(
        self, said: Sequence[Message], ats: Sequence[float], which: Sequence[int] | None = None, **marks: bool
    ) -> None:
        """Store ``which`` of the messages. The others still help to tell who is who."""
        which = range(len(said)) if which is None else which
        persons = incoming.persons(said, self.participants)
        shared = {"conversation": self.name, "participants": self.participants, **marks}
        for start in range(0, len(which), _BATCH):
            batch = which[start : start + _BATCH]
            data = [
                {"number": number, "at": ats[at], **shared, **_content(said[at])}
                | ({"person": persons[at]} if persons[at] else {})
                for number, at in zip(self.transaction.take_numbers(len(batch)), batch, strict=True)
            ]
            self.transaction.record(self.topic, "message", *data)

    def inherit(self, legacies: Sequence[Legacy], at: float) -> None:
        """Each seed counts once, however many histories open with it."""
        transaction, circle = self.transaction, names.digest(*self.participants)
        for legacy in legacies:
            data = legacy.data()
            same = (standing.c.circle == circle, standing.c.kind == "heritage", standing.c.key == data["key"])
            if not transaction.connection.scalar(select(exists().where(transaction.own(standing), *same))):
                transaction.record(self.topic, "heritage", {"participants": self.participants, **data})
                if legacy.notice:  # Apart, so that the conversation still mirrors its file.
                    Conversation(transaction, f"seed {data['key']}", self.participants).add(
                        [legacy.notice], [at]
                    )

    def _message(self, number: int) -> tuple[dict[str, Any], Message]:
        query = select(events.c.data).join(messages, messages.c.event == events.c.id)
        query = query.where(self.transaction.own(messages), messages.c.number == number)
        data = decode(self.transaction.connection.execute(query).scalar_one())
        return data, Message.model_validate(data["message"])

    def _answers_the_last_call(self, first: Message) -> bool:
        """Join a result to the call that an earlier append left open, if only one can be meant."""
        label, _, result = first.text.partition("\n")
        status = next((_RESULT_LABELS[start] for start in _RESULT_LABELS if label.startswith(start)), None)
        if first.role != "system" or status is None or self._row is None or self._had != self.participants:
            return False
        _, last = self._message(self._row.last_number)
        if [call.status for call in last.tool_calls].count("no_result") != 1:
            return False
        answer = {"result": result, "status": status}
        calls = [
            call.model_copy(update=answer) if call.status == "no_result" else call for call in last.tool_calls
        ]
        self._complete(self._row.last_number, last.model_copy(update={"tool_calls": tuple(calls)}))
        return True

    def _complete(self, number: int, message: Message) -> None:
        transaction = self.transaction
        (old,) = load_messages(transaction, messages.c.number == number)
        topic = names.circle_topic(old.participants)
        transaction.record(topic, "revision", self._message(number)[0] | _content(message))
        vectors.remove(transaction.connection, transaction.id, [old.id])
        if old.position is not None:
            start = episode_start(transaction, old.circle, old.position)
            transaction.record(topic, "retraction", {"participants": old.participants, "start": start})
        transaction.void_work_under_way()


def _content(message: Message) -> dict[str, Any]:
    return {
        "digest": incoming.digest(message),
        "message": message.model_dump(mode="json", exclude_defaults=True),
    }


def episode_start(transaction: Transaction, circle: str, position: int) -> int:
    """Where the episode that covers ``position`` starts."""
    query = select(nodes.c.start).where(transaction.own(nodes), nodes.c.circle == circle, nodes.c.layer == 0)
    query = query.where(nodes.c.start <= position).order_by(nodes.c.start.desc()).limit(1)
    return int(transaction.connection.execute(query).scalar_one())
