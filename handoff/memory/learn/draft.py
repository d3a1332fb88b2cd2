"""A block while it is being corrected. The order of time is kept here, where no model can overrule it."""

from dataclasses import dataclass, replace

from handoff.citations import without_citations
from handoff.memory.learn.facts import Fact, Patch, parse
from handoff.memory.learn.lesson import Lesson, Utterance
from handoff.text import normal, sentences
from handoff.wrapper import inline

Moment = tuple[str, int]  # A sort key: the date and time as text, and the number of the message.


@dataclass(eq=False)
class Statement:
    """A learned fact, or one sentence of a hand-written line."""

    original: str
    text: str  # What is left of it, if anything.
    fact: Fact | None  # None if it is hand-written.
    line: str | None  # None if it is new.


def _find_moments(facts: list[Fact], lesson: Lesson) -> dict[tuple[str, int], Moment]:
    """An undated message follows the one that was stored before it."""
    times = {**lesson.when, **{one.number: one.time for one in lesson.said if one.time}}
    moments, time = {}, ""
    for fact in sorted(facts, key=lambda fact: fact.message):
        if fact.day:
            time = fact.day + (f"{times[fact.message]:%H%M%S%f}" if fact.message in times else "")
        moments[fact.day, fact.message] = time, fact.message
    return moments


class BlockDraft:
    def __init__(self, lesson: Lesson) -> None:
        self._limit = lesson.limit
        self._statements: list[Statement] = []
        for line in dict.fromkeys(lesson.block.split("\n")):
            fact = parse(line)
            texts = [fact.text] if fact else sentences(line.lstrip("-*• \t"))
            self._statements += [Statement(text, text, fact, line) for text in texts]
        self._sayings = {normal(one.text): one for one in self._statements if one.fact}
        learned = [one.fact for one in self._statements if one.fact]
        self._moments = _find_moments([*learned, *(one.fact for one in lesson.said)], lesson)
        self._latest = max(map(self.moment_of, learned), default=self.moment_of(None))

    @property
    def statements(self) -> list[Statement]:
        return [one for one in self._statements if one.text]

    def moment_of(self, fact: Fact | None) -> Moment:
        """Hand-written text has no date, and comes first."""
        return self._moments[fact.day, fact.message] if fact else ("", -1)

    def may_correct(self, earlier: Statement, later: Statement) -> bool:
        """A backfill corrects no hand-written text, which may be newer than it."""
        if later.fact is None:
            return False
        return (self.moment_of(earlier.fact) if earlier.fact else self._latest) < self.moment_of(later.fact)

    def add(self, said: Utterance, text: str) -> Statement | None:
        """A repeated fact keeps its later date, so that an older message cannot outdate it."""
        fact = replace(said.fact, text=inline(without_citations(text)))
        if len(fact.line) > self._limit:
            return None
        new = Statement(fact.text, fact.text, fact, None)
        if (known := self._sayings.get(normal(new.text))) and known.text:
            if not self.may_correct(known, new):
                return known
            known.text = ""
        self._sayings[normal(new.text)] = new
        self._statements.append(new)
        return new

    def as_patch(self, warnings: list[str]) -> Patch:
        added = []
        edits: dict[str, str] = {}
        for one in self._statements:
            if one.line is None and one.fact and one.text:
                added.append(replace(one.fact, text=one.text))
            elif one.line is not None and one.text != one.original:
                edits[one.line] = _edit_line(edits.get(one.line, one.line), one)
        return Patch(tuple(added), tuple(edits.items()), tuple(dict.fromkeys(warnings)))


def _edit_line(line: str, changed: Statement) -> str:
    if changed.fact:
        return replace(changed.fact, text=changed.text).line if changed.text else ""
    before, _, after = line.partition(changed.original)
    left = before + (changed.text + after if changed.text else after.lstrip())
    return left.rstrip() if normal(left).strip() else ""
