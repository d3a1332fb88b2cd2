"""With a large model: one call writes the facts of a batch, and one says what they outdate."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from handoff import tokens
from handoff.errors import ContextOverflowError
from handoff.memory.learn.base import Learner
from handoff.memory.learn.facts import Fact
from handoff.memory.learn.heard import Heard, supports
from handoff.memory.learn.notes import Note, Pair, may_outdate
from handoff.summary.writer import together
from handoff.text import counted, sentences

_FACT = re.compile(r"^[-*( \t]*(\d{1,6})[*)]*[:.)][* \t]*(\S.*)$", re.MULTILINE)
_OUTDATES = re.compile(
    r"^\W*(\d{1,6}) replaces (\d{1,6}(?:(?:,| and) \d{1,6})*)", re.MULTILINE | re.IGNORECASE
)
_NONE = re.compile(r"^\W*none\W*$", re.MULTILINE | re.IGNORECASE)
_PER_LINE = 8  # Tokens for a line's number and marks.
_LONGEST_NOTE = 80


def _batches(sizes: Sequence[int], room: int) -> Iterator[slice]:
    start = used = 0
    for place, size in enumerate(sizes):
        if place > start and used + size + _PER_LINE > room:
            yield slice(start, place)
            start, used = place, 0
        used += size + _PER_LINE
    if sizes:
        yield slice(start, len(sizes))


class LargeLearner(Learner):
    @property
    def _room(self) -> int:
        """The facts of a batch have to fit the reply."""
        sizes = self.writer.sizes
        return min(sizes.episode, sizes.room * 3 // 4, sizes.brief_cap * 2)

    async def find(self, heard: Sequence[Heard], known: Sequence[Note]) -> list[Fact]:
        pieces = [replace(one, text=text) for one in heard for text in tokens.split(one.text, self._room)]
        batches = _batches([tokens.count(one.question + one.text) for one in pieces], self._room)
        return [fact for facts in await together(self._find(pieces[b]) for b in batches) for fact in facts]

    async def _find(self, batch: Sequence[Heard]) -> list[Fact]:
        typical = "\n".join(f"{n}: {next(sentences(one.text), '')}" for n, one in enumerate(batch, 1))
        try:
            reply = await self.ask(
                "facts_find",
                self.writer.sizes.brief_cap,
                lambda text: bool(_FACT.search(text) or _NONE.search(text)),
                typical,
                messages=[{"text": one.text, "asked": one.question} for one in batch],
            )
        except ContextOverflowError:
            if len(batch) == 1:
                raise
            half = len(batch) // 2
            return [*await self._find(batch[:half]), *await self._find(batch[half:])]
        claims = [(int(number) - 1, text.strip()) for number, text in _FACT.findall(reply)]
        claims = [(place, text) for place, text in claims if not _NONE.match(text)]
        facts = [
            batch[place].fact(text)
            for place, text in claims
            if 0 <= place < len(batch) and supports(batch[place], text, self.person)
        ]
        if unsupported := len(claims) - len(facts):
            self.warnings.append(
                f"Left out {counted(unsupported, 'fact')} about {self.person} that no message supports."
            )
        return facts

    async def conflicts(self, notes: Sequence[Note]) -> list[Pair]:
        """Notes that do not fit one call are cut into parts, and each part meets each other."""
        sizes = [min(tokens.count(note.text), _LONGEST_NOTE) for note in notes]
        parts = [notes[batch] for batch in _batches(sizes, self.writer.sizes.room * 2 // 5)]
        groups = [[*one, *other] for place, one in enumerate(parts) for other in parts[place + 1 :]] or parts
        return [pair for pairs in await together(map(self._conflicts, groups)) for pair in pairs]

    async def _conflicts(self, notes: Sequence[Note]) -> list[Pair]:
        if not any(may_outdate(one, later) for place, later in enumerate(notes) for one in notes[:place]):
            return []
        reply = await self.ask(
            "facts_replace",
            self.writer.sizes.notes_cap,
            lambda text: bool(_OUTDATES.search(text) or _NONE.search(text)),
            "none",
            notes=[tokens.shorten(note.shown, _LONGEST_NOTE) for note in notes],
        )
        numbers = [
            (int(earlier), int(later))
            for later, listed in _OUTDATES.findall(reply)
            for earlier in re.findall(r"\d+", listed)
        ]
        pairs = [
            (notes[one - 1], notes[later - 1]) for one, later in numbers if 0 < one < later <= len(notes)
        ]
        return [pair for pair in pairs if may_outdate(*pair)]
