"""What a sentence is doing, told by its wording: a heuristic for English."""

import re

from handoff import tokens
from handoff.text import sentences
from handoff.wrapper import inline


def _any_case(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


CALL_TOKENS = 32
_QUOTE_TOKENS = 20

BULLET = re.compile(r"^\s*(?:[-*•✅]|\d{1,2}\.)\s+")
_LINK = re.compile(r"!?\[([^\[\]]{1,200})\]\([^()\s]{1,500}\)")
_BOLD = re.compile(r"(?<![\w/*])\*\*(?=[^\s/])(.{1,300}?)\*\*(?![\w/])")
_PAST = r"(?:[a-z]{2,}[^e\W]ed|built|wrote|written|rewrote|made|ran|sent|set up|split|put|done)"

REPORTS_WORK = _any_case(
    rf"^(?:(?:I|we)(?:'ve|’ve| have)? (?:\w+ly |also |just |now )?)?"
    rf"(?!based|compared|used to|retrieved|looked|located){_PAST}\b"
    r"|(?<!not )\b(?:been|was|were) successfully \w+|\b(?:has|have) been (?:booked|cancell?ed|issued|sent)\b"
    r"|\b(?:is|are|was|were|has been|have been) (?:now |all |\w+ly )*"
    r"(?:complete|completed|done|fixed|finished|implemented|set up|merged|deployed|added|removed|updated)\b"
    r"|^all\b.{0,40}\b(?:pass|passed|complete|done)\b|^(?:\S+ ){1,3}(?:saved|landed|created|merged|pushed)\b"
)
_IS_FILLER = _any_case(
    r"^(?:(?:all )?done|yes|no|ok|okay|sure|fair|great|perfect|right|thanks|good \w+|understood)\W*$"
    r"|^(?:got it|here(?:'s|’s| is| are)|let me|let's|next up|now (?:I|let)|please|you're (?:\w+ )?right)\b"
    r"|^I(?:'ll|’ll| will|(?:'m|’m| am) \w+ing)\b|^(?!\w*thing)\w+ing (?:the|with|on|to|a|it|now)\b"
    r"|\bit is\.$|^(?:correct|exactly|agreed|I agree|makes sense)\W*$"
    r"|^(?:thanks|thank you|hi|hello|you're welcome|no problem|feel free|take care|safe travels)\b"
    r"|^I(?:'m|’m| am|'d be| would be) (?:glad|happy)\b|^I (?:hope|appreciate)\b|^have a \w+ \w+|^enjoy\b"
    r"|^I can (?:\w+ly )?(?:help|assist)\b(?!.*\bbut\b)|^(?:if|once|should) you\b"
    r"|^(?:I understand|I apologi[sz]e|(?:I'm |I’m |I am )?sorry)\b(?!.*\b(?:but|however|unfortunately)\b)"
    r"|^I(?:'ve| have)? (?:retrieved|looked up|located)\b"
)
DECLINES = _any_case(
    r"\b(?:I|we)(?:['’]m| am|['’]re| are)? (?:\w+ly )?"
    r"(?:unable to|not (?:able|allowed|permitted) to|cannot|can['’]t|won['’]t|do(?:n['’]t| not) have access)"
    r" (?!verify|confirm|tell|see|find|say|be sure|rule out)"
    r"|\b(?:is|are)(?: not|n['’]t) eligible\b|\bcannot be (?:modified|changed|cancell?ed|refunded)\b"
)
REGRETS = _any_case(
    r"^(?:unfortunately|sadly)\b|\b(?:is not|isn['’]t) possible\b|\b(?:I|we) could(?:n['’]t| not)\b"
)
NEEDS_MORE_TO_GO_ON = _any_case(
    r"\b(?:please|(?:could|can) you) (?:provide|specify|confirm|clarify|tell me)\b"
    r"|\bplease let me know (?:which|the|your)\b|\bif you can provide\b"
    r"|\bI(?:'ll|’ll| will)? need (?:your|the|some|more|to know|to gather)\b"
    r"|\b(?:would you like|do you want) (?:me )?to proceed\b"
)
OFFERS_MORE_HELP = _any_case(r"\banything else\b|\bany (?:other|more|further) (?:questions|help|assistance)")
_PRAISE = (
    r"(?:(?:that|this|it|everything|all)(?: all)?(?:['’]s| is| was)? )?(?:(?:sounds|looks|works) )?"
    r"(?:(?:so|very|really|all) )?"
    r"(?:good|great|perfect|fine|ok|okay|al+ ?right|awesome|excellent|nice|cool|helpful)"
    r"(?: to me| work| job)?|lgtm"
)
_APPROVES = _any_case(_PRAISE)
_IS_A_COURTESY = _any_case(
    rf"{_PRAISE}|(?:no |many |ok |okay )?(?:thanks|thank you|thx|cheers)"
    r"(?: (?:so|very) much| a lot| again| anyway)*(?: for .*)?|(?:I )?(?:really |do |much )?appreciated?\b.*"
    r"|I understand|understood|got it|no|no worries|wow|I(?:['’]m| am) all set\b.*|nothing else\b.*"
    r"|that(?:['’]s| is| was|['’]ll be| will be| would be) (?:all|it|everything)(?: I need\w*)?"
    r"(?: for .*)?"
    r"|(?:have a (?:good|great|nice|wonderful)|enjoy your) \w+(?: too)?|you too|take care|(?:good)?bye"
)
_TELLS_OF_OWN_PLANS = _any_case(  # Unlike "I'll take the second one", this asks for nothing.
    r"\bI(?:['’]ll| will)(?: just| \w+ly)?(?: (?:get back|reach out|consider|think|be in touch|let you know"
    r"|contact|call|check|look|gather|try|keep (?:that|this|it) in mind)\b[^.,;!\n]*|(?=[.,!]|$))"
)
_CLAUSE_END = re.compile(r"[.,;:!\n—]+|\s(?:-|and|but|now|then|also|please)\s")
_END_MARKER = re.compile(r"[#<\[*]{1,4}[A-Z_]{3,20}[#>\]*]{1,4}")  # As a program ends a chat with: [DONE]
_USER_CHOOSES = _any_case(
    r"\b(?:let(?:'|’)?s (?:also |just |not )?"
    r"(?!see|try|check|look|think|start|continue|figure|find|discuss|talk|review|do (?:it|th))\w+ \w+"
    r"|(?:go|going|stick) with|(?:I|we)(?:'ve| have)? (?:decided|chose|agreed|prefer)|I'd (?:rather|prefer)"
    r"|I'm fine (?:with|doing)|we(?:'ll| will| can| should) (?:use|keep|drop|delete|remove|switch))\b"
    r"|^no,? just\b"
)
_OPENS_AS_A_CHOICE = _any_case(
    r"(?:(?:ok|okay|yes|no|please|just|actually)\W+)*(?:use|switch to|keep|only|skip)\s"
)
_NAMES_A_PURPOSE = _any_case(
    r"^(?:\w+\W+){0,2}use\b.*\bto (?!the\b|an?\b)[a-z]+ (?:me|us|the|an?|all|this|these)\b"
)
AGENT_CHOOSES = _any_case(r"\b(?:I|we)(?:'ve| have)? (?:decided|chose|went with|opted|settled on)\b")
AGENT_AGREES = _any_case(r"^(?:agreed|I agree)\W*$")
TELLS_OF_A_DECISION = _any_case(r"\b(?:decided|chose|agreed|settled on|opted|rejected|declined)\b")
TELLS_OF_A_FAILURE = _any_case(r"(?<!\b0 )\b(?:failed|did not work|could not|reverted|abandoned)\b")
GIVES_UP = _any_case(
    r"^(?:\w+, )?(?:I|we) (?:could not|couldn['’]t|(?:was|were) (?:unable|not able)|failed"
    r"|can(?:not|['’]t) (?:reproduce|get|connect|reach))\b|^(?:unfortunately|sadly)\b.*\bfail"
)
TELLS_OF_A_REQUEST = _any_case(r"^(?:task:|(?:the )?user (?:asked|wants|wanted|requested)\b)")
TELLS_OF_A_RECOVERY = _any_case(r"\b(?:retry|rerun|then|later)\b.{0,40}\b(?:succeeded|passed|worked)\b")
USER_REFUSED_THE_CALL = _any_case(
    r"\buser (?:doesn't want to (?:proceed|take)|did not allow)"
    r"|\buser (?:has )?(?:rejected|denied|declined|cancell?ed|aborted)"
    r"(?:\W*$| (?:th\w+ )?(?:tool|command|permission|operation|action|edit|call))"
    r"|\b(?:rejected|denied|declined|cancell?ed|aborted|interrupted)[ -]by[ -](?:the )?user"
)


def is_statement(sentence: str) -> bool:
    return not sentence.endswith(("?", ":")) and not _IS_FILLER.search(sentence)


def _split_clauses(text: str) -> list[str]:
    clauses = (
        one.strip() for one in _CLAUSE_END.split(_TELLS_OF_OWN_PLANS.sub("", _END_MARKER.sub("", text)))
    )
    return [one for one in clauses if re.search(r"\w", one)]


def is_courtesy(message: str) -> bool:
    """Every clause must be one: "Thanks, it still crashes" is a request."""
    return "?" not in message and all(map(_IS_A_COURTESY.fullmatch, _split_clauses(message)))


def is_approval(message: str) -> bool:
    clauses = _split_clauses(message)
    return any(map(_APPROVES.fullmatch, clauses)) and clauses[0].lower().split()[0] != "no"


def is_users_choice(sentence: str) -> bool:
    """To "use X" is a choice, but to "use X to find the bug" is a task."""
    if found := _USER_CHOOSES.search(sentence):
        return found[0].lower().startswith("let") or "?" not in sentence
    is_choice = _OPENS_AS_A_CHOICE.match(sentence) and not _NAMES_A_PURPOSE.search(sentence)
    return bool(is_choice) and "?" not in sentence


def remove_markup(text: str) -> str:
    """One line, with only the label of each link."""
    return _BOLD.sub(r"\1", _LINK.sub(r"\1", inline(text)))


def quote_start(text: str, limit: int = _QUOTE_TOKENS) -> str:
    return re.sub(r"[.,;:]…$", "…", tokens.shorten(remove_markup(text), limit))


def prose_sentences(text: str) -> list[str]:
    """Without code blocks, headings and tables. A list joins the line that leads in to it."""
    prose = "\n".join(text.split("`" * 3)[::2])
    lines: list[str] = []
    separator = None
    for line in prose.splitlines():
        if line.startswith(("#", "|", "--", "$ ")):
            separator = None
        elif separator and BULLET.match(line):
            lines[-1] += separator + remove_markup(BULLET.sub("", line))
            separator = " " if lines[-1].endswith((".", "?", ":")) else "; "
        else:
            lines.append(remove_markup(BULLET.sub("", line)))
            separator = " " if lines[-1].endswith(":") else None
    return [one for line in lines for one in sentences(line)]
