"""Lining a history up with a stored conversation, to tell what is new in it.

An index counts the history's messages, and a place the conversation's stored ones. A layout is the
places that the history consisted of when it was last read, which is all of them until it is edited.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from handoff.memory import names
from handoff.memory.ingest import likeness
from handoff.memory.ingest.preparing import HistoryToStore
from handoff.messages import Message

_SURE_RUN = 6  # So many known messages in a row are no coincidence.
_LOOK_AHEAD = 40  # How many messages in a row that 0.1 stored may be missing now, as after a rewind.


class StoredForm(NamedTuple):
    message: Message
    is_from_older_reader: bool
    may_be_completed: bool  # False if the participants changed: the earlier ones must not see the rest.


def read_layout(written: str, stored: Sequence[str]) -> Sequence[int]:
    """The places that ``write_layout`` was given, or all of them if forgetting has since moved any."""
    digest, _, spans = written.partition(":")
    places = [at for span in spans.split() for at in range(*map(int, span.split("-")))]
    holds = all(at < len(stored) for at in places) and digest == names.digest(*(stored[at] for at in places))
    return places if holds else range(len(stored))


def write_layout(places: Sequence[int], stored: Sequence[str]) -> str:
    runs = ([at for _, at in run] for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0]))
    spans = " ".join(f"{run[0]}-{run[-1] + 1}" for run in runs)
    return f"{names.digest(*(stored[at] for at in places))}:{spans}"


class Alignment:
    """``stored`` has the stored messages' digests, and ``load`` takes a place. In doubt, a message is new."""

    def __init__(
        self, history: HistoryToStore, stored: Sequence[str], layout: str, load: Callable[[int], StoredForm]
    ) -> None:
        self._said, self._digests, self._stored, self._load = history.said, history.digests, stored, load
        self._layout = read_layout(layout, stored)
        self.places: dict[int, int] = {}  # By index, of the messages that are stored.
        self.completed: dict[int, int] = {}  # From a place to the index of its finished form.
        self._follow_layout()
        self._find_moved()

    @property
    def is_rewritten(self) -> bool:
        """Whether the history lacks a message that it had when it was last read."""
        return not set(self.places.values()).issuperset(self._layout)

    @property
    def reaches_the_end(self) -> bool:
        """Whether the history has the last stored message. An older reader's notices do not count."""
        rest = map(self._load, range(max(self.places.values(), default=-1) + 1, len(self._stored)))
        return all(old.is_from_older_reader and old.message.role == "system" for old in rest)

    def find_new(self) -> list[int]:
        """The indexes to store. Up to the last match from an older reader, all is stored in its form."""
        unmatched = [at for at in range(len(self._said)) if at not in self.places]
        if not unmatched or not self.places or not self._load(0).is_from_older_reader:
            return unmatched
        later = (at for at in sorted(self.places, reverse=True) if at > unmatched[0])
        start = next((at for at in later if self._load(self.places[at]).is_from_older_reader), 0)
        return [at for at in unmatched if at >= start]

    def _follow_layout(self) -> None:
        """From the start until they differ. Only an older reader's messages may differ and be passed over."""
        layout, step = self._layout, 0
        for at, digest in enumerate(self._digests):
            if step == len(layout):
                return
            if self._stored[layout[step]] == digest:
                self.places[at], step = layout[step], step + 1
                continue
            is_older, is_expected = self._load(layout[step]).is_from_older_reader, True
            for ahead, place in enumerate(layout[step : step + (_LOOK_AHEAD if is_older else 1)], 1):
                if self._match_loosely(place, at, is_expected):
                    self.places[at], step = place, step + ahead
                    break
                # A notice may now be a call's result.
                is_expected &= self._load(place).message.role == "system"
            if at not in self.places and not is_older:
                return

    def _match_loosely(self, place: int, at: int, is_expected: bool) -> bool:
        """Whether they are one message. If it has since been finished, that is noted in ``completed``."""
        (old, is_from_older_reader, may_be_completed), new = self._load(place), self._said[at]
        may_have_grown = is_expected and (new.role == "assistant" or place == self._layout[-1])
        if may_have_grown and likeness.is_completed_by(old, new):
            if may_be_completed:
                self.completed[place] = at
            return may_be_completed
        if likeness.differs_only_in_redaction(old, new):
            is_same = is_expected or likeness.is_distinctive(new) or bool(new.tool_calls)
        else:
            is_comparable = is_from_older_reader and bool(is_expected or new.time)
            is_same = is_comparable and likeness.differs_only_by_reader(old, new)
        if is_same and is_from_older_reader and may_be_completed and likeness.has_other_outcomes(old, new):
            self.completed[place] = at
        return is_same

    def _find_moved(self) -> None:
        """The rest may have moved within the file, or have been taken out of it and put back."""
        unmatched: dict[str, deque[int]] = defaultdict(deque)
        for place in sorted(set(range(len(self._stored))) - set(self.places.values())):
            unmatched[self._stored[place]].append(place)
        rest = [
            (at, unmatched[digest].popleft() if unmatched[digest] else -1)
            for at, digest in enumerate(self._digests)
            if at not in self.places
        ]
        for is_known, group in groupby(rest, key=lambda pair: pair[1] >= 0):
            run = dict(group)
            opens_the_file = 0 in run and (len(run) > 1 or len(self._said) == 1)
            is_distinctive = any(likeness.is_distinctive(self._said[at]) for at in run)
            if is_known and (opens_the_file or len(run) >= _SURE_RUN or is_distinctive):
                self.places |= run
