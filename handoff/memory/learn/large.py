"""With a large model: one call words the facts of a batch and names those that they outdate."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from handoff import tokens
from handoff.errors import ContextOverflowError
from handoff.memory.learn.draft import Statement
from handoff.memory.learn.learner import Learner
from handoff.memory.learn.lesson import LONGEST_FACT, Utterance
from handoff.search.words import terms
from handoff.summary.verify import Evidence
from handoff.text import counted
from handoff.wrapper import inline

_NUMBER = r"^[-*( \t]*(\d{1,6})[*)]*"
_FACT = re.compile(rf"(?im){_NUMBER}[:.)][* \t]*(?!none\W*$)(\S.*?)(?: ?\(replaces ([^()]*)\)\W*?)?$")
_REMAINDER = re.compile(rf"(?im){_NUMBER} becomes: *(\S.*)")
_NONE = re.compile(r"(?im)^[\W\d]*none\W*$")
_PER_LINE = 12  # Tokens for a line's number and labels.
_STEM = 4  # Letters that "allergy" and "allergic", or "wohne" and "wohnt", are compared by.


def _is_supported(fact: str, said: Utterance, person: str) -> bool:
    """Whether the message has all the fact's names and values, and a third of its words after the verb."""
    source = f"{person}\n{said.asked}\n{said.text}"
    known, after_verb = set(terms(source)), fact.split()[1:]
    names = terms(" ".join(word for word in after_verb if word[0].isupper() or word[0].isdigit()))
    if len(fact) > LONGEST_FACT or not known.issuperset(names) or any(Evidence(source).inventions(fact)):
        return False
    words, stems = terms(" ".join(after_verb)) or terms(fact), {term[:_STEM] for term in known}
    return 3 * sum(word[:_STEM] in stems for word in words) >= len(words) > 0


def _describe(item: Statement | Utterance) -> dict[str, str]:
    if isinstance(item, Utterance):
        return {"kind": "message", "text": inline(item.text), "asked": item.asked, "notes": item.notes}
    return {"kind": "fact" if item.fact else "profile", "text": inline(item.text), "asked": "", "notes": ""}


def _count_tokens(item: Statement | Utterance) -> int:
    return tokens.count(" ".join(_describe(item).values())) + _PER_LINE


class LargeLearner(Learner):
    async def take_in(self, messages: Sequence[Utterance]) -> None:
        """One batch after another, as each has to see what the last one added."""
        for batch in self._cut_batches(messages):
            await self._take_in_batch(batch)

    def _cut_batches(self, messages: Sequence[Utterance]) -> Iterator[list[Utterance]]:
        """Half the room is left for the block, and the facts of a batch have to fit the reply."""
        sizes = self.writer.sizes
        room, used = min(sizes.episode, sizes.brief_room // 2, sizes.brief_cap * 2), 0
        batch: list[Utterance] = []
        for said in messages:
            notes = tokens.shorten(said.notes, room // 4)
            for piece in (replace(said, text=text, notes=notes) for text in tokens.split(said.text, room)):
                if batch and used + _count_tokens(piece) > room:
                    yield batch
                    batch, used = [], 0
                batch.append(piece)
                used += _count_tokens(piece)
        if batch:
            yield batch

    def _choose_known(self, batch: Sequence[Utterance]) -> Iterator[Statement]:
        """All the block's statements, or as many as fit of those that share the most words with the batch."""
        room = self.writer.sizes.brief_room - sum(map(_count_tokens, batch))
        words = {term for said in batch for term in terms(said.text)}
        for one in sorted(self.draft.statements, key=lambda one: -len(words.intersection(terms(one.text)))):
            if (size := _count_tokens(one)) <= room:
                room -= size
                yield one

    async def _take_in_batch(self, batch: Sequence[Utterance]) -> None:
        known = set(self._choose_known(batch))
        items: list[Statement | Utterance] = [*(one for one in self.draft.statements if one in known), *batch]
        items.sort(key=lambda one: self.draft.moment_of(one.fact))
        try:
            reply = await self.ask(
                "facts_update",
                self.writer.sizes.brief_cap,
                lambda text: bool(_FACT.search(text) or _NONE.search(text)),
                "\n".join(["none", *("a fact of a few words" for _ in batch)]),
                lines=[_describe(item) for item in items],
            )
        except ContextOverflowError:
            if len(batch) == 1:
                raise
            for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
                await self._take_in_batch(half)
        else:
            self._apply_reply(reply, {str(number): item for number, item in enumerate(items, 1)})

    def _apply_reply(self, reply: str, items: dict[str, Statement | Utterance]) -> None:
        remainders, unsupported = dict(_REMAINDER.findall(reply)), 0
        for number, text, outdated in _FACT.findall(reply):
            said = items.get(number)
            if not isinstance(said, Utterance) or not _is_supported(text, said, self.person):
                unsupported += 1
            elif new := self.draft.add(said, text):
                for old_number in re.findall(r"\d+", outdated):
                    old = items.get(old_number)
                    if isinstance(old, Statement) and self.draft.may_correct(old, new):
                        _cut_down(old, remainders.get(old_number))
        if unsupported:
            self.warnings.append(
                f"Left out {counted(unsupported, 'fact')} about {self.person} that no message supports."
            )


def _cut_down(old: Statement, remainder: str | None) -> None:
    """A model may take words out of a statement, and add none. Hand-written text goes only on "nothing"."""
    if remainder is None:
        old.text = "" if old.fact else old.text
    elif remainder.lower().strip(". ") == "nothing":
        old.text = ""
    elif set(terms(remainder)) < set(terms(old.text)):
        old.text = inline(remainder)
