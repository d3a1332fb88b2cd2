"""What a sentence is doing, told by its wording: a heuristic for English."""

import re

from handoff.text import sentences
from handoff.wrapper import inline


def _any_case(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


BULLET = re.compile(r"^\s*(?:[-*•✅]|\d{1,2}\.)\s+")
_LINK = re.compile(r"!?\[([^\[\]]{1,200})\]\([^()\s]{1,500}\)")
_BOLD = re.compile(r"(?<![\w/*])\*\*(?=[^\s/])(.{1,300}?)\*\*(?![\w/])")
_PAST = r"(?:[a-z]{2,}[^e\W]ed|built|wrote|written|rewrote|made|ran|sent|set up|split|put|done)"

REPORTS_WORK = _any_case(
    rf"^(?:(?:I|we)(?:'ve|’ve| have)? (?:\w+ly |also |just |now )?)?(?!based|compared|used to){_PAST}\b"
    r"|\b(?:is|are|was|were|has been|have been) (?:now |all |\w+ly )*"
    r"(?:complete|completed|done|fixed|finished|implemented|set up|merged|deployed|added|removed|updated)\b"
    r"|^all\b.{0,40}\b(?:pass|passed|complete|done)\b|^(?:\S+ ){1,3}(?:saved|landed|created|merged|pushed)\b"
)
IS_FILLER = _any_case(
    r"^(?:(?:all )?done|yes|no|ok|okay|sure|fair|great|perfect|right|thanks|good \w+|understood)\W*$"
    r"|^(?:got it|here(?:'s|’s| is| are)|let me|let's|next up|now (?:I|let)|please|you're (?:\w+ )?right)\b"
    r"|^I(?:'ll|’ll| will|(?:'m|’m| am) \w+ing)\b|^(?!\w*thing)\w+ing (?:the|with|on|to|a|it|now)\b"
    r"|\bit is\.$|^(?:correct|exactly|agreed|I agree|makes sense)\W*$"
)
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
GIVES_UP = _any_case(r"^(?:\w+, )?(?:I|we) (?:could not|couldn't|(?:was|were) (?:unable|not able)|failed)\b")
TELLS_OF_A_REQUEST = _any_case(r"^(?:task:|(?:the )?user (?:asked|wants|wanted|requested)\b)")
TELLS_OF_A_RECOVERY = _any_case(r"\b(?:retry|rerun|then|later)\b.{0,40}\b(?:succeeded|passed|worked)\b")
IS_A_REFUSAL = _any_case(
    r"\buser (?:doesn't want to (?:proceed|take)|did not allow)"
    r"|\buser (?:has )?(?:rejected|denied|declined|cancell?ed|aborted)"
    r"(?:\W*$| (?:th\w+ )?(?:tool|command|permission|operation|action|edit|call))"
    r"|\b(?:rejected|denied|declined|cancell?ed|aborted|interrupted)[ -]by[ -](?:the )?user"
)


def is_users_choice(sentence: str) -> bool:
    """To "use X" is a choice, but to "use X to find the bug" is a task."""
    if found := _USER_CHOOSES.search(sentence):
        return found[0].lower().startswith("let") or "?" not in sentence
    is_choice = _OPENS_AS_A_CHOICE.match(sentence) and not _NAMES_A_PURPOSE.search(sentence)
    return bool(is_choice) and "?" not in sentence


def remove_markup(text: str) -> str:
    """One line, with only the label of each link."""
    return _BOLD.sub(r"\1", _LINK.sub(r"\1", inline(text)))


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
