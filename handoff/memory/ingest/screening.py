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
from handoff.memory.ingest.likeness import READER, could_recur, is_distinctive, without_time
from handoff.memory.ingest.tombstones import Tombstones, link_marks, mark_message, pair_states
from handoff.memory.names import People, digest
from handoff.messages import Message
from handoff.summary.redact import MASK

_LONGEST_GAP = 3  # Messages in a row that today's readers and redaction may give otherwise.
_TELLING_LENGTH = 40  # Characters.
_PROBES, _CANDIDATES = 12, 8
_ANY_TOMBSTONE = select(schema.tombstones.c.stream).limit(1)


class _PossibleReading(NamedTuple):
    """A history from its message ``start`` on, as some release may have stored it."""

    start: int
    said: Sequence[Message]
    marks: tuple[str, ...]
    is_guess: bool  # It then counts only if it matches a longer forgotten prefix than those before it.


def _list_readings(said: Sequence[Message]) -> Iterable[_PossibleReading]:
    """Handoff 0.1 kept each time's zone, and read some formats without their times or system prompts.

    It had no reader for Goose and Cline, and left placeholders for Goose's calls and for Cline's files.
    """
    undated = list(map(without_time, said))
    forms = [(said, True, False), (said, False, False), (undated, True, False)]
    forms += [(list(map(change, undated)), True, True) for change in (_hide_calls, _hide_file_names)]
    prompts = len(list(takewhile(lambda message: message.is_system_prompt, said)))
    readings: dict[tuple[str, ...], _PossibleReading] = {}
    for form, in_utc, is_guess in forms:
        marks = tuple(mark_message(message, in_utc) for message in form)
        for start in (0, prompts):
            reading = _PossibleReading(start, form[start:], marks[start:], is_guess or start > 0)
            readings.setdefault(reading.marks, reading)
    return sorted(readings.values(), key=lambda reading: reading.is_guess)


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
    for reading in _list_readings(said[:_PROBES]):
        probes.update(reading.marks, (digest("part", link) for link in link_marks(reading.marks)))
        probes.update(digest("said", mark, 1) for mark in reading.marks)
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
    for reading in _list_readings(said):
        matched_prefix = len(_matching_links(tombstones, reading.marks))
        if not reading.is_guess or (matched_prefix and reading.start + matched_prefix > furthest):
            furthest = max(furthest, reading.start + matched_prefix)
            found = _find_erased(tombstones, reading, matched_prefix, keys, people)
            gone.update((reading.start + at for at in found), range(reading.start if 0 in found else 0))
    return [message for at, message in enumerate(said) if at not in gone]


def _matching_links(tombstones: Tombstones, marks: Sequence[str]) -> list[str]:
    """The links of the history's start, as far as it is that of a partly or wholly erased conversation."""
    return list(takewhile(lambda link: tombstones.has("part", link), link_marks(marks)))


def _find_erased(
    tombstones: Tombstones,
    reading: _PossibleReading,
    matched_prefix: int,
    keys: Sequence[str],
    people: People,
) -> set[int]:
    """The indexes of the forgotten messages.

    ``matched_prefix`` messages at its start are those of a conversation that was partly or wholly erased.
    """
    said, marks, links, has = reading.said, reading.marks, link_marks(reading.marks), tombstones.has
    numbered = list(enumerate(_count_repeats(marks)))
    once_stored = {at for at, mark in enumerate(marks) if any(has("held", key, mark) for key in keys)}
    # Each of these is a message that matches an erased one: in a conversation of this name, with its
    # time, in any conversation (which handoff 0.1 did not record), or with all the messages before it.
    by_name = {at for at, nth in numbered if any(has(key, *nth) for key in keys)}
    by_time = {at for at, mark in enumerate(marks) if mark in tombstones.digests}
    by_words = {at for at, nth in numbered if has("said", *nth)}
    matches = by_name | by_time | by_words | {at for at in range(matched_prefix) if has("gone", links[at])}

    copied = _find_in_copy(tombstones, marks, people)
    # Unless older readers stored the erased messages, a request that matches nothing is really new.
    is_read_alike = all(has("read by", READER, marks[at]) for at in matches)
    opening = said[: _find_new_request(said, matches | once_stored)] if is_read_alike else said
    changed = _find_in_changed_reading(opening, matches, once_stored, None if copied else matched_prefix)
    gone = by_time | copied | changed
    has_ended = matched_prefix and has("whole", links[matched_prefix - 1], "")
    if (changed & matches) - by_words and not (copied or has_ended) and matched_prefix <= max(changed) + 1:
        gone |= _guess_the_rest(said, changed, once_stored)

    # A new conversation may reuse the name, so a match by name counts only if it opens as the old one did.
    requests = [at for at, message in enumerate(said) if message.role == "user"][:2]
    replies = _find_changed_replies(said, by_name, once_stored)
    opens_as_it_did = bool(requests) and requests[0] + 1 in replies and requests[0] not in by_words
    is_the_same = once_stored.issuperset(requests or [0]) or opens_as_it_did
    if is_the_same:
        gone |= by_name | replies

    # A second forget hashed only what the first had left, so take the matches out and match again.
    left = [at for at in range(len(marks)) if at not in copied]
    while copied and not (is_the_same and by_name):
        copied = {left[at] for at in _find_in_copy(tombstones, [marks[at] for at in left], people)}
        gone, left = gone | copied, [at for at in left if at not in copied]
    return gone


