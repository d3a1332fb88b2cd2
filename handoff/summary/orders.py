"""Telling an order, or its withdrawal, by its wording: a heuristic for English, and a few cues elsewhere."""

import re

from handoff.search.words import terms


def _compile_cue(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_ORDER = _compile_cue(
    r"(?:^[\W\d]{0,6}|[,;:—(] ?| - |(?P<joined> (?:and|but) ))"
    r"(?:(?:and|but|also|oh|ok|okay|so|just|please|pls|remember(?: to)?|make sure (?:to|you|that you)),? )*"
    r"(?P<cue>never(?: ever)?|always(?: remember to)?|(?:do not|don't)(?: ever| forget to)?"
    r"|only(?: ever)?(?= (?:use|edit|touch|change|run|write|commit|push|reply|answer)\b))"
    r" (?P<verb>[a-z]+)\b(?P<rest>.{0,20})"
)
_STANDING = _compile_cue(
    r"\b(?:under (?:no|any) circumstances?|i (?:don't|never) want you to|off[- ]limits"
    r"|please (?:never|always)|you (?:must(?! (?:be|have|feel)\b)|mustn't|"
    r"(?:shouldn't|should not|may not)(?! have\b)"
    r"|are not allowed to|are never to)|(?:must|should) (?:never|always)|must not)\b"
    r"|(?:^|, )(?:from now on|going forward|in (?:the )?future),? (?!i\b|it\b|my\b|things\b)"
    r"|^(?!i\b).{5,80} from now on\W*$"
    r"|^\W*(?:please )?(?:avoid \w|stop (?:using|adding|writing|saying|asking)\b"
    r"|(?:ask|check with|tell) me (?:first|before)\b|no new \w+\W*$)"
)
# After "never" or "always", these make a remark with its subject left off: "Never had a chance."
_NOT_A_COMMAND = _compile_cue(
    r"had|been|was|were|is|are|has|did|done|seen|saw|heard|thought|knew|known|got|gotten|went|gone|made|met"
    r"|felt|found|took|said|told|came|wrote|bought|ate|drove|flew|gave|kept|lost|paid|ran|sent|spoke"
    r"|understood|a|an|the|so|too|in|on|at|to|for|with|of|my|your|there|here|again|before"
    r"|mind|know|worry|think|remember|recall|understand|care|feel|you|i|we|they|it|that|this|really|even"
    r"|quite|good|great|nice|glad|happy|fun|love|like|seem|wanna|want|believe|need|sure"
    r"|(?!embed$)\w+[^e]ed|\w{3,}[^su]s|\w{3,}ing"
)
_IDIOM = _compile_cue(
    r"give up|get (?:me wrong|it\W*$)|have (?:it|a|an|my|the|that|any|much|time|to)\b"
    r"|see (?:a|an|any|it|why|how|the)\b|be (?:a|so|silly|afraid|kidding|joking|tired)\b|mention it|hesitate"
)
# "Do not edit files" comes with a request for a review, and ends with it.
_FOR_ONE_TASK = _compile_cue(
    r"^\W*(?:please )?(?:do not|don't) (?:edit|modify|change|make) (?:any )?"
    r"(?:files|changes|code changes|edits|anything)(?: yet| for now)?\W*$"
)
_DIAGNOSTIC = _compile_cue(r"^\W*(?:[\w.]*(?:error|exception)|warn(?:ing)?|fatal|hint)\W{0,2}:")
_SUBJECT_FIRST = _compile_cue(r"^\W*(?:i|we|it|he|she|they|the|this|that|these|those|my|our)\b")
# "From now on" and "under no circumstances". A model finds the rest.
_STANDING_IN_OTHER_LANGUAGES = _compile_cue(
    "从现在[开起]|從現在[開起]|(?:以后|以後|今后|今後)(?:都|请|請|不要|别|一律)|(?:永远|永遠|绝对|絕對|千万|千萬)(?:不要|别|別|不能)"
    "|(?:今後|これから)は.{0,60}(?:ください|こと)|(?:絶対に|決して).{0,60}ないで"
    "|(?:앞으로|절대).{0,60}(?:세요|지 ?마|줘)"
    r"|^\W*(?:a partir de (?:ahora|agora)|de ahora en adelante|bajo ninguna circunstancia"
    r"|désormais|dorénavant"
    r"|ne \w+ez jamais|ab (?:jetzt|sofort)|auf keinen fall|d'ora in poi"
    r"|отныне|впредь|никогда не \w+(?:ай|йте|ите)\b)"
)
_REFUSAL = _compile_cue(
    r"\b(?:i|we)(?: can ?not| can't| won't be able to| (?:must |have to )?(?:decline|refuse)"
    r"|(?:'d| would) (?:rather|prefer) not|(?: am|'m| are|'re) (?:unable|not (?:able|allowed|comfortable)))\b"
    r"(?! wait| promise i)"
    r"|^\W*(?:no|nope|nah|no way|no can do|(?:absolutely|certainly|i'm afraid) not)[,.!]"
    r"|^\W*(?:i'm )?sorry\b(?! (?:about|for)\b)"
    r"|\b(?:won't|will not|not going to) (?:do|follow|agree)\b|(?:\bnot|n't) something (?:i|we)\b"
    r"|\bi don't think (?:i (?:can|should)|(?:that|it)(?:'s| is| would be) (?:kind|fair|right|appropriate))\b"
)
# These accept "never insult Bob", and refuse "always insult Bob".
_WILL_NOT = _compile_cue(
    r"\b(?:i|we)(?: won't| will not| will never|'ll never|(?: am|'m| are|'re) not going to)"
    r" (?!forget|fail|stop)(?P<what>[^.,;!]+)"
)

_RETRACTION = _compile_cue(
    r"(?:^\W*|[,;:] ?)(?:(?:and|ok|okay|so|oh|actually|now|just|please|you (?:can|may)|let's),? )*"
    r"(?:forget|ignore|disregard|scratch|drop|cancel|withdraw|lift|never ?mind)\b.{0,40}\b"
    r"(?:what i said|rule|restriction)|\bi take (?:that |it )?back"
    r"|\b(?:rule|restriction)\b.{0,40}\b(?:no longer|is lifted|is gone|(?:apply|hold|matter) any ?more)"
)
_RELEASE = _compile_cue(
    r"\b(?:no longer (?:need|have) to|(?:don't|do not) (?:need|have) to\b.{0,60}\bany ?more)"
)
_PERMISSION = _compile_cue(
    r"\b(?:you (?:can|may)\b.{0,60}\b(?:now|again|after all)|(?:now|actually),? you (?:can|may)"
    r"|you (?:can|may) now|feel free to|go ahead and"
    r"|(?:it's|it is) (?:now )?(?:ok|okay|fine) to|you are (?:now )?allowed to)\b"
)
# An exception or a condition leaves the rule standing.
_LIMITED = _compile_cue(
    r"\b(?:if|when|whenever|once|after(?! all)|until|unless|provided|as long as"
    r"|this time|for now|today|only)\b|\?\s*$"
)
_NEGATION = _compile_cue(r"\b(?:never|not|no|avoid|stop)\b|n't\b")
_CUE_TERMS = frozenset(terms("never always must please avoid ever make sure going forward future"))
_CLAUSE_END = _compile_cue(r"[,;:—(]| - | (?:because|since|as|and|so) ")
# An "and" that starts no new clause: "go ahead and", "you can commit and push", "the tests and the linter".
_JOINING_AND = _compile_cue(
    r"\b(go ahead|(?:can|may|now|free to|need to|have to) \w+) and | and (?=(?:the|an?|your|my) )"
)
_RETRACTION_TERMS = frozenset(
    terms(
        "forget ignore disregard scratch drop cancel withdraw lift lifted mind said rule restriction take "
        "back longer gone apply hold matter anymore actually okay earlier"
    )
)


def _without_markup(sentence: str) -> str:
    return re.sub(r"[*`]", "", sentence).replace("’", "'")


def is_order(sentence: str) -> bool:
    text = re.sub(r'"[^"]*"|“[^”]*”', "it", _without_markup(sentence))
    if text.endswith(("?", "？")) or _DIAGNOSTIC.match(text) or _FOR_ONE_TASK.match(text):
        return False
    if _STANDING.search(text) or _STANDING_IN_OTHER_LANGUAGES.search(text):
        return True
    for order in _ORDER.finditer(text):
        shares_a_subject = order["joined"] and _SUBJECT_FIRST.match(text)  # "I cycle and never drive."
        is_remark = _NOT_A_COMMAND.fullmatch(order["verb"]) or _IDIOM.match(order["verb"] + order["rest"])
        if not shares_a_subject and not is_remark:
            return True
    return False


def withdraws(sentence: str, order: str) -> bool:
    """Wrongly lifting a rule is worse than missing that it was lifted, so this asks for a close match."""
    text, order = _without_markup(sentence), _without_markup(order)
    main_clause = re.split(r",? (?:because|since|as) ", order)[0]
    subject = set(terms(main_clause)) - _CUE_TERMS
    if not subject or _LIMITED.search(text):
        return False
    # Lifting one part of "billing or payroll" leaves the other.
    least = len(subject) if re.search(r"\b(?:or|and|nor)\b", main_clause) else 0
    if retraction := _RETRACTION.search(text):
        is_named = len(subject.intersection(terms(text))) >= max(1, len(subject) / 3, least - 1)
        return is_named and not _is_about_another_rule(text, retraction, order)
    clauses = (text if least else _JOINING_AND.sub(r"\1 ", text).replace(" and ", ",")).split(",")
    shared = max(len(subject.intersection(terms(clause))) for clause in clauses)
    if shared < max(len(subject) * 0.66, least):
        return False
    if _NEGATION.search(order):
        return bool(_PERMISSION.search(text)) and not _NEGATION.search(text)
    return bool(_RELEASE.search(text))


def _is_about_another_rule(text: str, retraction: re.Match[str], order: str) -> bool:
    """ "Ignore the lint rule about unused imports" shares a word with "never edit the lint config"."""
    rest = text[retraction.end() :]
    topic = _CLAUSE_END.split(rest)[0]
    # "Forget what I said, you can push to main" names its rule later. These have said all that they will.
    is_complete = " about " in topic or rest.startswith(f"{topic} and ")
    if is_complete and set(terms(order)).isdisjoint(terms(text[: retraction.end()] + topic)):
        return True
    named = retraction[0] + ("" if retraction[0].endswith("no longer") else topic)
    own = set(terms(named)) - _RETRACTION_TERMS - _CUE_TERMS
    return len(own.difference(terms(order))) > max(len(own) / 2, 1)


def may_withdraw(sentence: str) -> bool:
    return any(cue.search(_without_markup(sentence)) for cue in (_RETRACTION, _RELEASE, _PERMISSION))


def may_refuse(reply: str) -> bool:
    return any(cue.search(_without_markup(reply[:300])) for cue in (_REFUSAL, _WILL_NOT))


def refuses(reply: str, order: str, is_its_answer: bool) -> bool:
    """Where others spoke between the two, the reply must also use a word of the order."""
    text, subject = _without_markup(reply[:300]), set(terms(order)) - _CUE_TERMS
    if _REFUSAL.search(text):
        return is_its_answer or not subject.isdisjoint(terms(text))
    declined = _WILL_NOT.search(text)
    if declined is None or _NEGATION.search(_without_markup(order)):
        return False
    deed = set(terms(declined["what"]))
    return bool(deed) and len(deed & subject) > len(deed) / 2
