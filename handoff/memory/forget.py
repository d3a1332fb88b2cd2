"""Erasing an agent or a person. This alone deletes events; replay then makes the views without them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, select

from handoff.errors import InputError
from handoff.memory import names
from handoff.memory.consolidate import reply_cache
from handoff.memory.db.schema import circles, events, messages, nodes
from handoff.memory.ingest import tombstones
from handoff.memory.ingest.conversation import episode_start
from handoff.memory.log import notes, views, word_index
from handoff.memory.log.events import Event, pages
from handoff.memory.log.stream import Stream, Transaction
from handoff.memory.log.vectors import remove_vectors
from handoff.messages import Message
from handoff.text import counted, normal

_ALWAYS_OUT_OF_REACH = (
    "Exported documents, seeds that were handed out, the transcript files themselves, backups, "
    "and the reply cache of any `handoff export FILE`."
)
_POSTGRES = "PostgreSQL's old row versions and write-ahead log, until it vacuums and recycles them."


@dataclass(frozen=True)
class Forgotten:
    """How much was erased, and a sentence for each thing that is ``out_of_reach``."""

    messages: int
    summaries: int
    blocks: int
    out_of_reach: tuple[str, ...]


def forget(stream: Stream, person: str | None) -> Forgotten:
    stream.require("forget", "" if person is None else names.circle_topic((person,)))
    with stream.write() as transaction:
        if transaction.last_number == 0 and not transaction.exists and not transaction.epoch:
            raise InputError(f"The store has no agent {stream.name!r}. See `handoff agents`.")
        erasure = _Erasure(transaction, person)
        erasure.carry_out()
    stream.access.database.scrub()
    return erasure.report()


class _Erasure:
    def __init__(self, transaction: Transaction, person: str | None) -> None:
        self.transaction, self.person = transaction, person
        self.events: set[int] = set()
        self.messages: dict[int, Event] = {}  # By number.
        self.summaries = self.mentions = self.unattributed = 0
        self.blocks: set[str] = set()
        self.seeds: set[str] = set()
        self.earlier = tombstones.load(transaction)

    def carry_out(self) -> None:
        transaction, connection = self.transaction, self.transaction.connection
        self._find_own()
        retractions = self._find_summaries() if self.person else []
        digests = sorted({*self._tombstones(), *self.seeds})
        remove_vectors(
            connection, transaction.id, [e.id for e in self.messages.values()] if self.person else None
        )
        for batch in _batches(self.events):
            connection.execute(delete(events).where(events.c.id.in_(batch)))
        reply_cache.clear(transaction)
        transaction.void_work_under_way()
        views.replay(connection, transaction.id)
        word_index.scrub(connection)
        for participants, start in retractions:  # This marks the others' messages as waiting.
            data = {"participants": participants, "start": start}
            transaction.record(names.circle_topic(participants), "retraction", data, is_allowed=True)
        tombstone = {"whom": "a person" if self.person else "the agent", "digests": digests}
        transaction.record("", "forgotten", tombstone, is_allowed=True)

    def _log(self, *kinds: str) -> Iterator[Event]:
        wanted = [events.c.kind.in_(kinds)] if kinds else []
        for page in pages(self.transaction.connection, self.transaction.id, *wanted):
            yield from page

    def _is_theirs(self, event: Event) -> bool:
        if self.person is None:
            return True
        stream, data = self.transaction.stream, event.data
        if event.topic in map(
            stream.topic, (names.circle_topic((self.person,)), notes.topic("block", self.person))
        ):
            return True
        if event.kind == "short-term":
            return self.person in data["participants"]
        if event.kind not in ("message", "revision"):
            return False
        if data["participants"]:
            return bool(data.get("person") == self.person)
        # With no participants named, a speaker's name is all there is to go by.
        is_speaker = (data["message"].get("speaker") or "").casefold() == self.person.casefold()
        return (
            is_speaker or tombstones.was_with(names.digest(data["conversation"]), self.person) in self.earlier
        )

    def _find_own(self) -> None:
        name = normal(self.person or "")
        for event in self._log():
            if event.kind == "forgotten":
                continue
            if self._is_theirs(event):
                self.transaction.stream.access.require("forget", event.topic)
                self.events.add(event.id)
                self.summaries += event.kind in ("summary", "brief")
                if event.kind == "message":
                    self.messages[event.data["number"]] = event
                elif event.kind == "block":
                    self.blocks.add(event.data["key"])
                elif event.kind == "heritage":
                    self.seeds.add(event.data["key"])
            elif event.kind in ("message", "block", "skill", "short-term", "heritage"):
                said = event.data.get("message") or event.data
                told = [said.get(part) for part in ("text", "tool_calls", "pins", "rules", "ledger")]
                self.mentions += name in normal(str(list(filter(None, told))))
                is_unknown = said.get("role") == "user" and "person" not in event.data
                self.unattributed += is_unknown and self.person in event.data["participants"]

    def _find_summaries(self) -> list[tuple[names.People, int]]:
        """In each shared circle, a tree loses everything from the first episode that heard the person."""
        transaction = self.transaction
        shared = {tuple(event.data["participants"]) for event in self.messages.values()} - {(self.person,)}
        cuts: dict[names.People, int] = {}
        for batch in _batches(self.messages):
            query = select(messages.c.number, messages.c.circle, messages.c.position)
            query = query.where(transaction.own(messages), messages.c.number.in_(batch))
            for row in transaction.connection.execute(query.where(messages.c.position.is_not(None))):
                participants = tuple(self.messages[row.number].data["participants"])
                cuts[participants] = min(cuts.get(participants, row.position), row.position)
        starts = {p: episode_start(transaction, names.digest(*p), cuts[p]) for p in shared if p in cuts}
        live = set(transaction.connection.scalars(select(nodes.c.event).where(transaction.own(nodes))))
        live.update(transaction.connection.scalars(select(circles.c.brief).where(transaction.own(circles))))
        for event in self._log("summary", "brief"):
            if (participants := tuple(event.data["participants"])) in shared:
                end = event.data["node"]["end"] if event.kind == "summary" else math.inf
                if event.id not in live or end > starts.get(participants, math.inf):  # Earlier forms go too.
                    self.events.add(event.id)
                    self.summaries += 1
        return list(starts.items())

    def _tombstones(self) -> Iterator[str]:
        """A message is known by its place in its conversation, so whole ones are read."""
        touched = {event.data["conversation"] for event in self.messages.values()}
        conversations: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
        for event in self._log("message", "revision"):
            if event.data["conversation"] in touched:
                conversations[event.data["conversation"]][event.data["number"]] = event.data
        for name, found in conversations.items():
            key, said = (
                names.digest(name),
                [Message.model_validate(data["message"]) for data in found.values()],
            )
            erased = {at for at, number in enumerate(found) if number in self.messages}
            people = names.people(one for data in found.values() for one in data["participants"])
            yield from tombstones.traces(key, said, erased, people, self.earlier)
            if len(erased) == len(said) and len(people) == 1:
                yield from (tombstones.was_with(key), tombstones.was_with(key, people[0]))

    def report(self) -> Forgotten:
        transaction, left = self.transaction, []
        if self.person:
            named = f"{counted(self.mentions, 'record')} still name{'s' * (self.mentions == 1)} {self.person}"
            left.append(f"What others said of them, and its summaries: {named}.")
        if self.unattributed:
            left.append(
                f"{counted(self.unattributed, 'message')} in their groups with no participant as speaker."
            )
        if transaction.team:
            left.append(f"The whiteboard of the team {transaction.team}.")
        left += ["Other agents' memories.", _ALWAYS_OUT_OF_REACH]
        if transaction.stream.access.database.path is None:
            left.append(_POSTGRES)
        return Forgotten(len(self.messages), self.summaries, len(self.blocks), tuple(left))


def _batches(values: Collection[int]) -> Iterator[list[int]]:
    listed = sorted(values)
    return (listed[start : start + 5000] for start in range(0, len(listed), 5000))
