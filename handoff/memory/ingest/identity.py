"""Which stored conversation a history is: the one with its id, or else the one whose messages it continues.

A path proves nothing, as logs are moved and paths are used again. It only lowers the evidence that is asked.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from handoff.memory.db.schema import events, messages, streams
from handoff.memory.ingest import preparing
from handoff.memory.ingest.conversation import Conversation
from handoff.memory.ingest.likeness import could_recur, is_distinctive, without_time
from handoff.memory.log.events import decode
from handoff.memory.log.stream import Transaction
from handoff.memory.names import People, digest
from handoff.messages import Message

BY_ID = "id:"
_NO_PLACE = "history "
_SURE_ID = 16  # Characters. A shorter id, such as "7", may be given again in another file.
_SURE_EVIDENCE = 3  # Calls and long requests, in two histories that then differ. Strangers often open alike.
_HOLDERS, _CANDIDATES = 20, 8
_ANOTHER_DAY = 12 * 3600  # Seconds.

_HOLDING = (
    select(messages.c.stream, messages.c.conversation, messages.c.id)
    .where(messages.c.digest == bindparam("digest"))
    .order_by(messages.c.stream.desc(), messages.c.id.desc())
    .limit(_HOLDERS)
)
_HOLDING_IN_AGENT = _HOLDING.where(messages.c.stream == bindparam("stream"))


class Stamp(NamedTuple):
    """Tells a file from another with the same content. A move keeps it, and a copy does not."""

    inode: int
    modified: float
    number: int  # Which of the file's conversations it is, or -1 for its only one.

    def __str__(self) -> str:
        return " ".join(map(str, self))


def stamp_file(path: str | os.PathLike[str], number: int | None) -> Stamp:
    status = os.stat(path)  # noqa: PTH116
    return Stamp(status.st_ino, status.st_mtime, -1 if number is None else number)


@dataclass(frozen=True)
class Incoming:
    """A history to be stored. A list or a live agent has no ``place`` and no ``stamp``."""

    said: list[Message]
    participants: People | None = None
    id: str | None = None
    place: str = ""
    stamp: Stamp | None = None

    @cached_property
    def digests(self) -> list[str]:
        return list(map(preparing.digest, self.said))

    @property
    def numbered_place(self) -> str:
        """The first conversation has no number, so it keeps its name when the file gains a second."""
        return f"{self.place}#{self.stamp.number}" if self.stamp and self.stamp.number > 0 else self.place

    @property
    def name(self) -> str:
        """What to call it if it is new."""
        if self.id:
            return BY_ID + self.id
        return self.numbered_place or _NO_PLACE + digest(self.participants or (), self.digests[:6])


class Fit(NamedTuple):
    """How well a history fits a stored conversation. A better fit sorts later."""

    is_equal: bool
    continues: bool  # If not, both have messages that the other lacks.
    shared: int
    is_at_home: bool  # Whether it has the id or the place that the conversation was first stored from.


def without_number(name: str) -> str:
    return re.sub(r"#[1-9]\d*$", "", name)


def numbered_names(name: str) -> Iterator[str]:
    """The names to try in turn for something new, whose own ``name`` may be taken."""
    yield name
    yield from (f"{without_number(name)}#{number}" for number in count(1))


def find_holders(connection: Connection, incoming: Incoming, stream: int | None) -> list[tuple[str, str]]:
    """The agents and conversations that hold most of a few of its messages, in one stream or in all."""
    total = len(incoming.said)
    places = {0, 3, 5, total - 2, total - 1, *(2**power for power in range(total.bit_length()))}
    probes = {incoming.digests[at] for at in places if 0 <= at < total}
    # Handoff 0.1 read some formats without their times.
    probes.update(preparing.digest(without_time(message)) for message in incoming.said[:2] if message.time)
    hits, examples = Counter[tuple[int, str]](), dict[tuple[int, str], int]()
    for probe in sorted(probes):
        query = _HOLDING if stream is None else _HOLDING_IN_AGENT
        rows = connection.execute(query, {"digest": probe, "stream": stream})
        found = {(row.stream, row.conversation): row.id for row in rows}
        hits.update(found.keys())
        examples |= found
    best = sorted(hits, key=lambda holder: (-hits[holder], -examples[holder]))[:_CANDIDATES]
    named = select(streams.c.name, events.c.data).join(events, events.c.stream == streams.c.id)
    first = (connection.execute(named.where(events.c.id == examples[holder])).one() for holder in best)
    return [(row.name, decode(row.data)["conversation"]) for row in first]


def find_conversation(transaction: Transaction, incoming: Incoming) -> tuple[Fit, str] | None:
    """The name of the agent's conversation that this history is, if there is one."""
    if not transaction.last_number:
        return None

    def candidates() -> Iterator[str]:
        yield from filter(None, (incoming.name, incoming.numbered_place))
        yield from (name for _, name in find_holders(transaction.connection, incoming, transaction.id))

    fits: dict[str, Fit | None] = {}
    for name in candidates():
        if name not in fits:
            fits[name] = fit = measure_fit(Conversation(transaction, name, incoming.participants), incoming)
            if fit and fit.is_equal:
                break
    return max(((fit, name) for name, fit in fits.items() if fit), key=lambda pair: pair[0], default=None)


