"""With a small model, which cannot be trusted to reword a fact or to see a conflict.

A fact is a clause in the person's own words. Code proposes, and the model answers in a word.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from handoff.memory.learn import changes, english
from handoff.memory.learn.base import Learner
from handoff.memory.learn.facts import Fact
from handoff.memory.learn.heard import LONGEST_FACT, Heard
from handoff.memory.learn.notes import Note, Pair, may_outdate
from handoff.search.words import terms
from handoff.summary.writer import together

_PASSING = ("conversation", "feelings", "computer problem")
_LASTING = (
    *("home", "job", "family", "pets", "food", "health", "hobbies", "preferences"),
    "personal details",
)
_LONGEST_ANSWER = 6  # Words.
_OF_THEMSELVES = re.compile(
    r"(?i)(?!(?:it|they|their|this|that|here|because of)\b)(?:\S+ ){0,4}(?:I|we|my|our|call me)\b"
    r"|[\w ]{1,30} for me\b"
)
_OF_THE_TALK = re.compile(
    r"(?i)(?<!like )(?<!want )(?<!prefer )\byour?\b|\b(?:it|that|this|them)$|\bI (?:feel|felt|think|guess)\b"
    r"|\bwe (?:can|all)\b|(?:'m|\bam) (?:\w+ )?(?:proud|glad|grateful|thankful|thrilled|excited|sure)\b"
)


def _quotes(heard: Heard) -> Iterator[str]:
    stated = [part.text for part in heard.clauses if not part.unsure and len(part.text) <= LONGEST_FACT]
    is_short_answer = len(heard.text.split()) <= _LONGEST_ANSWER and not english.FIRST_PERSON.search(
        heard.text
    )
    if stated and is_short_answer and re.search(r"(?i)\byour?\b", heard.question):
        yield f'Asked "{heard.question}": "{heard.text}"'
        return
    for text in stated:
        is_foreign = not english.ENGLISH.search(heard.text) and len(terms(text)) > 2
        is_personal = _OF_THEMSELVES.match(text) and not _OF_THE_TALK.search(text)
        if (is_personal or is_foreign) and not set(terms(text)) <= english.PLEASANTRIES:
            yield f'"{text}."'


class SmallLearner(Learner):
    async def _choose(self, question: str, choices: Sequence[str], **values: object) -> str:
        """The start of the model's answer, which need not be one of the choices."""
        reply = await self.ask(
            "facts_small",
            6,
            lambda text: 0 < len(text.split()) <= 3 or text.lower().startswith(tuple(choices)),
            choices[-1],
            question=question,
            choices=choices,
            **values,
        )
        return reply.lower().strip("\"'*. ")

    async def _agrees(self, question: str, **values: object) -> bool:
        return (await self._choose(question, ("yes", "no"), **values)).startswith("yes")

    async def find(self, heard: Sequence[Heard], known: Sequence[Note]) -> list[Fact]:
        facts = [one.fact(quote) for one in heard for quote in _quotes(one)]
        texts = list(dict.fromkeys(fact.text for fact in facts))
        verdicts = dict(zip(texts, await together(map(self._is_lasting, texts)), strict=True))
        kept = {text for text in texts if verdicts[text]}
        claims = {text: changes.read(text, self.person) for text in (*texts, *(n.text for n in known))}
        held = [claims[text] for text in (*kept, *(note.text for note in known))]
        # What corrects a fact is one too, however slight it looked alone...
        for text in texts:
            if verdicts[text] is False and any(changes.between(other, claims[text]) for other in held):
                kept.add(text)
        # ...and so is what takes the place of something given up: "I quit the flute, I'm on drums now."
        for first, second in pairwise(facts):
            gives_up = first.message == second.message and first.text in kept and claims[first.text].denies
            if gives_up and claims[second.text].is_marked:
                kept.add(second.text)
        return [fact for fact in facts if fact.text in kept]

    async def _is_lasting(self, text: str) -> bool | None:
        """None if the model gave no answer."""
        topic = await self._choose("topic", _PASSING + _LASTING, text=text)
        if not topic:
            return None
        if topic.startswith(_LASTING + _PASSING[1:]):
            return topic.startswith(_LASTING)
        # It files some plain facts under conversation, so they get a second look.
        return bool(changes.read(text, self.person).singles) or await self._agrees("profile", text=text)

    async def conflicts(self, notes: Sequence[Note]) -> list[Pair]:
        claims = [changes.read(note.text, self.person) for note in notes]
        proposed = [
            ((notes[one], notes[later]), change)
            for later in range(len(notes))
            for one in range(later)
            if (change := changes.between(claims[one], claims[later]))
            and may_outdate(notes[one], notes[later])
        ]
        verdicts = await together(self._confirms(pair, change) for pair, change in proposed)
        return [pair for (pair, _), is_confirmed in zip(proposed, verdicts, strict=True) if is_confirmed]

    async def _confirms(self, pair: Pair, change: changes.Change) -> bool:
        # "I moved to Postgres" is no new home, and "I live in Norway" does not undo Oslo.
        if not all([await self._agrees("place", text=place) for place in change.moves]):
            return False
        if change.is_plain:
            return True
        if change.places:
            old, new = [await self._choose("size", ("city", "country"), text=p) for p in change.places]
            return bool(old) and old == new
        earlier, later = (note.shown.strip('"') for note in pair)
        return await self._agrees("conflict", earlier=earlier, later=later)
