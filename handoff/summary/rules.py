"""Finding the user's standing orders. This is a heuristic, for English."""

import re
from collections.abc import Iterator, Sequence

from handoff.document import Rule
from handoff.messages import Message
from handoff.text import normal, sentences, terms

_LONGEST = 400  # Characters. A longer sentence is pasted material.
_LEAD = (
    r"(?:^[\W\d]{0,6}|[,;:—] ?| - )"
    r"(?:(?:and|but|also|oh|ok|okay|so|just|please|pls|remember(?: to)?|make sure (?:to|you|that you)),? )*"
)
_ORDER = re.compile(
    rf"{_LEAD}(?:you (?:must|should|shall|are to|may|can) (?=never|always|not|only)"
    r"|we (?=must|should never))?"
    r"(?P<cue>never(?: ever)?|always|do not(?: ever)?|don['’]?t(?: ever)?|(?<=t )not|(?<=d )not"
    r"|must(?: not| never)?|should never|avoid"
    r"|only(?: ever)?(?= (?:use|edit|touch|change|run|write|commit|push|reply|answer)\b))"
    r" (?P<verb>[a-z]+)\b(?P<rest>.{0,20})",
    re.IGNORECASE,
)
_STANDING = re.compile(
    r"\b(?:under no circumstances?|you (?:must|are not allowed to|are never to)"
    r"|i (?:don['’]?t|never) want you to"
    r"|(?:must|should) (?:never|always)|must not|off[- ]limits|please (?:never|always))\b"
    r"|(?:^|, )(?:from now on|going forward|in (?:the )?future),? (?!i\b|i['’]|it\b|my\b|things\b)"
    r"|^(?!i\b|i['’]).{5,80} from now on\W*$",
    re.IGNORECASE,
)
# After "never" or "always", these make a remark with its subject left off: "Never had a chance."
_NOT_A_COMMAND = re.compile(
    r"had|been|was|were|is|are|has|did|done|seen|saw|heard|thought|knew|known|got|gotten|went|gone|made|met"
    r"|felt|found|took|said|told|came|a|an|the|so|too|in|on|at|to|for|with|of|my|your|there|here|again|before"
    r"|mind|know|worry|think|remember|recall|understand|care|feel|you|i|we|they|it|that|this|really|even|quite"
    r"|good|great|nice|glad|happy|fun|love|like|seem|wanna|want|believe|need|sure|\w+[^e]ed|\w{3,}[^su]s",
    re.IGNORECASE,
)
_IDIOM = re.compile(
    r"give up|get me wrong|have (?:it|a|an|my|the|that|any|much|time|to)\b|see (?:a|an|any|it|why|how|the)\b"
    r"|be (?:a|so|silly|afraid|kidding|joking|tired)\b|mention it|hesitate",
    re.IGNORECASE,
)
_WITHDRAWAL = re.compile(
    r"\b(?:you (?:can|may)\b.{0,60}\b(?:now|again|after all)|(?:now|actually),? you (?:can|may)|no longer"
    r"|any ?more|(?:forget|ignore|disregard|scratch|drop|cancel) "
    r"(?:what i said|that|my|the (?:\w+ ){0,3}rule)"
    r"|never ?mind|i take (?:that |it )?back|withdraw|lifted|feel free to|go ahead and"
    r"|(?:it['’]?s|it is|is|are) (?:now )?(?:ok|okay|fine|allowed))\b",
    re.IGNORECASE,
)
_PASTED = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_CUE_TERMS = frozenset(terms("never always must please avoid ever use make sure going forward future rule"))


def is_order(sentence: str) -> bool:
    if len(sentence) > _LONGEST or sentence.endswith("?"):
        return False
    unquoted = re.sub(r'"[^"]*"|“[^”]*”', "it", sentence)
    if _STANDING.search(unquoted) and not re.search(r"you must (?:be|have|feel)\b", unquoted, re.IGNORECASE):
        return True
    for order in _ORDER.finditer(unquoted):
        if order["cue"].lower() == "avoid":
            return True
        verb = order["verb"]
        is_remark = _NOT_A_COMMAND.fullmatch(verb) or (verb.endswith("ing") and len(verb) > 5)
        if not is_remark and not _IDIOM.match(verb + order["rest"]):
            return True
    return False


def _withdraws(sentence: str, rule: Rule) -> bool:
    subject = set(terms(rule.text)) - _CUE_TERMS
    shared = subject.intersection(terms(sentence))
    if re.search(r"what i said|\brule\b|take (?:that |it )?back", sentence, re.IGNORECASE):
        return len(shared) >= max(1, len(subject) / 3)
    return len(shared) > len(subject) / 2


def _user_sentences(messages: Sequence[Message]) -> Iterator[tuple[int, str]]:
    has_agent = any(message.role == "assistant" for message in messages)
    for number, message in enumerate(messages):
        # Between named people with no agent present, "never give up" is nobody's order.
        if message.role == "user" and (has_agent or message.speaker is None):
            for sentence in sentences(_PASTED.sub("", message.text)):
                yield number, sentence


def find_rules(messages: Sequence[Message], inherited: Sequence[Rule] = ()) -> list[Rule]:
    rules = {normal(rule.text): rule for rule in inherited}
    for number, sentence in _user_sentences(messages):
        message = messages[number]
        if is_order(sentence):
            known = rules.get(normal(sentence))
            if known is None or known.withdrawal:
                rule = Rule(text=sentence, speaker=message.who, date=message.date, message=number)
                rules[normal(sentence)] = rule
        elif len(sentence) <= _LONGEST and not sentence.endswith("?") and _WITHDRAWAL.search(sentence):
            for key, rule in rules.items():
                if not rule.withdrawal and rule.message != number and _withdraws(sentence, rule):
                    rules[key] = rule.model_copy(
                        update={"withdrawal": sentence, "withdrawal_date": message.date}
                    )
    return list(rules.values())
