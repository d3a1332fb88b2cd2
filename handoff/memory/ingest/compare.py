"""Lining a history up with a stored conversation, to tell what is new in it."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from handoff.memory import names
from handoff.memory.ingest import likeness
from handoff.messages import Message

_SURE_RUN = 6  # So many known messages in a row are no coincidence.
_LOOK_AHEAD = 40  # Stored messages that today's readers may leave out in a row, as after a rewind.


class StoredForm(NamedTuple):
    message: Message
    is_from_older_reader: bool
    may_be_completed: bool  # What other participants heard is not to be completed with these ones' words.


@dataclass
class Difference:
    """An index counts the history's messages, and a place the conversation's stored ones."""

    layout: Sequence[int]  # The places that the history consisted of when it was last read.
    places: dict[int, int] = field(default_factory=dict)  # By index, of those that are stored.
    completed: dict[int, int] = field(default_factory=dict)  # From a place to the index of its finished form.
    reaches_the_end: bool = False  # Whether the history has the last stored message.
    older: int = 0  # An older reader stored the history up to this index, though perhaps as other messages.


def read_layout(seen: str, stored: Sequence[str]) -> Sequence[int]:
    """The places that ``write_layout`` was given. In doubt, all of them."""
    digest, _, spans = seen.partition(":")
    places = [at for span in spans.split() for at in range(*map(int, span.split("-")))]
    holds = all(at < len(stored) for at in places) and digest == names.digest(*(stored[at] for at in places))
    return places if holds else range(len(stored))


def write_layout(places: Sequence[int], stored: Sequence[str]) -> str:
    runs = ([at for _, at in run] for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0]))
    spans = " ".join(f"{run[0]}-{run[-1] + 1}" for run in runs)
    return f"{names.digest(*(stored[at] for at in places))}:{spans}"


def compare(
    messages: Sequence[Message],
    digests: Sequence[str],
    stored: Sequence[str],
    layout: Sequence[int],
    load: Callable[[int], StoredForm],
) -> Difference:
    """``stored`` has the stored messages' digests, and ``load`` takes a place. In doubt, a message is new."""
    found, step = Difference(layout), 0
    for at, message in enumerate(messages):
        if step == len(layout):
            break
        if stored[layout[step]] == digests[at]:
            found.places[at], step = layout[step], step + 1
            continue
        is_older, is_next = load(layout[step]).is_from_older_reader, True
        for ahead, place in enumerate(layout[step : step + (_LOOK_AHEAD if is_older else 1)], 1):
            if _is_same(found, place, load(place), at, message, is_next):
                found.places[at], step = place, step + ahead
                break
            is_next &= load(place).message.role == "system"  # A notice may now be a call's result.
        if at not in found.places and not is_older:
            break
    _find_moved(found, messages, digests, stored)
    rest = map(load, range(max(found.places.values(), default=-1) + 1, len(stored)))
    found.reaches_the_end = all(old.is_from_older_reader and old.message.role == "system" for old in rest)
    gaps = (at for at in sorted(found.places, reverse=True) if at >= len(found.places))
    found.older = next((at for at in gaps if load(found.places[at]).is_from_older_reader), 0)
    return found


def _is_same(found: Difference, place: int, old: StoredForm, at: int, new: Message, is_next: bool) -> bool:
    """It also notes in ``found`` whether the stored form is to be completed."""
    was, is_last = old.message, place == found.layout[-1]
    if is_next and (new.role == "assistant" or is_last) and likeness.completes(was, new):
        if old.may_be_completed:
            found.completed[place] = at
        return old.may_be_completed
    if likeness.is_masked_otherwise(was, new):
        return is_next or likeness.is_distinctive(new) or bool(new.tool_calls)
    if not (old.is_from_older_reader and (is_next or new.time) and likeness.is_read_otherwise(was, new)):
        return False
    if old.may_be_completed and likeness.has_more_results(was, new):
        found.completed[place] = at
    return True


def _find_moved(
    found: Difference, messages: Sequence[Message], digests: Sequence[str], stored: Sequence[str]
) -> None:
    """The rest may have moved within the file, or have been taken out of it and put back."""
    pool: dict[str, deque[int]] = defaultdict(deque)
    for place in sorted(set(range(len(stored))) - set(found.places.values())):
        pool[stored[place]].append(place)
    rest = [
        (at, pool[digest].popleft() if pool[digest] else -1)
        for at, digest in enumerate(digests)
        if at not in found.places
    ]
    for is_known, group in groupby(rest, key=lambda pair: pair[1] >= 0):
        run = dict(group)
        opens_the_file = 0 in run and (len(run) > 1 or len(messages) == 1)
        is_distinctive = any(likeness.is_distinctive(messages[at]) for at in run)
        if is_known and (opens_the_file or len(run) >= _SURE_RUN or is_distinctive):
            found.places |= run
