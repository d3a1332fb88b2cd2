"""Hashes that forgetting leaves behind, by which a later ingest knows what was erased.

A message's mark is a hash of how it opens, and its link a hash of all the marks up to it. A conversation
is touched if any of its messages was erased. Each tombstone is a hash of one of these rows. Handoff 0.1
wrote only those above the gap, and as they are hashes, no migration can add the rest.

    mark                              an erased message that is dated
    conversation, mark, n             the nth such message of that conversation, erased
    "held", conversation, mark        any message of a touched conversation
    "part", link                      any message of a touched conversation, with all before it
    "gone", link                      an erased message, with all before it
    "whole", link, person             the last message of a touched conversation, and one of its people
    "was with", conversation, person  a one-to-one talk that was erased whole

    "said", mark, n                   the nth such message of any conversation, erased
    "read by", reader, mark           an erased message, and the version of the readers that stored it
    "count", conversation, n          at least n messages of that conversation were erased
    "last", conversation, n, mark     the last message of a touched conversation, the nth that it ever had
    "exported", mark                  an erased message with the speaker and time that an export gives it
    "states", state, state            two of a document's ``states`` in a row that cover an erased message
    "opening", lineage                the lineage that a document of a touched conversation has
    "lineage", lineage                a seed or a document's source that was erased, or touched

Each row with a person is also written with "" in that place.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from itertools import accumulate, count, pairwise
from typing import Self

from sqlalchemy import select

from handoff.memory.db.schema import tombstones
from handoff.memory.ingest.likeness import could_recur, without_time
from handoff.memory.log.stream import Transaction
from handoff.memory.names import People, digest
from handoff.messages import Message
from handoff.summary.lineage import lineage_of, states_of

_OPENING = 200  # Characters.
_MOST_MESSAGES = 2**24
_NO_STATE = states_of([Message(role="system")])


def mark_message(message: Message, in_utc: bool = True) -> str:
    """The mark stays the same when an unfinished reply gains its results or the rest of its text."""
    opening = message.text[:_OPENING] or [(call.name, call.arguments_text) for call in message.tool_calls[:1]]
    time = message.time
    with suppress(OverflowError):
        time = time.astimezone(UTC) if in_utc and time and time.tzinfo else time
    return digest(message.role, message.speaker, str(time), opening)


def link_marks(marks: Iterable[str]) -> list[str]:
    return list(accumulate(marks, digest, initial=""))[1:]


def pair_states(states: Iterable[str]) -> list[tuple[str, str]]:
    """Each with the one before it, as one alone is short enough to match by chance."""
    return list(pairwise([*_NO_STATE, *states]))


def has_tombstone(transaction: Transaction, *digests: str) -> bool:
    """Whether the agent has any of these. A write at every turn cannot afford to load them all."""
    query = select(tombstones.c.digest).where(transaction.own(tombstones), tombstones.c.digest.in_(digests))
    return bool(transaction.epoch and transaction.connection.scalar(query.limit(1)))


def was_held(transaction: Transaction, conversation: str, *forms: Message) -> bool:
    """Whether it had any of these messages when something of it was erased."""
    return has_tombstone(
        transaction, *(digest("held", digest(conversation), mark_message(one)) for one in forms)
    )


def ended_with(transaction: Transaction, conversation: str, length: int, *forms: Message) -> bool:
    """Whether it ended with any of these, at that ``length``, when something of it was erased."""
    key = digest(conversation)
    return has_tombstone(transaction, *(digest("last", key, length, mark_message(one)) for one in forms))


def count_erased(transaction: Transaction, conversation: str) -> int:
    """How many of its messages were erased."""

    def is_too_many(number: int) -> bool:
        return not has_tombstone(transaction, digest("count", digest(conversation), number))

    return 0 if is_too_many(1) else bisect_left(range(1, _MOST_MESSAGES), True, key=is_too_many)


@dataclass(frozen=True)
class Tombstones:
    """Those of one agent."""

    digests: frozenset[str]

    @classmethod
    def load(cls, transaction: Transaction) -> Self:
        query = select(tombstones.c.digest).where(transaction.own(tombstones))
        return cls(frozenset(transaction.connection.scalars(query) if transaction.epoch else ()))

    def has(self, *parts: object) -> bool:
        return digest(*parts) in self.digests

    def was_with(self, conversation: str, person: str = "") -> bool:
        """Whether it was a talk with this person, or with any one, until it was erased whole."""
        return self.has("was with", digest(conversation), person)

    def digests_for_erasure(
        self, conversation: str, said: Sequence[Message], erased: Mapping[int, int | None], people: People
    ) -> Iterator[str]:
        """``said`` is all that the store had of it. ``erased`` maps indexes in that to their ``READER``."""
        key, marks, times = digest(conversation), list(map(mark_message, said)), Counter[str]()
        links = link_marks(marks)
        for at, mark in enumerate(marks):
            times[mark] += 1
            while self.has(key, mark, times[mark]):  # Those were erased earlier, but are still in its file.
                times[mark] += 1
            yield from (digest("part", links[at]), digest("held", key, mark))
            if at in erased:
                yield from (digest(holder, mark, times[mark]) for holder in (key, "said"))
                yield from (digest("gone", links[at]), digest("read by", erased[at], mark))
                if said[at].time:
                    yield mark
        yield from (digest("whole", links[-1], person) for person in ("", *people))
        earlier = next(number for number in count() if not self.has("count", key, number + 1))
        yield from (digest("count", key, earlier + number + 1) for number in range(len(erased)))
        yield digest("last", key, earlier + len(said), marks[-1])
        if len(erased) == len(said) and len(people) == 1:
            yield from (digest("was with", key, person) for person in ("", *people))

        # Strangers often open alike, so a state counts only once the history is too long to recur.
        states, undated = pair_states(states_of(said)), list(map(without_time, said))
        long_enough = (at for at in range(min(erased), len(said)) if not could_recur(undated[: at + 1]))
        for at in (next(long_enough, -1), -1):
            if not said[at].is_system_prompt:
                yield digest("states", *states[at])
        yield digest("opening", lineage_of(said, None))