def _find_new_request(said: Sequence[Message], known: set[int]) -> int:
    """The index of the first request that is not ``known``, and is not masked, edited or put in between.

    It was edited if its exchange still ends as before, and put in if a later exchange is wholly as before.
    Calls, short replies and a saved prompt with a new reply recur in other conversations, and show nothing.
    """
    requests = [at for at, message in enumerate(said) if message.role == "user"]
    # A request with no reply ends with the request after it.
    ends = {at: max(after - 1, at + 1) for at, after in pairwise([*requests, len(said)])}
    sure = {at for at in known if is_distinctive(said[at])}
    end_alike = {
        at for at, end in ends.items() if sure and end in known and len(said[end].text) >= _TELLING_LENGTH
    }
    last_whole = max(end_alike & sure, default=0)
    new = (at for at in requests if at >= last_whole and at not in known and at not in end_alike)
    return next((at for at in new if MASK not in said[at].text), len(said))


def _count_repeats(marks: Iterable[str]) -> Iterator[tuple[str, int]]:
    times = Counter[str]()
    for mark in marks:
        times[mark] += 1
        yield mark, times[mark]


def _find_in_copy(tombstones: Tombstones, marks: Sequence[str], people: People) -> set[int]:
    """The erased messages, if the history starts with all of a forgotten one, or is the start of one."""
    links = _matching_links(tombstones, marks)
    ends = (
        at for at, link in enumerate(links, 1) for one in people or [""] if tombstones.has("whole", link, one)
    )
    end = len(links) if len(links) == len(marks) else max(ends, default=0)
    return {at for at in range(end) if tombstones.has("gone", links[at])}


def _find_in_changed_reading(
    said: Sequence[Message], erased: set[int], once_stored: set[int], matched_prefix: int | None
) -> set[int]:
    """The erased messages and the gaps between them, if the history plainly opens with a forgotten one.

    A gap is a message that is now read or redacted otherwise, and so matches no tombstone of its own.
    ``matched_prefix`` is where the links stop matching, or None if the forgotten history ended there.
    """
    end = 0
    for at in sorted(erased | once_stored):
        if at - end > _LONGEST_GAP or at >= len(said):
            break
        end = at + 1
    found = {at for at in erased if at < end}
    gaps = set(range(end)) - found - once_stored
    if matched_prefix is not None and end < len(said) and (matched_prefix == end or MASK in said[end].text):
        gaps.add(end)
    is_sure = sum(is_distinctive(said[at]) or bool(said[at].tool_calls) for at in found) >= 2
    is_only_masked = bool(gaps) and bool(found & once_stored) and all(MASK in said[at].text for at in gaps)
    return found | gaps if len(found) >= len(gaps) and (is_sure or is_only_masked) else set()


def _find_changed_replies(said: Sequence[Message], erased: set[int], once_stored: set[int]) -> set[int]:
    """A log grows at its end, so an unknown reply between two erased messages is one read otherwise."""
    spans = (range(one + 1, other) for one, other in pairwise(sorted(once_stored)) if {one, other} <= erased)
    return {at for span in spans if all(said[at].role != "user" for at in span) for at in span}


def _guess_the_rest(said: Sequence[Message], erased: set[int], once_stored: set[int]) -> set[int]:
    """What else may be erased, of a history that Handoff 0.1 forgot and that is now read otherwise.

    Its tombstones know a later message only by its time or its conversation's name. With either, the
    doubt ends at the next request. With neither, nothing tells where the forgotten part ended.
    """
    if max(once_stored, default=0) > max(erased):
        return set()
    rest = range(max(erased) + 1, len(said))
    if once_stored or any(said[at].time for at in erased):
        return set(takewhile(lambda at: said[at].role != "user", rest))
    return set(rest)
