"""Telling by an agent's tombstones what it has forgotten of a history or of a summary.

A new "ok", or someone else's equal words, must not be taken for what was forgotten.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from handoff.document import Source
from handoff.memory.db import schema
from handoff.memory.ingest.likeness import could_recur, is_distinctive, without_time
from handoff.memory.ingest.tombstones import Tombstones, link_marks, mark_message, pair_states
from handoff.memory.names import People, digest
from handoff.messages import Message
from handoff.summary.redact import MASK

_LONGEST_GAP = 3  # Messages in a row that today's readers and redaction may give otherwise.
_PROBES, _CANDIDATES = 12, 8
_ANY_TOMBSTONE = select(schema.tombstones.c.stream).limit(1)


class _Spelling(NamedTuple):
    """A history from its message ``start`` on, as some release may have stored it."""

    start: int
    said: Sequence[Message]
    marks: tuple[str, ...]
    is_guess: bool  # It then counts only if its links agree with the tombstones further than the others'.


def _list_spellings(said: Sequence[Message]) -> Iterable[_Spelling]:
    """Handoff 0.1 kept each time's zone, and read some formats without their times or system prompts.

    It had no reader for Goose and Cline, and left placeholders for Goose's calls and for Cline's files.
    """
    undated = list(map(without_time, said))
    forms = [(said, True, False), (said, False, False), (undated, True, False)]
    forms += [(list(map(change, undated)), True, True) for change in (_hide_calls, _hide_file_names)]
    prompts = len(list(takewhile(lambda message: message.is_system_prompt, said)))
    spellings: dict[tuple[str, ...], _Spelling] = {}
    for form, in_utc, is_guess in forms:
        marks = tuple(mark_message(message, in_utc) for message in form)
        for start in (0, prompts):
            spelling = _Spelling(start, form[start:], marks[start:], is_guess or start > 0)
            spellings.setdefault(spelling.marks, spelling)
    return sorted(spellings.values(), key=lambda spelling: spelling.is_guess)


def _hide_calls(message: Message) -> Message:
    parts = [message.text, *("[toolrequest]" for _ in message.tool_calls)]
    return message.model_copy(update={"text": "\n\n".join(filter(None, parts)), "tool_calls": ()})


def _hide_file_names(message: Message) -> Message:
    return message.model_copy(update={"text": re.sub(r"\[file: [^\]\n]{1,500}\]", "[file]", message.text)})


def find_forgetters(connection: Connection, said: Sequence[Message]) -> list[str]:
    """The agents that may have forgotten this history, the likeliest first."""
    if connection.scalar(_ANY_TOMBSTONE) is None:
        return []
    probes: set[str] = set()
    for spelling in _list_spellings(said[:_PROBES]):
        probes.update(spelling.marks, (digest("part", link) for link in link_marks(spelling.marks)))
        probes.update(digest("said", mark, 1) for mark in spelling.marks)
    streams, tombstones = schema.streams, schema.tombstones
    query = select(streams.c.name).join(tombstones, tombstones.c.stream == streams.c.id)
    query = query.where(tombstones.c.digest.in_(sorted(probes))).group_by(streams.c.name)
    return list(connection.scalars(query.order_by(func.count().desc(), streams.c.name).limit(_CANDIDATES)))


def may_tell_of_forgotten(tombstones: Tombstones, source: Source, tail: Sequence[Message]) -> bool:
    """Whether a document's source, which has no messages but its ``tail``, covers an erased one."""
    states = pair_states(re.findall(".{6}", source.states))
    marked = zip(tail, map(mark_message, tail), strict=True)
    erased = [
        one for one, mark in marked if tombstones.has("said", mark, 1) or tombstones.has("exported", mark)
    ]
    return (
        any(tombstones.has("lineage", one) for one in (source.lineage, *source.ancestors))
        or any(tombstones.has("states", *pair) for pair in states)
        or (not states and tombstones.has("opening", source.lineage))
        or any(map(is_distinctive, erased))
        or not could_recur(erased)
        or 0 < len(erased) == len(tail)
    )


