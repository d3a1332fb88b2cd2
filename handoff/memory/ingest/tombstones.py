"""Hashes of forgotten messages, by which a later ingest knows them.

None of them takes a new "ok", or someone else's words, for what was forgotten.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from sqlalchemy import select

from handoff.memory import names
from handoff.memory.db.schema import tombstones
from handoff.memory.log.stream import Transaction
from handoff.memory.names import People
from handoff.messages import Message

_OPENING, _LONG = 200, 40  # Characters.


def load(transaction: Transaction) -> set[str]:
    if not transaction.epoch:  # It has never forgotten.
        return set()
    query = select(tombstones.c.digest).where(transaction.own(tombstones))
    return set(transaction.connection.scalars(query))


def _mark(message: Message) -> str:
    """It stays the same when an unfinished reply gains its results or the rest of its text."""
    opening = message.text[:_OPENING] or [(call.name, call.arguments_text) for call in message.tool_calls[:1]]
    return names.digest(message.role, message.speaker, str(message.time), opening)


def _chain(marks: Sequence[str]) -> list[str]:
    """For each message, a hash of the conversation up to it."""
    return list(accumulate(marks, names.digest, initial=""))[1:]


def was_with(conversation: str, person: str = "") -> str:
    """Stands for a conversation that was erased whole, and with it the record of whose it was."""
    return names.digest("was with", conversation, person)


def traces(
    conversation: str, said: Sequence[Message], erased: Collection[int], people: People, known: set[str]
) -> Iterator[str]:
    """``erased`` are places in ``said``, which is all that the store had of the conversation."""
    marks, times = list(map(_mark, said)), Counter[str]()
    chain = _chain(marks)
    for at, mark in enumerate(marks):
        times[mark] += 1
        while names.digest(conversation, mark, times[mark]) in known:  # In its file, these came first.
            times[mark] += 1
        yield from (names.digest("part", chain[at]), names.digest("held", conversation, mark))
        if at in erased:
            yield from (names.digest(conversation, mark, times[mark]), names.digest("gone", chain[at]))
            yield from [mark] * (said[at].time is not None)
    yield from (names.digest("whole", chain[-1], person) for person in ("", *people))


def _in_a_copy(marks: Sequence[str], people: People, known: set[str]) -> set[int]:
    """The erased places, if the history starts with all of a forgotten one, or is the start of one."""
    chain = _chain(marks)
    ends = [
        at
        for at, link in enumerate(chain, 1)
        if any(names.digest("whole", link, person) in known for person in people or ("",))
    ]
    end = len(chain) if chain and names.digest("part", chain[-1]) in known else max(ends, default=0)
    return {at for at in range(end) if names.digest("gone", chain[at]) in known}


def without_forgotten(
    transaction: Transaction, conversation: str, messages: list[Message], people: People = ()
) -> list[Message]:
    if not (known := load(transaction)):
        return messages
    marks, times = list(map(_mark, messages)), Counter[str]()
    # A path may be used again for another conversation, whose short turns are its own.
    first = [mark for mark, message in zip(marks, messages, strict=True) if message.role != "system"][:1]
    is_the_same = all(names.digest("held", conversation, mark) in known for mark in first)
    kept = []
    for at, mark in enumerate(marks):
        times[mark] += 1
        is_comparable = is_the_same or len(messages[at].text) >= _LONG or messages[at].tool_calls
        if mark not in known and not (
            is_comparable and names.digest(conversation, mark, times[mark]) in known
        ):
            kept.append(at)
    if len(kept) == len(marks) or any(message.time for message in messages):  # It may be a copy.
        left = list(range(len(marks)))
        # Each round undoes one forgetting, of what the one before had left.
        while gone := _in_a_copy([marks[at] for at in left], people, known):
            left = [at for place, at in enumerate(left) if place not in gone]
        kept = sorted({*kept} & {*left})
    return [messages[at] for at in kept]
