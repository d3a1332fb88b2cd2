"""What a digest is made from, and the lines that are found in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from handoff.document import Entry

Place = tuple[float, float]  # A message's time, and then a position, as many lines may have one time.
FIRST: Place = (float("-inf"), 0)
LAST: Place = (float("inf"), 0)


class DigestLine(NamedTuple):
    part: str
    text: str
    place: Place  # Lines are shown in this order.


@dataclass(frozen=True)
class DigestEvidence:
    """What the store has of one set of participants, for the time in question."""

    ledger: Sequence[tuple[Place, Entry]]  # Oldest first.
    todos: Sequence[Entry]  # The latest list, however old.
    notes: Sequence[tuple[float, str]]  # The model's, in order, each after the time of its last message.
    brief: str  # Empty unless it knows the latest messages.
    is_all_new: bool  # Whether the brief covers only the time in question.
