"""The word lists behind the checks. They are English, but for the negations."""

import re

from handoff.search.words import terms


def _any(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


# Verbs that are rarely nouns, so that "and VERB" starts a new fact.
VERB = (
    r"(?:am|is|are|was|were|ha(?:ve|s|d)|(?:do|does|did|have|has|is|ca|wo)n't|do|does|can|cannot|got|went"
    r"|bought|sold|quit|left|gave|grew|became|stud(?:y|ies|ied)|teach(?:es)?|go(?:es)?"
    r"|(?:live|move|love|like|hate|dislike|prefer|enjoy|own|work|play|start|join|adopt|use|smoke|collect"
    r"|volunteer|want|need|train|manage)(?:s|e?d)?"
    r"|(?:keep|speak|drive|eat|drink|run|sing|write|read|grow|ride|swim|take|make|wear)s?)"
)
ADVERB = r"(?:(?:also|now|still|just|never|no longer|only|often|always|then|[a-z]+ly) )*"

FIRST_PERSON = _any("i|my|me|we|our|mine")
ENGLISH = _any("i|my|the|is|are|you|your|it|this|that|to|of|and|please|for|with|have|be|thanks")
RELATION = _any(
    r"(?:(?:grand|step)?(?:mother|father|son|daughter|parent)|mum|mom|dad|grandma|grandpa|sister|brother|wife"
    r"|husband|partner|(?:girl|boy)?friend|kid|child|children|aunt|uncle|cousin|niece|nephew|boss|manager"
    r"|colleague|coworker|neighbou?r|roommate|flatmate|client|family|ex|dog|cat)s?"
)
ENDED = _any(
    r"quit|stopped|(?:gave|given) up|(?:gone|went) off|(?<!am )(?<!'m )used to|sold|died|passed away"
    r"|got rid of|left(?![- ]hand)|former(?:ly)?|no longer"
)
NEGATED = re.compile(
    rf"n't\b|{ENDED.pattern}|[不没沒]|ない|ません|않"
    r"|\b(?:not|no|never|cannot|dont|cant|neither|nor|none|hates?|dislikes?|avoids?"
    r"|nicht|kein\w*|nie|pas|jamais|nunca|não|non|niet|geen|inte|ikke|не|нет)\b",
    re.IGNORECASE,
)
SUPPOSED = _any(r"if|suppos(?:e|ing)|imagine|pretend|hypothetically|let's say|role-?play|translate")
UNSURE = _any(
    r"might|(?-i:[Mm]ay) (?:be|have)|(?-i:may)|maybe|perhaps|could|should|wish(?:es)?|will|\w+'ll|gonna"
    r"|(?:would|\w+'d)(?! (?:like|prefer|rather))|(?:wants?|plans?|planning|hopes?|hoping|going|like) to"
    r"|thinking (?:of|about)|considering"
)
QUESTION = re.compile(
    r"\W*(?:wh(?:at|ere|en|o|y|ich)|how|can|could|would|will|should|do|does|did|is|are|any)\b", re.IGNORECASE
)
PLEASANTRIES = frozenset(
    terms(
        "hi hello hey ok okay yes yeah yep nope sure thanks thank please bye goodbye good morning evening "
        "night great cool nice fine lol haha wow continue go ahead ping heartbeat"
    )
)

# Ways to say one thing: "I love tea" and "I don't drink tea" are about the same.
FAMILIES = {
    "taste": _any(
        r"(?:like|love|enjoy|prefer|hate|dislike|adore|drink|eat)(?:s|e?d|ing)?|favou?rite|fan|can't stand"
        r"|for me|(?:gone|went) off|switched"
    ),
    "home": _any(r"liv(?:e[sd]?|ing)|moved|relocated|based|home|resides?"),
    "job": _any(r"work(?:s|ed|ing)?|job|employed"),
    "having": _any(r"owns?|(?:have|has)(?= (?:an?|any|no|two|three)\b)|keeps?|got|sold|died|passed away"),
}
FILLER = _any(
    r"now(?:adays)?|any ?more|these days|currently|finally|really|actually|recently|still|called|named|new"
    r"|sorry|well|totally|completely|much|instead"
)


def families(text: str) -> set[str]:
    return {name for name, pattern in FAMILIES.items() if pattern.search(text)}


def keys(text: str) -> set[str]:
    """What ``text`` is about: its terms, less those that only frame a fact."""
    for pattern in (FILLER, *FAMILIES.values(), NEGATED, UNSURE):
        text = pattern.sub(" ", text)
    return set(terms(text))
