"""With a small model, which cannot be trusted to reword a fact or to see a conflict.

A fact is a clause in the person's own words. Code proposes, and the model answers in a word.
"""

import re
from collections.abc import Iterator, Sequence

from handoff.memory.learn.draft import Statement
from handoff.memory.learn.english import Claim, is_corrected, read_claim, split_clauses
from handoff.memory.learn.learner import Learner
from handoff.memory.learn.lesson import LONGEST_FACT, Utterance
from handoff.search.words import terms
from handoff.summary.writer import together
from handoff.text import sentences
from handoff.wrapper import inline

_PASSING = ("conversation", "feelings", "computer problem")
_LASTING = ("home", "job", "family", "pets", "food", "health", "hobbies", "preferences", "personal details")
_LONGEST_ANSWER = 6  # Words.
_FIRST_PERSON = re.compile(r"(?i)(?:\S+ ){0,4}(?:I|we|my|our|call me)\b|[\w ]{1,30} for me\b")
_ENGLISH = re.compile(r"(?i)\b(?:i|my|the|is|are|you|your|it|this|that|to|of|and|for|with|have|thanks)\b")
_NO_FACT = re.compile(r'\b(?:[Ii]f|might|maybe|would|will|\w+\'ll)\b|["“](?:I|My|We)\b|[?？]$')
_ABOUT_THIS_TALK = re.compile(r"(?i)\byour?\b|\b(?:it|that|this)$|\bI (?:feel|think)\b")


def _find_quotes(said: Utterance, person: str) -> Iterator[str]:
    is_short = len(said.text.split()) <= _LONGEST_ANSWER and not _FIRST_PERSON.match(said.text)
    if is_short and re.search(r"(?i)\byour?\b", said.asked):
        yield f'Asked "{said.asked}": "{inline(said.text)}"'
        return
    is_english = _ENGLISH.search(said.text)
    for sentence in sentences(said.text):
        for clause in split_clauses(sentence, person):
            is_personal = _FIRST_PERSON.match(clause) and not _ABOUT_THIS_TALK.search(clause)
            is_candidate = is_personal if is_english else len(terms(clause)) > 2
            if is_candidate and len(clause) <= LONGEST_FACT and not _NO_FACT.search(clause):
                yield f'"{inline(clause)}."'


class SmallLearner(Learner):
    async def take_in(self, messages: Sequence[Utterance]) -> None:
        quotes = [(said, quote) for said in messages for quote in _find_quotes(said, self.person)]
        texts = list(dict.fromkeys(quote for _, quote in quotes))
        is_lasting = dict(zip(texts, await together(map(self._is_lasting, texts)), strict=True))
        for said, quote in quotes:
            is_fact = is_lasting[quote] or (is_lasting[quote] is False and self._corrects_any(quote))
            if is_fact and (new := self.draft.add(said, quote)):
                for other in self.draft.statements:
                    if self.draft.may_correct(other, new):
                        await self._correct(other, new)
                    elif self.draft.may_correct(new, other):
                        await self._correct(new, other)

    async def _choose(self, question: str, choices: Sequence[str], text: str) -> str:
        """The start of the model's answer, which need not be one of the choices."""

        def is_usable(reply: str) -> bool:
            return 0 < len(reply.split()) <= 3 or reply.lower().startswith(tuple(choices))

        reply = await self.ask(
            "facts_small", 6, is_usable, choices[-1], question=question, choices=choices, text=text
        )
        return reply.lower().strip("\"'*. ")

    async def _is_lasting(self, quote: str) -> bool | None:
        """None if the model gave no answer."""
        topic = await self._choose("topic", _PASSING + _LASTING, quote)
        if not topic or topic.startswith(_LASTING + _PASSING[1:]):
            return topic.startswith(_LASTING) if topic else None
        # It files some plain facts under conversation, so they get a second look.
        has_slot = bool(read_claim(quote, self.person).slot)
        return has_slot or (await self._choose("profile", ("yes", "no"), quote)).startswith("yes")

    def _corrects_any(self, quote: str) -> bool:
        """A quote that corrects a known fact is kept, even if the model called it small talk."""
        known = (part for one in self.draft.statements for part in split_clauses(one.text, self.person))
        new = read_claim(quote, self.person)
        return any(is_corrected(read_claim(clause, self.person), new) for clause in known)

    async def _correct(self, earlier: Statement, later: Statement) -> None:
        """Take out of ``earlier`` each clause that ``later`` corrects or says again."""
        new = read_claim(later.text, self.person)
        clauses, kept = split_clauses(earlier.text.strip('"'), self.person), []
        for clause in clauses:
            old = read_claim(clause, self.person)
            is_repeated = bool(old.predicate) and old.wording == new.wording
            if is_repeated and earlier.fact is None:
                later.text = ""
            elif is_repeated or (is_corrected(old, new) and await self._confirms(old, new)):
                continue
            kept.append(f"{clause}.")
        if len(kept) < len(clauses):
            earlier.text = " ".join(kept)

    async def _confirms(self, old: Claim, new: Claim) -> bool:
        """Moving to Postgres is no new home, and living in Norway does not undo Oslo."""
        if not old.slot == new.slot == "home":
            return True
        if "moved" in new.predicate.lower():
            return (await self._choose("place", ("yes", "no"), new.value)).startswith("yes")
        was, now = [await self._choose("size", ("city", "country"), claim.value) for claim in (old, new)]
        return bool(was) and was == now