def measure_fit(conversation: Conversation, incoming: Incoming) -> Fit | None:
    """None if they are two conversations."""
    home, said = without_number(conversation.name), incoming.said
    has_ids = bool(incoming.id) and home.startswith(BY_ID)
    if not conversation.exists or (has_ids and home != without_number(incoming.name)):
        return None
    if has_ids and len(incoming.id or "") >= _SURE_ID:
        return Fit(True, True, len(said), True)
    if not _may_be_theirs(conversation, incoming):
        return None

    difference = conversation.compare(said, incoming.digests)
    shared, matched = [said[at] for at in difference.places], set(difference.places.values())
    new = [at for at in range(len(said)) if at not in difference.places]
    holds_all = matched.issuperset(difference.layout) and difference.reaches_the_end
    is_equal = holds_all and not new
    is_at_home = has_ids or home == incoming.place or (not incoming.place and home.startswith(_NO_PLACE))
    if not shared or not _may_be_that_file(conversation, incoming, is_at_home, is_equal, could_recur(shared)):
        return None
    if could_recur(shared):
        return Fit(is_equal, True, len(shared), is_at_home) if holds_all else None

    last = max(difference.places)
    has_other_requests = any(at < last and said[at].role == "user" for at in new)
    goes_on_from_its_end = difference.reaches_the_end and not has_other_requests
    if holds_all or not new or goes_on_from_its_end:
        return Fit(is_equal, True, len(shared), is_at_home)
    evidence = sum(bool(one.tool_calls) or (one.role == "user" and is_distinctive(one)) for one in shared)
    enough = 1 if is_at_home and any(message.time for message in shared) else _SURE_EVIDENCE
    is_mostly_shared = len(shared) * 2 > min(len(said), len(conversation.stored))
    return Fit(False, False, len(shared), is_at_home) if evidence >= enough and is_mostly_shared else None


def _may_be_theirs(conversation: Conversation, incoming: Incoming) -> bool:
    """A file's participants can be corrected. Other people altogether mean another conversation."""
    had, given = conversation.had, incoming.participants
    if not incoming.place and not incoming.id:
        return had == (given or ())
    return not had or not given or not set(had).isdisjoint(given)


def _may_be_that_file(
    conversation: Conversation, incoming: Incoming, is_at_home: bool, is_equal: bool, is_short: bool
) -> bool:
    """Equal content is not enough within one file, nor for an exchange so short that it may recur."""
    if not (now := incoming.stamp) or not conversation.stamp:
        home = Path(without_number(conversation.name))  # Handoff 0.1 kept no stamp, but a file's path.
        return is_at_home or not is_short or (is_equal and home.is_absolute() and not os.path.lexists(home))
    inode, modified, number = conversation.stamp.split()
    if (now.inode, now.modified) == (int(inode), float(modified)):
        return now.number == int(number) or min(now.number, int(number)) < 0
    if not is_short:
        return True
    if now.number >= 0:  # An export of many conversations, downloaded again.
        return is_at_home or is_equal
    return is_at_home and not (is_equal and abs(now.modified - float(modified)) > _ANOTHER_DAY)
