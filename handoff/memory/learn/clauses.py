"""Cutting text into clauses that each state one thing, and reading how they state it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from handoff.memory.learn import english
from handoff.memory.learn.english import ADVERB, VERB
from handoff.search.words import terms
from handoff.text import sentences

_SUBJECT = r"(?:I|we|he|she|they|my|our|his|her)\b"
_JOINT = re.compile(
    rf"(?:,? (?:and|but|so|because|though|although|while)|[,;:]| [-–—]) (?={_SUBJECT}|{ADVERB}{VERB} )"
    r"|; |, (?=[^,]{1,40} for me\b)| (?=because of )",
    re.IGNORECASE,
)
_ASIDE = re.compile(r",? (?:and|but|so) (?=wh|how|can|could|would)|, ", re.IGNORECASE)
_VERB = re.compile(rf"(?<![\w']){ADVERB}{VERB}\b(?!')", re.IGNORECASE)
_OWN_SUBJECT = re.compile(r"\b(?:I|we)\b", re.IGNORECASE)
_ANY_SUBJECT = re.compile(r"\b(?:I|we|he|she|they)\b", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:when(?:ever)?|while|before|after|until|unless|back in)\b", re.IGNORECASE)
_EMBEDDED = re.compile(rf"\b(?:that|who|which|heard|know|think|hope|told|asked|said|to {VERB})\b")
_PRONOUN = re.compile(r"\W*(he|she|they)\b", re.IGNORECASE)
_NAME = re.compile(rf"\W*([A-Z][a-z]+)(?: [A-Z][a-z]+)?(?:'s \w+)? {ADVERB}{VERB}\b")
_REPORTED = re.compile(r"(\w+) (?:said|says|thinks|thought|wrote|claims|told \w+)\b")


@dataclass(frozen=True)
class Clause:
    """A piece of a line. Its three places are offsets in that line."""

    text: str  # With the subject of the clause before, if it has none.
    start: int
    verb: int
    end: int
    sentence: tuple[int, int]
    other: str  # The word for whom it is about, unless that is the person.
    asks: bool
    unsure: bool


def plain(text: str) -> str:
    return text.replace("’", "'")


def _about(text: str, person: str, before: str, spoken: bool) -> str:
    """Who else ``text`` is about. ``before`` is the answer for the clause before it."""
    if (reported := _REPORTED.search(text)) and not _OWN_SUBJECT.match(reported[1]):
        return reported[1]
    if pronoun := _PRONOUN.match(text):
        return before or (pronoun[1] if spoken else "")
    verb = _VERB.search(text)
    subject = text[: verb.start()] if verb else " ".join(text.split()[:3])
    if _OWN_SUBJECT.search(subject):
        return ""
    if relation := english.RELATION.search(subject):
        return relation[0]
    name = _NAME.match(text)
    if name and not _VERB.match(text) and english.keys(name[1]) and not english.FIRST_PERSON.search(text):
        return "" if set(terms(name[1])) <= set(terms(person)) else name[1]
    return ""


def _can_part(before: str, joint: str, after: str) -> bool:
    """Whether both sides mean alone what they meant together."""
    if english.NEGATED.search(before) and _VERB.match(after) and re.search(r" n?or ", after):
        return bool(english.QUESTION.match(after))  # "I don't smoke, drink or gamble."
    if verb := _VERB.match(after):
        # "I heard Tom quit and moved", "I like books and plays", "I keep things, like my bowl".
        is_noun = _OWN_SUBJECT.search(before) and verb[0].endswith("s") and verb[0] != "was"
        if is_noun or _EMBEDDED.search(before) or (joint == ", " and verb[0] == "like"):
            return False
    has_clause = bool(_VERB.search(before) or _ANY_SUBJECT.search(before))
    if joint.strip() in (",", ":"):  # "In 2010, I moved" and "When I travel, I live in hotels" stay whole.
        return has_clause and not _CONDITION.search(before)
    return has_clause or not english.RELATION.search(before)  # "My sister and I" is one subject.


def _spans(line: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The clauses of one sentence."""
    cuts = {joint.start(): joint.end() for joint in _JOINT.finditer(line, start, end)}
    if line[end - 1] == "?":  # "I'm diabetic, what can I eat?" states something too.
        asides = _ASIDE.finditer(line, start, end)
        cuts |= {aside.start(): aside.end() for aside in asides if english.QUESTION.match(line, aside.end())}
    for cut, resume in sorted(cuts.items()):
        if cut > start and _can_part(line[start:cut], line[cut:resume], line[resume:end]):
            yield start, cut
            start = resume
    yield start, start + len(line[start:end].rstrip(".!。！ "))


def clauses(line: str, person: str, *, spoken: bool) -> Iterator[Clause]:
    """``spoken`` is for the person's own words, where "she" is someone else. In a note it is the person."""
    line = plain(line)
    end, other = 0, ""
    for sentence in sentences(line):
        start = line.index(sentence, end)
        end = start + len(sentence)
        spans = list(_spans(line, start, end))
        is_question = sentence.endswith(("?", "？"))
        openers = (begin for begin, _ in spans if english.QUESTION.match(line, begin))
        asks_from = next(openers, start) if is_question else end
        is_supposed = bool(english.SUPPOSED.search(sentence))
        subject, unsure = "", False
        for begin, stop in spans:
            text = line[begin:stop]
            verb = _VERB.search(text)
            carries = begin > start and verb is not None and verb.start() == 0
            if carries:
                text = subject + text
            else:
                own = _OWN_SUBJECT.search(text)
                subject = f"{own[0]} " if own else text[: verb.start()] if verb else ""
                other = _about(text, person, other, spoken)
            unsure = is_supposed or bool(english.UNSURE.search(text)) or (carries and unsure)
            at_verb = begin + (verb.start() if verb else 0)
            yield Clause(text, begin, at_verb, stop, (start, end), other, begin >= asks_from, unsure)


def without(line: str, unwanted: str, person: str) -> str:
    """A hand-written line less the clause whose text is ``unwanted``."""
    parts = list(clauses(line, person, spoken=False))
    gone = next((part for part in parts if part.text == unwanted), None)
    if gone is None:
        return line
    siblings = [part for part in parts if part.sentence == gone.sentence]
    place = siblings.index(gone)
    bullet = len(line) - len(line.lstrip("-*• \t"))
    if len(siblings) == 1:
        left = line[: max(gone.sentence[0], bullet)] + line[gone.sentence[1] :].lstrip()
        return left.rstrip() if left[bullet:].strip() else ""
    if gone is siblings[-1]:
        return line[: siblings[place - 1].end] + line[gone.end :]
    following = siblings[place + 1]
    lends_subject = following.verb == following.start
    return line[: max(gone.verb if lends_subject else gone.start, bullet)] + line[following.start :]
