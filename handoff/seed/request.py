"""What a seed is asked to be."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from handoff.search.passages import Passage
from handoff.seed.policy import Emphasis


@dataclass(frozen=True)
class BankSection:
    """Lines from one of a store's banks, the best first, and their share of the free room."""

    title: str
    lines: Sequence[str]
    share: float


@dataclass(frozen=True)
class FromStore:
    """What a stored agent adds to its document, which holds only part of a long history."""

    lineage: str
    about: str
    messages: int  # How many there are in all...
    blocks: int  # ...and how many blocks.
    sections: Sequence[BankSection] = ()
    emphasis: Emphasis = field(default_factory=Emphasis)
    question: str | None = None  # The last message, if it awaits an answer.
    found: Sequence[Passage] | None = None  # What a search of the whole history found, the best first.


@dataclass(frozen=True)
class SeedRequest:
    budget: int
    task: str | None = None
    key: str | None = None
    include_system: bool = False
    advice: str = ""  # How the reader can get what was left out.
    store: FromStore | None = None
