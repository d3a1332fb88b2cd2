"""Hashes of forgotten messages, by which a later ingest knows them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from handoff.memory import incoming, names
from handoff.memory.log import Transaction
from handoff.memory.schema import tombstones
from handoff.messages import Message


class Traces(NamedTuple):
    """Three ways to know a message again. None of them takes a new "ok" for a forgotten one."""

    in_its_file: str
    anywhere: str | None  # An agent says the same things to everyone, so this is for what people said.
    after_the_one_before: str


def traces(conversation: str, messages: Sequence[Message]) -> list[Traces]:
    found, before, times = [], "", Counter[tuple[str, str | None]]()
    for message in messages:
        digest = incoming.digest(message)
        times[said := (digest, message.speaker)] += 1
        is_unique = incoming.is_distinctive(message) and (message.role == "user" or message.time is not None)
        in_its_file = names.digest(conversation, said, times[said])
        found.append(
            Traces(in_its_file, names.digest(said) if is_unique else None, names.digest(before, said))
        )
        before = digest
    return found


def load(transaction: Transaction) -> set[str]:
    return set(transaction.connection.scalars(select(tombstones.c.digest).where(transaction.own(tombstones))))


def without_forgotten(transaction: Transaction, conversation: str, messages: list[Message]) -> list[Message]:
    if not (known := load(transaction)):
        return messages
    found = traces(conversation, messages)
    is_gone = [one.in_its_file in known or one.anywhere in known for one in found]
    # In a copy of the file, the others are known by standing next to these.
    linked = [at for at in range(1, len(found)) if found[at].after_the_one_before in known]
    for at in linked:
        is_gone[at] |= is_gone[at - 1]
    for at in reversed(linked):
        is_gone[at - 1] |= is_gone[at] and found[at - 1].after_the_one_before in known
    return [message for message, gone in zip(messages, is_gone, strict=True) if not gone]
