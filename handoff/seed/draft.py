"""A seed in the making: what has been chosen so far, and what it has cost."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from handoff import tokens
from handoff.document import Entry, Rule
from handoff.search.words import terms
from handoff.seed.index import Index
from handoff.text import normal


def without(standing: Iterable[str], text: str) -> str:
    """``text`` with a pointer for each whole sentence or clause that repeats a pin or a rule."""
    for order in (order.strip().rstrip(".!") for order in standing):
        if len(order.split()) > 2 and order.lower() in text.lower():
            clause = rf"((?:^|[.!?:;,]\s+)(?:(?:and|but|also|please),? )*){re.escape(order)}(?=[.!;,]|\s*$)"
            text = re.sub(clause, r"\1[as ordered above]", text, flags=re.IGNORECASE | re.MULTILINE)
    return text


@dataclass
class Draft:
    index: Index
    budget: int
    left: int

    rules: list[Rule] = field(default_factory=list)
    rules_left_out: list[Rule] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    system: str = ""
    tail: dict[int, str] = field(default_factory=dict)  # By message.
    briefs: dict[int, str] = field(default_factory=dict)  # By source.
    story: dict[str, str] = field(default_factory=dict)  # By node.
    ledger: dict[int, Entry] = field(default_factory=dict)  # By place in the ledger.
    excerpts: dict[int, str] = field(default_factory=dict)  # By unit: what followed it, if it is a request.

    covered: set[str] = field(default_factory=set)
    _said: str = ""
    _standing: list[str] = field(default_factory=list)

    def copy(self, left: int) -> "Draft":
        """A draft to which more excerpts can be added on trial."""
        return replace(self, left=left, excerpts=dict(self.excerpts), covered=set(self.covered))

    def share(self, fraction: float) -> int:
        return max(min(int(self.budget * fraction), self.left), 0)

    @contextmanager
    def at_most(self, limit: int) -> Iterator[None]:
        """Hold back all but ``limit`` tokens for a while."""
        held = max(self.left - max(limit, 0), 0)
        self.left -= held
        yield
        self.left += held

    def pay(self, text: str, extra: int = 1) -> bool:
        """Spend the tokens of ``text``, and ``extra`` for its markup, if they are there."""
        if not tokens.fits(text, self.left - extra):
            return False
        self.left -= tokens.count(text) + extra
        self.note(text)
        return True

    def note(self, text: str) -> None:
        self._said += normal(text)
        self.covered.update(terms(text))

    def says(self, text: str) -> bool:
        """Whether the seed already holds these words, in this order."""
        return normal(text) in self._said

    def times_said(self, text: str) -> int:
        return self._said.count(normal(text))

    def holds(self, place: int, entry: Entry) -> bool:
        """Whether a ledger entry is in the seed, as a line of its own or in other words."""
        if place in self.ledger or self.has_in_tail(entry):
            return True
        return entry.kind not in ("command", "action") and self.says(entry.text)

    def repeats(self, request: Entry) -> bool:
        """Whether an inherited request was made again since, as when it became a seed's task."""
        return request.message is None and self.says(request.text)

    def has_in_tail(self, entry: Entry) -> bool:
        turn = self.tail.get(-1 if entry.message is None else entry.message)
        if turn is None or entry.kind not in ("request", "command", "action"):
            return False
        return entry.kind == "request" or "\nTool call (" in turn

    def stands_above(self, text: str) -> None:
        """Record a pin or a rule, so that it is not said again."""
        self.note(text)
        self._standing.append(text)

    def without_standing(self, text: str) -> str:
        return without(self._standing, text)
