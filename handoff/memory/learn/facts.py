"""Learned facts as lines of a block, and the patch that changes them.

A block is plain text. A learned fact is a line such as ``- 2026-03-09 Lives in Lima. [m412]``.
Every other line is hand-written.
"""

import re
from dataclasses import dataclass

_LINE = re.compile(r"- (?:([0-9]{4}-[0-9]{2}-[0-9]{2}) )?(\S.*) \[m([0-9]{1,9})\]\s*")


@dataclass(frozen=True, order=True)
class Fact:
    """Facts sort from the oldest, and undated ones come first."""

    day: str  # An ISO date, or empty.
    message: int
    text: str

    @property
    def line(self) -> str:
        return f"- {self.day + ' ' if self.day else ''}{self.text} [m{self.message}]"


def parse(line: str) -> Fact | None:
    found = _LINE.fullmatch(line)
    return Fact(found[1] or "", int(found[3]), found[2]) if found else None


def cited(text: str) -> list[int]:
    """The numbers of the messages that a block's lines cite, each once."""
    return list(dict.fromkeys(fact.message for line in text.split("\n") if (fact := parse(line))))


@dataclass(frozen=True)
class Patch:
    """Changes to whole lines, so that it still applies to a block that was edited meanwhile."""

    added: tuple[Fact, ...] = ()
    edits: tuple[tuple[str, str], ...] = ()  # A line as it was read, and what is left of it.
    warnings: tuple[str, ...] = ()

    def apply(self, text: str, limit: int) -> str:
        """The patched block, within ``limit`` characters.

        If its hand-written lines alone are longer than that, ``text`` is returned as it is.
        """
        edits = dict(self.edits)
        lines = [edits.get(line, line) for line in text.rstrip("\n").split("\n") if edits.get(line) != ""]
        lines = lines if any(lines) else []
        lines += [line for line in dict.fromkeys(fact.line for fact in self.added) if line not in lines]
        patched = "\n".join(_within(lines, limit)).rstrip("\n")
        if len(patched) > limit or patched == text:
            return text
        return self.apply(patched, limit)  # Blank lines left at the end may have made room.


def _within(lines: list[str], limit: int) -> list[str]:
    """All the hand-written lines, and the newest facts that fit beside them."""
    facts = {place: fact for place, line in enumerate(lines) if (fact := parse(line))}
    room = limit + 1 - sum(len(line) + 1 for place, line in enumerate(lines) if place not in facts)
    dropped = set()
    for place in sorted(facts, key=facts.__getitem__, reverse=True):
        if len(lines[place]) < room:
            room -= len(lines[place]) + 1
        else:
            dropped.add(place)
    return [line for place, line in enumerate(lines) if place not in dropped]
