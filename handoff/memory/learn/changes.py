"""The corrections that code can see by itself, in English. A large model has no need of them."""

import re
from dataclasses import dataclass

from handoff.memory.learn import english
from handoff.memory.learn.english import ADVERB, VERB
from handoff.search.words import terms
from handoff.text import normal

_NAME = r"(?:the )?(?P<value>(?-i:[A-Z])[\w'-]*(?: (?-i:[A-Z])[\w'-]*)*)"
# Things of which a person has one at a time.
_SINGLE = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "home": r"\b(?:(?:lives?|living|based|home is)(?: now)? in"
        r"|(?:moved|relocated)(?: back| house| from [\w ]{1,30}?)? to"
        rf'|(?:live|based)\b[^"]*\?": ") ?{_NAME}',
        "employer": rf"\b(?:works?|working|new job)(?: as [\w ]{{1,30}}?)? (?:at|for) {_NAME}",
        "trade": r"\b(?:works?|working|new job) as (?P<value>an? \w+(?: (?!at|for|in|now)\w+)?)",
        "age": r"\b(?P<value>\d{1,3}) years old",
        "marriage": rf"(?:'m|\bam|\bis|\bgot) {ADVERB}(?P<value>single|engaged|married|divorced|widowed)\b",
    }.items()
}
_ATTRIBUTE = re.compile(
    r"(?P<name>favou?rite \w+|(?:\w+ )?(?:name|number|address|e-?mail|birthday|time ?zone|pronouns))"
    r"(?: is| are|:) (?P<value>.+)",
    re.IGNORECASE,
)
_DROPPED = re.compile(
    r"\b(?:instead of|rather than|(?:switched|changed) from) (.+?)(?: to |\W*$)", re.IGNORECASE
)
_PREDICATE = re.compile(rf"\b({VERB}(?: (?:an?|at|for|in|as|on|from|to)\b)?)", re.IGNORECASE)
_SUBJECT_AND_HELPERS = re.compile(
    r"\b(?:I|we)(?:'(?:m|ve|re))?"
    r"(?: (?:am|are|have|been|just|now|still|recently|finally|currently|actually|started|got|took|a))* ?$",
    re.IGNORECASE,
)
_CHANGED = re.compile(r"\b(?:now|nowadays|these days|instead|actually|moved|relocated|new)\b", re.IGNORECASE)
_NO_CHANGE = re.compile(
    r"\b(?:also|too|as well|second|another|today|tonight|yesterday|didn't|as a (?:child|kid)|when|years ago"
    r"|in (?:19|20)\d\d)\b",
    re.IGNORECASE,
)
_MANY_AT_ONCE = re.compile(
    r"(?i)ha[vsd]|got|move|start|went|go|bought|own|keep|speak|play|like|love|enjoy|can|do|(?:is|am|are)$"
)


@dataclass(frozen=True)
class Claim:
    """A statement, as far as code understands it."""

    text: str
    keys: set[str]
    families: set[str]
    denies: bool
    is_aside: bool  # About a moment, the past or an addition, so it corrects nothing.
    singles: dict[str, str]
    is_marked: bool  # It says that something has changed.
    dropped: set[str]  # What it gives up for something else.
    predicate: list[str]


@dataclass(frozen=True)
class Change:
    is_plain: bool  # Otherwise the model has to agree.
    places: tuple[str, ...] = ()  # The old home and the new.
    moves: tuple[str, ...] = ()  # Those of them that were only "moved to", and may not be places at all.


def _leads_straight_to(opening: str) -> bool:
    """Whether the subject itself does what follows: not so in "I miss living" or "I know Tom moved"."""
    if not re.search(r"(?i)\b(?:I|we)\b", opening):
        return opening.startswith("Asked ") or len(opening.split()) <= 4
    return bool(_SUBJECT_AND_HELPERS.search(opening))


def read(text: str, person: str) -> Claim:
    denies = bool(english.NEGATED.search(text))
    singles = {
        name: found["value"]
        for name, pattern in _SINGLE.items()
        if (found := pattern.search(text)) and _leads_straight_to(text[: found.start()])
    }
    if attribute := _ATTRIBUTE.search(text):
        name = set(terms(english.FILLER.sub("", attribute["name"]))) - set(terms(person))
        singles[" ".join(sorted(name))] = attribute["value"]
    dropped, predicate = _DROPPED.search(text), _PREDICATE.search(text.replace("'m ", " am "))
    verb = ""
    if predicate and _leads_straight_to(predicate.string[: predicate.start()]):
        verb = "" if _MANY_AT_ONCE.match(predicate[1]) else predicate[1].lower()
    return Claim(
        text,
        english.keys(text) - set(terms(person)),
        english.families(text),
        denies,
        bool(_NO_CHANGE.search(text)),
        {} if denies else singles,
        bool(_CHANGED.search(text)),
        english.keys(dropped[1]) if dropped else set(),
        [word.removesuffix("s") for word in re.sub(r"^am\b", "is", verb).split()],
    )


def _is_undone(yes: Claim, no: Claim) -> bool:
    """Whether ``no`` denies the very thing that ``yes`` states: not liking Oslo is not leaving it."""
    if not no.keys or not no.keys <= yes.keys or "?" in yes.text + no.text:
        return False
    if no.families or not english.ENDED.search(no.text):
        return no.families <= yes.families and (bool(no.families) or no.keys == yes.keys)
    return True


def between(earlier: Claim, later: Claim) -> Change | None:
    if later.is_aside:
        return None
    if later.denies and not earlier.denies and _is_undone(earlier, later):
        return Change(is_plain=True)
    if earlier.denies and not later.denies and earlier.keys == later.keys and _is_undone(later, earlier):
        return Change(is_plain=True)
    if earlier.denies or later.denies:
        return None
    for name in sorted(earlier.singles.keys() & later.singles.keys()):
        old, new = earlier.singles[name], later.singles[name]
        if normal(new) != normal(old):
            if name != "home":
                return Change(is_plain=True)
            moves = (claim.singles[name] for claim in (earlier, later) if "moved" in claim.text.lower())
            return Change(later.is_marked, (old, new), tuple(moves))
    if earlier.singles.keys() & later.singles.keys():
        return None
    if later.dropped and later.dropped == earlier.keys and earlier.families <= {"taste"} | later.families:
        return Change(is_plain=True)
    if later.is_marked and later.predicate and later.predicate == earlier.predicate:
        return Change(is_plain=False)
    return None
