"""What of a message can hold a fact, and whether it supports a fact that a model drew from it."""

import re
from dataclasses import dataclass

from handoff import tokens
from handoff.memory.learn import english
from handoff.memory.learn.clauses import Clause, clauses, plain
from handoff.memory.learn.facts import Fact, Said
from handoff.search.words import terms
from handoff.summary.verify import Evidence
from handoff.text import sentences
from handoff.wrapper import inline, unwrap_all

LONGEST_FACT = 240  # Characters.
_LONGEST_QUESTION = 60  # Tokens.
_LONGEST_SENTENCE = 1000  # Characters. Anything longer was pasted.
_NOT_THEIR_WORDS = re.compile(
    r'```.*?(?:```|\Z)|^>[^\n]*|["“](?:I|My|We)\b[^"“”]{0,2000}["”]', re.DOTALL | re.MULTILINE
)
_AUTOMATIC = re.compile(r'\A\s*\{\s*"|\bheartbeat\b', re.IGNORECASE)
_YES_OR_NO = re.compile(r"\W*(?:yes|yeah|yep|correct|(?P<no>no|nope|never))\b", re.IGNORECASE)
_REQUEST = re.compile(r"\b(?:please|want|rather|always)\b", re.IGNORECASE)
_COUNTS = terms("one two three four five six seven eight nine ten twice")
_CONTRAST = re.compile(r"\b(?:but|and(?= no\b)|instead of|rather than)\b|,(?!.* n?or )")


@dataclass(frozen=True)
class Heard:
    """A message, less any seed, code and quotation."""

    said: Said
    text: str  # On one line.
    question: str  # What the agent had just asked, if anything.
    clauses: tuple[Clause, ...]  # Those that are not questions.

    def fact(self, text: str) -> Fact:
        day = self.said.time.date().isoformat() if self.said.time else ""
        return Fact(day, self.said.id, re.sub(r"\[(m\d+)\]", r"(\1)", inline(text)))


def hear(said: Said, person: str) -> Heard | None:
    """None if there is plainly nothing to learn."""
    text = _NOT_THEIR_WORDS.sub(" ", unwrap_all(said.text)[1])
    if _AUTOMATIC.search(text) and not english.FIRST_PERSON.search(text):
        return None
    lines = [
        inline(" ".join(part for part in sentences(line) if len(part) <= _LONGEST_SENTENCE))
        for line in text.splitlines()
    ]
    stated = [part for line in lines for part in clauses(line, person, spoken=True) if not part.asks]
    questions = [part for part in sentences(said.asked) if part.endswith(("?", "？"))]
    question = tokens.tail(inline(questions[-1]), _LONGEST_QUESTION) if questions else ""
    is_answer = re.search(r"(?i)\byour?\b", question) and _YES_OR_NO.match(text)
    if not is_answer and all(set(terms(part.text)) <= english.PLEASANTRIES for part in stated):
        return None
    return Heard(said, " ".join(filter(None, lines)), question, tuple(stated))


def _is_among(term: str, others: set[str]) -> bool:
    """Allows for endings that the stemmer does not know: "allergy" and "allergic"."""
    if term in others or not term.isalpha():
        return term in others
    shared = ((other, max(4, len(term) - 2, len(other) - 3)) for other in others)
    return any(term[:length] == other[:length] for other, length in shared)


def _stances(text: str) -> list[tuple[str, bool]]:
    """The pieces of a clause, each with whether it denies what it names."""
    pieces, start = [], 0
    for mark in _CONTRAST.finditer(text):
        pieces.append(text[start : mark.start()])
        start = mark.start()
    pieces.append(text[start:])
    return [
        (piece, bool(english.NEGATED.search(piece)) or piece.startswith(("instead of", "rather than")))
        for piece in pieces
    ]


def _is_about(fact: str, other: str) -> bool:
    """Whether ``fact`` opens with the relative or friend that a clause is about, if it is about one."""
    opening = " ".join(fact.split()[: 5 if fact.startswith("Has ") else 2])
    if not other or set(terms(other)) & set(terms(opening)):
        return True
    return bool(english.RELATION.search(opening)) and not english.RELATION.search(other)


def _own_part(text: str, fact: str) -> str:
    """In "I have a sister who lives in Rome", only a fact about the sister may draw on Rome."""
    before, who, _ = text.partition(" who ")
    relations = english.RELATION.findall(before)
    return before if who and relations and not _is_about(fact, relations[-1]) else text


def _evidence(fact: str, heard: Heard) -> list[tuple[str, bool]]:
    """The pieces of the message that could bear on ``fact``, each with whether it is a denial."""
    is_unsure = bool(english.UNSURE.search(fact) or english.SUPPOSED.search(fact))
    usable = [
        part for part in heard.clauses if (is_unsure or not part.unsure) and _is_about(fact, part.other)
    ]
    pieces = [stance for part in usable for stance in _stances(_own_part(part.text, fact))]
    if heard.question and (answer := _YES_OR_NO.match(heard.text)):
        pieces.append((heard.question, bool(answer["no"])))
    return pieces


def supports(heard: Heard, fact: str, person: str) -> bool:
    """Whether the message says ``fact`` in much the same words, of the same person, and as a yes or a no."""
    fact = plain(fact)
    if len(fact) > LONGEST_FACT or fact.endswith(("?", "？")):
        return False
    if any(Evidence(f"{person}\n{heard.question}\n{heard.text}").inventions(fact)):
        return False
    evidence = _evidence(fact, heard)
    elsewhere = set(terms(heard.text))
    given = set(terms(f"{person} {heard.question}"))
    found, novel, backing = set(), set(), [heard.question]
    for piece, denies in _stances(fact):
        for term in english.keys(piece):
            naming = [(text, denial) for text, denial in evidence if _is_among(term, set(terms(text)))]
            if agreeing := [text for text, denial in naming if denial == denies]:
                found.add(term)
                backing += agreeing
            elif naming or (term in elsewhere and term not in given):
                return False  # It is denied, supposed, asked, or said of someone else.
            elif term not in given:
                novel.add(term)
    source = " ".join([*backing, "prefer" if _REQUEST.search(heard.text) else ""])
    framing = english.families(fact) & {"home", "taste"}
    exact = {*terms(" ".join(word for word in fact.split()[1:] if not word.islower())), *_COUNTS}
    if not english.ENGLISH.search(heard.text):
        novel -= set(terms(fact.split()[0]))  # A verb may look nothing like its first person.
    elif not english.ENDED.search(source) and framing - english.families(source):
        # "I visited Rome" does not say "Lives in Rome", but "I quit coffee" says "No longer drinks coffee".
        return False
    return bool(found) and len(novel) * 3 <= len(found) and novel.isdisjoint(exact)
