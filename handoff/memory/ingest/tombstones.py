"""Hashes of forgotten messages, by which a later ingest knows them.

None of them takes a new "ok", or someone else's words, for what was forgotten. A message's mark is a hash
of how it opens, and its link a hash of all the marks up to it. The tombstones are hashes of:

    mark                        an erased message that is dated
    conversation, mark, n       the nth such message of that conversation, erased
    "said", mark, n             the same, in whichever conversation
    "held", conversation, mark  a message of a conversation that lost some, whether erased or not
    "part" or "gone", link      the same by its link, and whether it was erased
    "whole", link, person       the end of that conversation, and who was in it
    "exported", mark            an erased message with the speaker and time that an export gives it
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from itertools import accumulate, pairwise, takewhile
from typing import Self

from sqlalchemy import Connection, func, select

from handoff.memory.db.schema import streams, tombstones
from handoff.memory.ingest.likeness import is_distinctive, without_time
from handoff.memory.log.stream import Transaction
from handoff.memory.names import People, digest
from handoff.messages import Message
from handoff.summary.redact import MASK

_OPENING = 200  # Characters.
_LONGEST_GAP = 3  # Messages in a row that today's readers and redaction may give otherwise.
_PROBES, _CANDIDATES = 12, 8
_ANY_TOMBSTONE = select(tombstones.c.stream).limit(1)


def _mark(message: Message, in_utc: bool = True) -> str:
    """It stays the same when an unfinished reply gains its results or the rest of its text."""
    opening = message.text[:_OPENING] or [(call.name, call.arguments_text) for call in message.tool_calls[:1]]
    time = message.time
    with suppress(OverflowError):
        time = time.astimezone(UTC) if in_utc and time and time.tzinfo else time
    return digest(message.role, message.speaker, str(time), opening)


def _spellings(said: Sequence[Message]) -> dict[tuple[str, ...], Sequence[Message]]:
    """The messages by their marks. Handoff 0.1 kept each time's zone, and read some formats without times."""
    undated = [without_time(message) for message in said]
    forms = ((said, True), (said, False), (undated, True))
    return {tuple(_mark(message, in_utc) for message in form): form for form, in_utc in forms}


def _count_opening_prompts(said: Sequence[Message]) -> int:
    """Handoff 0.1 read some formats without their system prompts."""
    return len(list(takewhile(lambda message: message.is_system_prompt, said)))


def _links(marks: Iterable[str]) -> list[str]:
    return list(accumulate(marks, digest, initial=""))[1:]


def _numbered(marks: Iterable[str]) -> Iterator[tuple[str, int]]:
    times = Counter[str]()
    for mark in marks:
        times[mark] += 1
        yield mark, times[mark]


def was_with(conversation: str, person: str = "") -> str:
    """Stands for a conversation that was erased whole, and with it the record of whose it was."""
    return digest("was with", conversation, person)


def hash_as_exported(message: Message) -> str:
    return digest("exported", _mark(message))


def find_forgetters(connection: Connection, said: Sequence[Message]) -> list[str]:
    """The agents that may have forgotten this history, the likeliest first."""
    if connection.scalar(_ANY_TOMBSTONE) is None:
        return []
    probes: set[str] = set()
    opening = said[:_PROBES]
    for marks in _spellings(opening) | _spellings(opening[_count_opening_prompts(opening) :]):
        probes.update(marks, (digest("part", link) for link in _links(marks)))
        probes.update(digest("said", mark, 1) for mark in marks)
    query = select(streams.c.name).join(tombstones, tombstones.c.stream == streams.c.id)
    query = query.where(tombstones.c.digest.in_(sorted(probes))).group_by(streams.c.name)
    return list(connection.scalars(query.order_by(func.count().desc(), streams.c.name).limit(_CANDIDATES)))