def drop_forgotten(
    tombstones: Tombstones, said: list[Message], names: Iterable[str], people: People
) -> list[Message]:
    """The messages that were not forgotten. ``names`` are those that their conversation may have had."""
    if not tombstones.digests:
        return said
    gone: set[int] = set()
    keys, furthest = [digest(name) for name in names], 0
    for spelling in _list_spellings(said):
        agreed = len(list(takewhile(lambda link: tombstones.has("part", link), link_marks(spelling.marks))))
        if not spelling.is_guess or (agreed and spelling.start + agreed > furthest):
            furthest = max(furthest, spelling.start + agreed)
            found = _find_erased(tombstones, spelling, agreed, keys, people)
            gone.update((spelling.start + at for at in found), range(spelling.start if 0 in found else 0))
    return [message for at, message in enumerate(said) if at not in gone]


def _find_erased(
    tombstones: Tombstones, spelling: _Spelling, agreed: int, keys: Sequence[str], people: People
) -> set[int]:
    """Its first ``agreed`` messages are those of a conversation that lost some."""
    said, marks, links, has = spelling.said, spelling.marks, link_marks(spelling.marks), tombstones.has
    numbered = list(enumerate(_count_repeats(marks)))
    held = {at for at, mark in enumerate(marks) if any(has("held", key, mark) for key in keys)}
    by_name = {at for at, nth in numbered if any(has(key, *nth) for key in keys)}
    by_time = {at for at, mark in enumerate(marks) if mark in tombstones.digests}
    by_words = {at for at, nth in numbered if has("said", *nth)}  # Handoff 0.1 kept none of these.
    by_any = by_name | by_time | by_words | {at for at in range(agreed) if has("gone", links[at])}

    copied = _find_in_copy(tombstones, marks, people)
    changed = _find_in_changed_reading(said, by_any, held, None if copied else agreed)
    gone = by_time | copied | changed
    has_ended = agreed and has("whole", links[agreed - 1], "")
    if (changed & by_any) - by_words and not (copied or has_ended) and agreed <= max(changed) + 1:
        gone |= _guess_the_rest(said, changed, held)

    # A name may be used again for another conversation, whose stock lines are its own.
    requests = [at for at, message in enumerate(said) if message.role == "user"][:2]
    replies = _find_changed_replies(said, by_name, held)
    opens_as_it_did = bool(requests) and requests[0] + 1 in replies and requests[0] not in by_words
    is_the_same = held.issuperset(requests or [0]) or opens_as_it_did
    if is_the_same:
        gone |= by_name | replies

    # Each further round undoes one more forgetting, of what the one before had left.
    left = [at for at in range(len(marks)) if at not in copied]
    while copied and not (is_the_same and by_name):
        copied = {left[at] for at in _find_in_copy(tombstones, [marks[at] for at in left], people)}
        gone, left = gone | copied, [at for at in left if at not in copied]
    return gone


def _count_repeats(marks: Iterable[str]) -> Iterator[tuple[str, int]]:
    times = Counter[str]()
    for mark in marks:
        times[mark] += 1
        yield mark, times[mark]


def _find_in_copy(tombstones: Tombstones, marks: Sequence[str], people: People) -> set[int]:
    """The erased messages, if the history starts with all of a forgotten one, or is the start of one."""
    links = list(takewhile(lambda link: tombstones.has("part", link), link_marks(marks)))
    ends = (
        at for at, link in enumerate(links, 1) for one in people or [""] if tombstones.has("whole", link, one)
    )
    end = len(links) if len(links) == len(marks) else max(ends, default=0)
    return {at for at in range(end) if tombstones.has("gone", links[at])}


def _find_in_changed_reading(
    said: Sequence[Message], erased: set[int], held: set[int], agreed: int | None
) -> set[int]:
    """The erased messages and the gaps between them, if the history plainly opens with a forgotten one.

    A gap is a message that is now read or redacted otherwise, and so matches no tombstone of its own.
    ``agreed`` is where the links stop matching, or None if the forgotten history ended there.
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


def _find_changed_replies(said: Sequence[Message], erased: set[int], held: set[int]) -> set[int]:
    """A log grows at its end, so an unknown reply between two erased messages is one read otherwise."""
    spans = (range(one + 1, other) for one, other in pairwise(sorted(held)) if {one, other} <= erased)
    return {at for span in spans if all(said[at].role != "user" for at in span) for at in span}


def _guess_the_rest(said: Sequence[Message], erased: set[int], held: set[int]) -> set[int]:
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
