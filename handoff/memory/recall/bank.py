"""What a bank is asked, and what it answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from handoff import lines
from handoff.wrapper import escape, inline


@dataclass(frozen=True)
class Query:
    """What a bank is asked."""

    agent: str
    text: str
    """The task, or else the latest messages."""
    audience: tuple[str, ...]
    """The ids of the people who will hear the agent. Empty for the owner."""
    budget: int
    """The most tokens that this bank could be given."""


@dataclass(frozen=True)
class Memory:
    """One thing recalled. ``str(memory)`` is its line in a seed."""

    text: str
    date: str | None = None
    speaker: str | None = None
    label: str | None = None
    """The name of the message (``m12``) or summary (``e3``) that it is from."""

    def line(self) -> str:
        start = f"[{inline(self.label)}]" if self.label else "-"
        # Indenting later lines keeps them from passing for another memory.
        text = escape(self.text.strip()).replace("\n", "\n  ")
        said = f"{lines.field(self.speaker)}: {text}" if self.speaker else text
        return f"{start} {lines.dated(inline(self.date or ''), said)}"

    def __str__(self) -> str:
        return self.line()


class Bank(Protocol):
    """Any object of this shape can answer in a strategy."""

    @property
    def title(self) -> str:
        """The heading of its section in a seed."""

    def recall(self, query: Query) -> Iterable[Memory | str]:
        """Memories, the best first. A seed takes them while they fit."""
