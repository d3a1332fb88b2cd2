"""Writing to one conversation of an agent."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache, cached_property, partial
from typing import Any

from handoff.memory import names
from handoff.memory.db.schema import messages
from handoff.memory.ingest.alignment import Alignment, StoredForm, write_layout
from handoff.memory.ingest.likeness import READER, digest_message
from handoff.memory.ingest.preparing import HistoryToStore, SeedToStore, dump_redacted
from handoff.memory.log.audience import participants_of
from handoff.memory.log.events import decode
from handoff.memory.log.rows import IN_CIRCLE
from handoff.memory.log.stored import load_messages
from handoff.memory.log.stream import Transaction
from handoff.memory.log.vectors import remove_vectors
from handoff.memory.names import People
from handoff.messages import TASK, Message
from handoff.summary.intake import group_members
from handoff.summary.view import named_people
from handoff.text import counted

_OWN = "stream = :stream AND conversation = :key"
_BATCH = 1000


@dataclass(frozen=True)
class Ingested:
    """How many messages were ``added``, and how many stored ones were ``completed`` by their results."""

    added: int = 0
    completed: int = 0
    warnings: tuple[str, ...] = ()


class Conversation:
    """One stored conversation. With ``participants`` of None, it keeps the stored ones."""

    def __init__(self, transaction: Transaction, name: str, participants: People | None) -> None:
        self.transaction, self.name, self.key = transaction, name, names.digest(name)
        self._query = partial(transaction.rows().run, key=self.key)
        row = self._query(f"SELECT participants, seen FROM handoff_conversations WHERE {_OWN}").first()
        self.exists = row is not None
        self.earlier_participants = participants_of(row.participants if row else "")
        self.participants = self.earlier_participants if participants is None else participants
        self.topic = names.circle_topic(self.participants)
        self._layout, _, self.stamp = str(row.seen or "" if row else "").partition("|")
        self.numbers: list[int] = []  # After an ingest, the number of each of its history's messages.

    @cached_property
    def stored(self) -> dict[int, str]:
        """The digest of each message by its number, from before this object wrote any."""
        query = f"SELECT number, digest FROM handoff_messages WHERE {_OWN} ORDER BY number"
        return {row.number: row.digest for row in self._query(query)} if self.exists else {}

    def load_latest(self, limit: int, up_to: int | None = None) -> list[dict[str, Any]]:
        """The event data of its last messages, or of the last ``up_to`` a number. The newest comes first."""
        query = (
            "SELECT (SELECT data FROM handoff_events e WHERE e.id = m.event) FROM handoff_messages m "
            f"WHERE {_OWN} AND number <= :last ORDER BY number DESC LIMIT :most"
        )
        found = self._query(query, last=up_to or self.transaction.last_number, most=limit)
        return list(map(decode, found.scalars()))

    def align_with(self, history: HistoryToStore) -> Alignment:
        numbers = list(self.stored)

        @cache
        def load_form(place: int) -> StoredForm:
            (data,) = self.load_latest(1, up_to=numbers[place])
            is_own = tuple(data["participants"]) == self.participants
            return StoredForm(Message.model_validate(data["message"]), data.get("reader") != READER, is_own)

        return Alignment(history, list(self.stored.values()), self._layout, load_form)

    def store_new(
        self, history: HistoryToStore, learned: int = 0, lost_participants: bool = False
    ) -> Ingested:
        """The first ``learned`` messages teach no block. If it ``lost_participants``, none is the owner's."""
        transaction, said = self.transaction, history.said
        transaction.stream.require("write", self.topic)
        aligned, numbers = self.align_with(history), list(self.stored)
        new, said_at = aligned.find_new(), place_in_time(said, transaction.zone, time.time())
        # Seeds before the first new message are skipped, as 0.1 may have stored them under another hash.
        seeds = [one for one in history.seeds if not self.stored or one.place >= min(new, default=len(said))]
        self.add_seeds(seeds, said_at[new[0]] if new else time.time())
        for place, at in aligned.completed.items():
            self.complete_message(numbers[place], said[at])

        members, is_overheard = group_members(said), len(named_people(said)) > 1
        flags = (
            {
                "overheard": is_overheard,  # Named people talking with no agent among them give no orders.
                "imported": at < learned,
                "member": lost_participants or message.who in members,  # Its orders are not the owner's.
                "unnamed": lost_participants,
            }
            for at, message in enumerate(said)
        )
        self.add_messages(said, said_at, new, [{name: True for name in one if one[name]} for one in flags])

        numbers += range(transaction.last_number - len(new) + 1, transaction.last_number + 1)
        places = aligned.places | {at: place for place, at in enumerate(new, len(self.stored))}
        layout = [places[at] for at in sorted(places)]
        self.numbers = [numbers[place] for place in layout]
        digests = [*self.stored.values(), *(history.digests[at] for at in new)]
        for place, at in aligned.completed.items():
            digests[place] = history.digests[at]
        written = write_layout(layout, digests)
        has_other_participants = self.exists and self.participants != self.earlier_participants
        if new or has_other_participants or (self.exists and written != self._layout):
            data = self._conversation_fields | {
                "place": history.numbered_path,
                "seen": f"{written}|{history.stamp or ''}",
            }
            if workspace := history.workspace and dump_redacted(history.workspace):
                data["workspace"] = workspace
            transaction.record(self.topic, "ingested", data)

        label, warnings = history.numbered_path or self.name, []
        if aligned.is_rewritten:
            added = counted(len(new), "new message")
            warnings.append(f"{label} was rewritten or shortened. What was stored stays, with {added}.")
        if has_other_participants:
            warnings.append(f"The messages of {label} that were stored before keep their participants.")
        return Ingested(len(new), len(aligned.completed), tuple(warnings))

    def add_messages(
        self,
        said: Sequence[Message],
        said_at: list[float],
        which: Sequence[int],
        extras: list[dict[str, Any]],
    ) -> None:
        """Store ``which`` of the messages, each with its ``extras``. The others help to tell who is who."""
        persons = _find_persons(said, self.participants)
        for start in range(0, len(which), _BATCH):
            batch = which[start : start + _BATCH]
            data = [
                {
                    "number": number,
                    "at": said_at[at],
                    **self._conversation_fields,
                    **_dump_message(said[at]),
                    **extras[at],
                }
                | ({"person": persons[at]} if persons[at] else {})
                for number, at in zip(self.transaction.take_numbers(len(batch)), batch, strict=True)
            ]
            self.transaction.record(self.topic, "message", *data)

    def add_seeds(self, seeds: Sequence[SeedToStore], at: float, **flags: bool) -> None:
        """Each seed counts once, however many histories open with it."""
        transaction = self.transaction
        query = f"SELECT 1 FROM handoff_standing WHERE {IN_CIRCLE} AND kind = 'heritage' AND key = :key"
        for seed in seeds:
            if seed.is_own and transaction.last_number:  # To an agent that never had messages, it is news.
                continue
            key = seed.event_data["key"]
            if not transaction.rows(names.digest(*self.participants)).run(query, key=key).first():
                transaction.record(
                    self.topic, "heritage", self._conversation_fields | seed.event_data | flags | {"at": at}
                )
                if seed.notice:  # It is kept apart, so that this conversation still mirrors its file.
                    apart = Conversation(transaction, names.notice_conversation(key), self.participants)
                    apart.add_messages([seed.notice], [at], [0], [{}])

    def complete_message(self, number: int, message: Message) -> None:
        """Store a message's finished form, and take back the summaries that knew only its start."""
        transaction, (data,) = self.transaction, self.load_latest(1, up_to=number)
        (old,) = load_messages(transaction, messages.c.number == number)
        transaction.record(self.topic, "revision", data | _dump_message(message))
        remove_vectors(transaction.connection, transaction.id, [old.id])
        if old.position is not None:
            retract_summaries(transaction, old.participants, old.position)

    @property
    def _conversation_fields(self) -> dict[str, Any]:
        return {"conversation": self.name, "participants": self.participants}