@dataclass(frozen=True)
class Tombstones:
    """Those of one agent."""

    digests: frozenset[str]

    @classmethod
    def load(cls, transaction: Transaction) -> Self:
        query = select(tombstones.c.digest).where(transaction.own(tombstones))
        return cls(frozenset(transaction.connection.scalars(query) if transaction.epoch else ()))

    def _has(self, *parts: object) -> bool:
        return digest(*parts) in self.digests

    def make_more(
        self, conversation: str, said: Sequence[Message], erased: Collection[int], people: People
    ) -> Iterator[str]:
        """``erased`` are places in ``said``, which is all that the store had of the conversation."""
        marks, times = list(map(_mark, said)), Counter[str]()
        links = _links(marks)
        for at, mark in enumerate(marks):
            times[mark] += 1
            while self._has(conversation, mark, times[mark]):  # In its file, these came first.
                times[mark] += 1
            yield from (digest("part", links[at]), digest("held", conversation, mark))
            if at in erased:
                yield from (digest(holder, mark, times[mark]) for holder in (conversation, "said"))
                yield digest("gone", links[at])
                yield from [mark] * (said[at].time is not None)
        yield from (digest("whole", links[-1], person) for person in ("", *people))

    def filter(self, said: list[Message], names: Iterable[str], people: People) -> list[Message]:
        """The messages that were not forgotten. ``names`` are those that their conversation may have had."""
        if not self.digests:
            return said
        gone: set[int] = set()
        keys, prompts = [digest(name) for name in names], _count_opening_prompts(said)
        for marks, form in _spellings(said).items():
            gone |= self._erased_places(form, marks, keys, people)
            was_stored_bare = 0 < prompts < len(said) and self._has("part", *_links([marks[prompts]]))
            if was_stored_bare:
                bare = self._erased_places(form[prompts:], marks[prompts:], keys, people)
                gone.update((at + prompts for at in bare), range(prompts if 0 in bare else 0))
        return [message for at, message in enumerate(said) if at not in gone]

    def filter_own(self, unstored: list[Message]) -> list[Message]:
        """For the agent's own export, whose conversations run together. There, equal words are proof."""
        return [message for message in unstored if hash_as_exported(message) not in self.digests]

    def _erased_places(
        self, said: Sequence[Message], marks: Sequence[str], keys: Sequence[str], people: People
    ) -> set[int]:
        numbered = list(enumerate(_numbered(marks)))
        held = {at for at, mark in enumerate(marks) if any(self._has("held", key, mark) for key in keys)}
        here = {at for at, nth in numbered if any(self._has(key, *nth) for key in keys)}
        dated = {at for at, mark in enumerate(marks) if mark in self.digests}
        links = list(enumerate(_links(marks)))
        anywhere = here | dated | {at for at, link in links if self._has("gone", link)}
        by_words = {at for at, nth in numbered if self._has("said", *nth)}  # Handoff 0.1 kept none of these.
        anywhere |= by_words

        # A name may be used again for another conversation, whose stock lines are its own.
        requests = [at for at, message in enumerate(said) if message.role == "user"][:2]
        among = _replies_among(said, here, held)
        opens_as_it_did = bool(requests) and requests[0] + 1 in among and requests[0] not in by_words
        is_the_same = held.issuperset(requests or [0]) or opens_as_it_did
        copied = self._in_a_copy(marks, people)
        gone = dated | copied | (here if is_the_same else set())
        agreed = sum(self._has("part", link) for _, link in links)
        changed = _in_a_changed_reading(said, anywhere, held, None if copied else agreed)
        gone |= changed | (among if is_the_same else set())
        has_ended = agreed and self._has("whole", links[agreed - 1][1], "")
        if (changed & anywhere) - by_words and not (copied or has_ended) and agreed <= max(changed) + 1:
            gone |= _past_the_last_match(said, changed, held)
        # Each further round undoes one more forgetting, of what the one before had left.
        left = [at for at in range(len(marks)) if at not in copied]
        while copied and not (is_the_same and here):
            copied = {left[at] for at in self._in_a_copy([marks[at] for at in left], people)}
            gone, left = gone | copied, [at for at in left if at not in copied]
        return gone

    def _in_a_copy(self, marks: Sequence[str], people: People) -> set[int]:
        """The erased places, if the history starts with all of a forgotten one, or is the start of one."""
        links = _links(marks)
        ends = [
            at
            for at, link in enumerate(links, 1)
            if any(self._has("whole", link, person) for person in people or ("",))
        ]
        end = len(links) if links and self._has("part", links[-1]) else max(ends, default=0)
        return {at for at in range(end) if self._has("gone", links[at])}


def _in_a_changed_reading(
    said: Sequence[Message], erased: set[int], held: set[int], agreed: int | None
) -> set[int]:
    """The erased places and the gaps between them, if the history plainly opens with a forgotten one.

    A message that is read or redacted otherwise than when it was stored matches no tombstone of its own.
    So many links ``agreed`` with a forgotten history that went on beyond them. None if it ended there.
    """
    end = 0
    for at in sorted(erased | held):
        if at - end > _LONGEST_GAP:
            break
        end = at + 1
    found = {at for at in erased if at < end}
    gaps = set(range(end)) - found - held
    if agreed is not None and end < len(said) and (agreed == end or MASK in said[end].text):
        gaps.add(end)
    is_sure = sum(is_distinctive(said[at]) or bool(said[at].tool_calls) for at in found) >= 2
    is_only_masked = bool(gaps) and bool(found & held) and all(MASK in said[at].text for at in gaps)
    return found | gaps if len(found) >= len(gaps) and (is_sure or is_only_masked) else set()


def _replies_among(said: Sequence[Message], erased: set[int], held: set[int]) -> set[int]:
    """A log grows at its end, so an unknown reply between two erased messages is one read otherwise."""
    spans = (range(one + 1, other) for one, other in pairwise(sorted(held)) if {one, other} <= erased)
    return {at for span in spans if all(said[at].role != "user" for at in span) for at in span}


def _past_the_last_match(said: Sequence[Message], erased: set[int], held: set[int]) -> set[int]:
    """What else may be erased, of a history that Handoff 0.1 forgot and that is now read otherwise.

    Its tombstones know a later message only by its time or its conversation's name. With either, the
    doubt ends at the next request. With neither, nothing tells where the forgotten part ended.
    """
    if max(held, default=0) > max(erased):
        return set()
    rest = range(max(erased) + 1, len(said))
    if held or any(said[at].time for at in erased):
        return set(takewhile(lambda at: said[at].role != "user", rest))
    return set(rest)
