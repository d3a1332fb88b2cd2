"""The English that code has to read for a small model: where a clause ends, and what it corrects."""

import re
from dataclasses import dataclass

from handoff.search.words import terms
from handoff.text import normal

# Verbs that are rarely nouns, so that "and VERB" starts a new fact.
_VERB = re.compile(
    r"(?:am|is|ha(?:ve|s)|do(?:es)?n't|can(?! you)|teach(?:es)?|(?:live|love|like|hate|prefer|enjoy|own"
    r"|work|play|smoke|collect|keep|speak|drive|eat|drink|run|sing|grow|ride|breed)s?)\b",
    re.IGNORECASE,
)
_JOINT = re.compile(
    rf"((?:,? (?:and|but|so)|[,;]) (?=(?:I|we|my|can you|what)\b)|,? (?:and|but) (?={_VERB.pattern})"
    r"|, (?=[^,]{1,40} for me\b))"
)
_SUBCLAUSE = re.compile(r"\b(?:if|when|that|who|to [a-z]+)\b", re.IGNORECASE)
_OPENER = r"(?:(?:actually|sorry|now|last \w+|[\w ]{1,20}:),? )?"
_AUXILIARIES = r"(?:(?:am|is|are|have(?= \w+(?:ed|en|one) )|now|just|still|recently|finally) )*"
_ENDED = re.compile(r"\b(?:quit|stopped|(?:gave|given) up|(?:gone|went) off|sold|no longer)\b", re.IGNORECASE)
_DENIAL = re.compile(rf"{_ENDED.pattern}|\b(?:\w+n't|not|never)\b", re.IGNORECASE)
_TASTE = re.compile(r"\b(?:like|love|enjoy|prefer|drink|eat|(?:gone|went) off)s?\b", re.IGNORECASE)
_FILLER = re.compile(r"\b(?:any ?more|these days|because .*)\b")
_LIST = re.compile(r", [a-z]| (?:and|or|too|as well)\b")
_NAME = r"([A-Z][\w'-]*(?: [A-Z][\w'-]*)*)"
_ONE_AT_A_TIME = {
    "home": rf'(?i:lives? in|based in|(?:moved|relocated) to|Asked "Where do you live.*?":) "?{_NAME}',
    "employer": rf"(?i:works?|started a new job) (?:at|for) {_NAME}",
    "age": r"(\d{1,3}) years old",
    "marriage": r"(?:got )?(single|engaged|married|divorced|widowed)\b",
}
_ATTRIBUTE = re.compile(r"(?i)my (?:new )?(favou?rite \w+|(?:\S+ )?(?:name|number|address|birthday)) is (.+)")


def _match_subject(clause: str, person: str) -> re.Match[str] | None:
    """The words before the verb, if the clause is about the person."""
    return re.match(rf"(?i){_OPENER}(I|we|{re.escape(person)})(?:'m|'ve|'re)? {_AUXILIARIES}", clause)


def split_clauses(sentence: str, person: str) -> list[str]:
    """Each gets a subject: "I live in Oslo and own a cat" gives "I own a cat"."""
    first, *rest = _JOINT.split(sentence.rstrip(".!。！ "))
    clauses = [first]
    for joint, text in zip(rest[::2], rest[1::2], strict=True):
        subject, verb = _match_subject(clauses[-1], person), _VERB.match(text)
        is_noun = subject and verb and subject[1] != person and verb[0].endswith("s")  # "Art and plays".
        if not subject or is_noun or (verb and _SUBCLAUSE.search(clauses[-1])):
            clauses[-1] += joint + text
        else:
            clauses.append(f"{subject[1]} {text}" if verb else text)
    return clauses


@dataclass(frozen=True)
class Claim:
    """A clause, as far as code understands it."""

    predicate: str  # Empty unless it is about the person.
    slot: str = ""  # A thing of which a person has one at a time...
    value: str = ""  # ...and which one it is.

    @property
    def wording(self) -> list[str]:
        return [word.removesuffix("s") for word in normal(self.predicate).split()]

    @property
    def topic_words(self) -> set[str]:
        return set(terms(_DENIAL.sub("", _TASTE.sub("", _FILLER.sub("", self.predicate)))))


def read_claim(clause: str, person: str) -> Claim:
    clause = clause.strip('".')
    if attribute := _ATTRIBUTE.match(re.sub(f"(?i)^{_OPENER}", "", clause)):
        return Claim(clause, normal(attribute[1]), attribute[2])
    subject = _match_subject(clause, person)
    predicate = clause[subject.end() :] if subject else clause
    for slot, pattern in _ONE_AT_A_TIME.items():
        if found := re.match(pattern, predicate):
            return Claim(predicate, slot, found[1])
    return Claim(predicate if subject or _VERB.match(clause) else "")


def is_corrected(earlier: Claim, later: Claim) -> bool:
    """Whether ``later`` fills the same slot anew, or denies the very thing that ``earlier`` states."""
    if _LIST.search(earlier.predicate):  # "Likes figs and olives" must not go with the olives.
        return False
    if later.slot and later.slot == earlier.slot:
        return normal(later.value) != normal(earlier.value) and not later.predicate.endswith(("too", "well"))
    was_denied, is_denied = (bool(_DENIAL.search(claim.predicate)) for claim in (earlier, later))
    if not later.topic_words or was_denied == is_denied:
        return False
    was_taste, is_taste = (bool(_TASTE.search(claim.predicate)) for claim in (earlier, later))
    # "I don't like dogs" corrects a taste, and not "I have a dog".
    if is_denied and (was_taste if is_taste else _ENDED.search(later.predicate)):
        return later.topic_words <= earlier.topic_words
    return later.topic_words == earlier.topic_words and was_taste == is_taste