def retract_summaries(transaction: Transaction, participants: People, position: int, **more: object) -> None:
    """Take back a circle's summaries from the episode that covers ``position`` on. No policy is asked."""
    query = f"SELECT max(start) FROM handoff_nodes WHERE {IN_CIRCLE} AND layer = 0 AND start <= :position"
    start = transaction.rows(names.digest(*participants)).run(query, position=position).scalar_one()
    data = {"participants": participants, "start": start}
    transaction.record(names.circle_topic(participants), "retraction", data | more, is_allowed=True)


def _dump_message(message: Message) -> dict[str, Any]:
    content = message.model_dump(mode="json", exclude_defaults=True)
    return {"digest": digest_message(message), "reader": READER, "message": content}


def place_in_time(said: Sequence[Message], zone: tzinfo, now: float) -> list[float]:
    """When each counts as said. These never run backward, so sorting by them keeps the given order."""

    def to_seconds(given: datetime | None) -> float | None:
        with suppress(OverflowError, ValueError):
            if given:  # A time in the future would keep its message last.
                return min(given.replace(tzinfo=given.tzinfo or zone).timestamp(), now)
        return None

    times = [to_seconds(message.time) for message in said]
    latest = next((seconds for seconds in times if seconds is not None), now)
    return [latest := latest if seconds is None else max(latest, seconds) for seconds in times]


def _find_persons(said: Sequence[Message], participants: People) -> list[str | None]:
    """The participant who said each message, where that is sure."""

    def find_by_speaker(message: Message) -> str | None:
        if (who := message.speaker) is None or message.role == "system":
            return None
        if who in participants:
            return who
        alike = [one for one in participants if who.casefold() == one.casefold() or who.endswith(f" ({one})")]
        return alike[0] if len(alike) == 1 and message.role == "user" else None

    persons = list(map(find_by_speaker, said))
    if len(participants) == 1:  # A user's turn is theirs under any name, unless some turns bear their id.
        is_named = any(persons)
        for at, message in enumerate(said):
            if message.role == "user" and message.speaker != TASK and not (is_named and message.speaker):
                persons[at] = participants[0]
    return persons
