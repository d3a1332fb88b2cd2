"""A seed in the making: what has been chosen so far, and what it has cost."""

import copy
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from handoff import tokens
from handoff.document import Entry, Rule
from handoff.search.words import terms
from handoff.seed.pieces import Line
from handoff.seed.record import Record
from handoff.text import normal

_MOST_OF_AN_ORDER = 0.8


def refer_to_orders(orders: Iterable[str], text: str) -> str:
    """``text`` with a pointer for each whole sentence or clause that repeats a pin or a rule."""
    for order in (order.strip().rstrip(".!") for order in orders):
        if len(order.split()) > 2 and order.lower() in text.lower():
            clause = rf"((?:^|[.!?:;,]\s+)(?:(?:and|but|also|please),? )*){re.escape(order)}(?=[.!;,]|\s*$)"
            text = re.sub(clause, r"\1[as ordered above]", text, flags=re.IGNORECASE | re.MULTILINE)
    return text


class Turn(NamedTuple):
    """One of the last messages, as the seed gives it."""

    text: str
    shows_calls: bool


class RelatedLine(NamedTuple):
    """Where a line of "Related memories" came from. Lines sort into time order."""

    message: int
    node: str  # If they are from notes.
    label: str
    date: str | None

    @property
    def is_summary(self) -> bool:
        return bool(self.node) or self.label == "summary"


@dataclass
class Draft:
    record: Record
    budget: int
    left: int

    rules: list[Rule] = field(default_factory=list)
    rules_left_out: list[Rule] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    system: str = ""
    banks: dict[str, list[str]] = field(default_factory=dict)  # By title.
    briefs: dict[int, str] = field(default_factory=dict)  # By the source's first message.
    story: dict[int, dict[Line, str]] = field(default_factory=dict)  # Likewise.
    ledger: dict[int, Entry] = field(default_factory=dict)  # By place in the ledger.
    in_briefs: dict[int, int] = field(default_factory=dict)  # By entry, the brief's word that names it.
    tail: dict[int, Turn] = field(default_factory=dict)  # By message.
    results: dict[tuple[int, int], str] = field(default_factory=dict)  # By message and call.
    related: dict[RelatedLine, str] = field(default_factory=dict)

    covered: set[str] = field(default_factory=set)
    _said: str = ""
    _orders: dict[str, str] = field(default_factory=dict)  # Each pin or rule, and its normal form.

    def on_trial(self) -> "Draft":
        """A copy, for finding out what something would cost."""
        trial = copy.copy(self)
        vars(trial).update(
            {name: one.copy() for name, one in vars(self).items() if isinstance(one, dict | list | set)}
        )
        return trial

    def share(self, fraction: float) -> int:
        return max(min(int(self.budget * fraction), self.left), 0)

    @contextmanager
    def at_most(self, limit: float) -> Iterator[None]:
        """Hold back all but ``limit`` tokens for a while."""
        held = max(self.left - max(int(limit), 0), 0)
        self.left -= held
        yield
        self.left += held

    def pay(self, text: str, markup: int = 1) -> bool:
        """Spend the tokens of ``text`` and of its markup, if they are there."""
        if len(text) > self.left * 40 or (cost := tokens.count(text) + markup) > self.left:
            return False
        self.left -= cost
        self.note(text)
        return True

    def note(self, text: str) -> None:
        self._said += normal(text)
        self.covered.update(terms(text))

    def says(self, text: str) -> bool:
        """Whether the seed already holds these words, in this order."""
        return normal(text) in self._said

    def holds(self, place: int, entry: Entry) -> bool:
        """Whether a ledger entry is in the seed, as a line of its own or in another part."""
        if place in self.ledger or place in self.in_briefs or self.has_in_tail(entry):
            return True
        if entry.kind == "request":
            return any(
                line.kind == "request" and line.place == place for one in self.story.values() for line in one
            )
        return entry.kind not in ("command", "action") and self.says(self.record.relative(entry.text))

    def has_in_tail(self, entry: Entry) -> bool:
        turn = self.tail.get(-1 if entry.message is None else entry.message)
        if turn is None or entry.message is None:
            return False
        made = self.record.messages[entry.message].tool_calls
        if entry.times > max(sum(entry.text.startswith(call.name) for call in made), 1):
            return False  # It also stands for calls in earlier messages.
        return entry.kind == "request" or (entry.kind in ("command", "action") and turn.shows_calls)

    def note_order(self, text: str) -> None:
        """Record a pin or a rule, so that it is not said again."""
        self.note(text)
        self._orders[text] = normal(text)

    def only_repeats_an_order(self, text: str) -> bool:
        """A small part of one is not enough: "push to main" is part of "never push to main"."""
        words = normal(text) if self._orders else ""
        return any(
            words in one and len(words) >= len(one) * _MOST_OF_AN_ORDER for one in self._orders.values()
        )

    def without_orders(self, text: str) -> str:
        return refer_to_orders(self._orders, text)
