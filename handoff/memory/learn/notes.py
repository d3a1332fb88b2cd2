"""Everything that a block says or is about to, in one order, and the patch that follows from it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from handoff.memory.learn import english
from handoff.memory.learn.clauses import clauses, plain, without
from handoff.memory.learn.facts import Fact, Patch, parse
from handoff.search.words import terms
from handoff.wrapper import inline

_LIST = re.compile(r"(?<=\w)(?:,| and| or| with| but| plus| &) (?=\w)")
_LEAD_IN = re.compile(r"\A[^,]*, (?=(?:I|my|we)\b)", re.IGNORECASE)
_PAST = re.compile(r"\b(?:was|were|had|lived|worked|from)\b")

Meaning = tuple[str | bool, ...]


@dataclass(frozen=True)
class Note:
    """One statement: a new fact, a learned line, or a clause of a hand-written line."""

    text: str
    meaning: Meaning  # Equal for two notes that say the same.
    other: str  # The word for whom it is about, unless that is the person.
    fact: Fact | None = None  # None if it is hand-written.
    line: str | None = None  # None if it is new.
    is_backfill: bool = False  # New, but said before a fact that the block has.

    @property
    def is_new(self) -> bool:
        return self.line is None

    @property
    def shown(self) -> str:
        """For a prompt."""
        return inline(self.text)


Pair = tuple[Note, Note]
"""An earlier note and a later one."""


def _meaning(text: str, person: str) -> Meaning:
    about = english.keys(text) - set(terms(person))
    words = [term for term in terms(text) if term in about] or terms(text)
    stance = (bool(pattern.search(text)) for pattern in (english.NEGATED, english.UNSURE, _PAST))
    return *words, *sorted(english.families(text)), *stance


def gather(block: str, new: Sequence[Fact], person: str, when: Mapping[int, datetime]) -> list[Note]:
    """The notes from the oldest. Hand-written ones have no date, and come first."""
    notes = []
    lines: dict[Fact, str | None] = dict.fromkeys(new)
    for line in dict.fromkeys(block.split("\n")):
        if fact := parse(line):
            lines[fact] = line
        else:
            notes += [
                Note(part.text, _meaning(part.text, person), part.other, line=line)
                for part in clauses(line, person, spoken=False)
            ]

    moments, moment = {}, ""
    for fact in sorted(lines, key=lambda fact: fact.message):
        if fact.day:  # An undated fact follows the one that was stored before it.
            moment = fact.day + (f"{when[fact.message]:%H%M%S%f}" if fact.message in when else "")
        moments[fact] = moment, fact.message
    latest = max((moments[fact] for fact, line in lines.items() if line), default=("", 0))
    for fact in sorted(lines, key=moments.__getitem__):
        text = plain(fact.text)
        other = next((part.other for part in clauses(text, person, spoken=False)), "")
        is_backfill = not lines[fact] and moments[fact] < latest
        notes.append(Note(text, _meaning(text, person), other, fact, lines[fact], is_backfill))
    return notes


def may_outdate(earlier: Note, later: Note) -> bool:
    """What no model may overrule, since a wrong deletion is worse than a stale fact with a date."""
    if not (earlier.is_new or later.is_new) or later.fact is None:
        return False
    if earlier.fact is None and (later.is_backfill or earlier.meaning == later.meaning):
        return False
    if earlier.fact and earlier.fact.message == later.fact.message:
        return False
    if english.UNSURE.search(later.text) and not english.UNSURE.search(earlier.text):
        return False
    if terms(earlier.other) != terms(later.other) and not (
        english.ENDED.search(later.text) and set(terms(later.other or "?")) & set(terms(earlier.text))
    ):
        return False
    # "Likes figs and olives" must not go with the olives.
    items = [item for item in _LIST.split(_LEAD_IN.sub("", earlier.text)) if english.keys(item)]
    is_place = "home" in english.families(earlier.text) and all(item[0].isupper() for item in items[1:])
    return len(items) < 2 or is_place or all(english.keys(item) & english.keys(later.text) for item in items)


def repeats(notes: Sequence[Note]) -> set[Note]:
    """The facts that are said again later. The last saying stays, so that its date can beat a backfill."""
    sayings: dict[Meaning, list[Note]] = {}
    for note in notes:
        if note.fact:
            sayings.setdefault(note.meaning, []).append(note)
    return {note for same in sayings.values() if any(one.is_new for one in same) for note in same[:-1]}


def patch(notes: Sequence[Note], outdated: Iterable[Note], person: str, warnings: Iterable[str]) -> Patch:
    gone = set(outdated)
    by_hand = {note.meaning for note in notes if note.fact is None and note not in gone}
    added = []
    edits: dict[str, str] = {}
    for note in notes:
        if note.line is not None and note in gone:
            edits[note.line] = (
                "" if note.fact else without(edits.get(note.line, note.line), note.text, person)
            )
        elif note.is_new and note.fact and note not in gone and note.meaning not in by_hand:
            added.append(note.fact)
    return Patch(tuple(added), tuple(edits.items()), tuple(dict.fromkeys(warnings)))
