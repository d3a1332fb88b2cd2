"""Which stored conversation a history is: the one with its id, or else the one whose messages it continues.

A path proves nothing, as logs are moved and paths are used again. It only lets fewer matches suffice.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from sqlalchemy import Connection, select, text

from handoff.memory.db.schema import events, streams
from handoff.memory.ingest.conversation import Conversation
from handoff.memory.ingest.likeness import could_recur, digest_message, is_distinctive, without_time
from handoff.memory.ingest.preparing import BY_ID, BY_OPENING, HistoryToStore
from handoff.memory.log.events import decode
from handoff.memory.log.stream import Transaction

_SURE_ID = 16  # Characters. A shorter id, such as "7", may be given again in another file.
# Strangers often open alike. Two histories that diverge must share this many calls and long requests.
_SURE_EVIDENCE = 3
_ROWS_A_PROBE, _MOST_CANDIDATES = 20, 8
_ANOTHER_DAY = 12 * 3600  # Seconds.

_PROBE = (
    "SELECT * FROM (SELECT stream, conversation, id, digest FROM handoff_messages "
    "WHERE digest = :probe{n} {scope} ORDER BY stream DESC, id DESC LIMIT {limit}) AS probe{n}"
)


class Fit(NamedTuple):
    """How well a history fits a stored conversation. A better fit sorts later."""

    is_equal: bool
    continues: bool  # If not, both have messages that the other lacks.
    shared: int
    has_same_origin: bool  # Whether it has the id or the path that the conversation was first stored from.


def without_number(name: str) -> str:
    return re.sub(r"#[1-9]\d*$", "", name)


def numbered_names(name: str) -> Iterator[str]:
    """The names to try in turn for something new, whose own ``name`` may be taken."""
    yield name
    yield from (f"{without_number(name)}#{number}" for number in count(1))


def find_holders(
    connection: Connection, history: HistoryToStore, stream: int | None
) -> list[tuple[str, str]]:
    """The agents and conversations with the most hits for a sample of its messages, in one stream or all."""
    total = len(history.said)
    indexes = {0, 3, 5, total - 2, total - 1, *(2**power for power in range(total.bit_length()))}
    probes = {history.digests[at] for at in indexes if 0 <= at < total}
    # Handoff 0.1 read some formats without their times.
    probes.update(digest_message(without_time(message)) for message in history.said[:2] if message.time)
    # One written-out statement, as a nightly run asks this for each of a fleet's new files.
    scope = "" if stream is None else "AND stream = :stream"
    query = " UNION ALL ".join(
        _PROBE.format(n=n, scope=scope, limit=_ROWS_A_PROBE) for n in range(len(probes))
    )
    values = {f"probe{n}": probe for n, probe in enumerate(probes)} | {"stream": stream}
    rows = connection.execute(text(query), values).all() if probes else []
    hits = Counter(hit[:2] for hit in {(row.stream, row.conversation, row.digest) for row in rows})
    examples = {(row.stream, row.conversation): row.id for row in sorted(rows)}
    best = sorted(hits, key=lambda holder: (-hits[holder], -examples[holder]))[:_MOST_CANDIDATES]
    named = select(streams.c.name, events.c.data).join(events, events.c.stream == streams.c.id)
    first = (connection.execute(named.where(events.c.id == examples[holder])).one() for holder in best)
    return [(row.name, decode(row.data)["conversation"]) for row in first]


def find_conversation(transaction: Transaction, history: HistoryToStore) -> tuple[Fit, str] | None:
    """The name of the agent's conversation that this history is, if there is one."""
    if not transaction.last_number:
        return None

    def list_candidates() -> Iterator[str]:
        yield from filter(None, (history.name, history.numbered_path))
        yield from (name for _, name in find_holders(transaction.connection, history, transaction.id))

    fits: dict[str, Fit | None] = {}
    for name in list_candidates():
        if name not in fits:
            fits[name] = fit = measure_fit(Conversation(transaction, name, history.participants), history)
            if fit and fit.is_equal:
                break
    return max(((fit, name) for name, fit in fits.items() if fit), key=lambda pair: pair[0], default=None)


def measure_fit(conversation: Conversation, history: HistoryToStore) -> Fit | None:
    """None if they are two conversations."""
    origin, said = without_number(conversation.name), history.said
    has_ids = bool(history.id) and origin.startswith(BY_ID)
    if not conversation.exists or (has_ids and origin != without_number(history.name)):
        return None
    if has_ids and len(history.id or "") >= _SURE_ID:
        return Fit(True, True, len(said), True)
    if not _may_have_those_people(conversation, history):
        return None

    aligned = conversation.align_with(history)
    shared = [said[at] for at in aligned.places]
    new = [at for at in range(len(said)) if at not in aligned.places]
    holds_all = not aligned.is_rewritten and aligned.reaches_the_end
    same_origin = has_ids or origin == history.path or (not history.path and origin.startswith(BY_OPENING))
    fit, is_short = Fit(holds_all and not new, True, len(shared), same_origin), could_recur(shared)
    if not shared or not _may_be_that_file(conversation, history, fit, is_short):
        return None
    if holds_all or is_short:
        return fit if holds_all else None

    last = max(aligned.places)
    has_other_requests = any(at < last and said[at].role == "user" for at in new)
    if not new or (aligned.reaches_the_end and not has_other_requests):
        return fit
    evidence = sum(bool(one.tool_calls) or (one.role == "user" and is_distinctive(one)) for one in shared)
    enough = 1 if same_origin and any(message.time for message in shared) else _SURE_EVIDENCE
    is_mostly_shared = len(shared) * 2 > min(len(said), len(conversation.stored))
    return fit._replace(continues=False) if evidence >= enough and is_mostly_shared else None


def _may_have_those_people(conversation: Conversation, history: HistoryToStore) -> bool:
    """A file's participants can be corrected. Other people altogether mean another conversation."""
    had, given = conversation.earlier_participants, history.participants
    if not history.path and not history.id:
        return had == (given or ())
    return not had or not given or not set(had).isdisjoint(given)


def _may_be_that_file(conversation: Conversation, history: HistoryToStore, fit: Fit, is_short: bool) -> bool:
    """Two conversations of one file stay apart even if equal. A short one also needs the same origin."""
    if not (now := history.stamp) or not conversation.stamp:
        origin = without_number(conversation.name)  # Handoff 0.1 kept no stamp, but a file's path.
        has_moved = os.path.isabs(origin) and not os.path.lexists(origin)  # noqa: PTH117
        return fit.has_same_origin or not is_short or (fit.is_equal and has_moved)
    inode, modified, number = conversation.stamp.split()
    if (now.inode, now.modified) == (int(inode), float(modified)):
        return now.number == int(number) or min(now.number, int(number)) < 0
    if not is_short:
        return True
    if now.number >= 0:  # An export of many conversations, downloaded again.
        return fit.has_same_origin or fit.is_equal
    return fit.has_same_origin and not (fit.is_equal and abs(now.modified - float(modified)) > _ANOTHER_DAY)
