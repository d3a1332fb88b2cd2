"""Whether a reply is a summary at all."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from handoff import tokens
from handoff.models.base import Reply
from handoff.text import sentences
from handoff.wrapper import printable

_THINKING = re.compile(
    r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|\A.*?^</think>$",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_PREAMBLE = re.compile(
    r"\A(?:(?:sure|certainly|of course|okay)\W{1,3})?"
    r"(?:here(?:['’]s| is| are)\b[^\n:]{0,120}(?::|\.(?=\n))|(?:summary|brief):)\s*",
    re.IGNORECASE,
)
_FENCED = re.compile(r"\A```\w*\n((?:(?!\n```).)*)\n```\Z", re.DOTALL)
_SIGN_OFF = re.compile(
    r"\n+(?:let me know|i hope this|hope this helps|feel free to ask|would you like me)\b.*\Z", re.IGNORECASE
)
_REFUSAL = re.compile(
    r"(?:i['’]m sorry|i am sorry|sorry|i apologi[sz]e|my apologies|as an ai\b"
    r"|(?:unfortunately, )?i(?: can ?not| can['’]t| won['’]t| will not| must decline"
    r"|(?: am|['’]m) (?:unable|not able)"
    r"| do(?:n['’]t| not) (?:have|see))\b)",
    re.IGNORECASE,
)
_CHAT = re.compile(
    r"(?:sure|certainly|of course|okay|ok|great|thanks|hi|hello|hey|perfect|absolutely|understood|got it)"
    r"[,!.]"
    r"|(?:you['’]re welcome|thank you"
    r"|(?:now |next, )?(?:let me|let['’]s(?! (?-i:[A-Z]))|i['’]ll|i will)"
    r"|how can i|would you like|is there anything)\b|(?:assistant|user|human):",
    re.IGNORECASE,
)
_TOOL_MARKUP = re.compile(
    r"<[\w:]*(?:tool_call|tool_use|function_call|invoke\b|function=)|<\|\w+\|>|\[TOOL_CALLS\]|^Tool call \("
    r'|\A(?:```\w*\s*)?\[?\{\s*"(?:name|tool|tool_calls|function|type)"\s*:',
    re.MULTILINE,
)
_STUTTER = re.compile(r"([^\W\d_].{0,9}?)\1{20}")
_SPEAKER = re.compile(r"^(?:\[m\d+\] )?([^\s:|\[][^:\n]{0,40}): ", re.MULTILINE)
_NUMBERED_TURN = re.compile(r"^\[m\d+\] [^:\n]{1,40}: .{40}", re.MULTILINE)
_FIRST_OR_SECOND_PERSON = re.compile(r"\b(?:I|[Mm]y|me|[Yy]our?|[Ww]e)\b|[?？]")
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”')


def _json_lines(value: object, label: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _json_lines(item, f"{label}{key}: ")
    elif isinstance(value, list):
        for item in value:
            yield from _json_lines(item, label)
    elif value is not None:
        yield f"- {label}{value}"


def clean_reply(reply: Reply) -> str:
    """The reply without its reasoning, a "Here is a summary:", a sign-off or a fence around it all."""
    text = _PREAMBLE.sub("", printable(_THINKING.sub("", reply.text or "")).strip())
    return _FENCED.sub(r"\1", _SIGN_OFF.sub("", text)).strip()


def as_lines(text: str) -> str:
    """A summary that was written as JSON, whose strings the verifier would take for quotations."""
    with suppress(ValueError, RecursionError):
        if text.startswith(("{", "[")) and not _TOOL_MARKUP.match(text):
            return printable("\n".join(_json_lines(json.loads(text))))
    return text


def _is_a_loop(text: str) -> bool:
    counts = Counter(sentences(text))
    if counts.total() >= 3 and len(counts) <= counts.total() / 2:
        return True
    words = text.split()
    phrases = list(zip(words, words[1:], words[2:], words[3:], strict=False))
    return (len(phrases) >= 20 and len(set(phrases)) < len(phrases) / 5) or bool(_STUTTER.search(text))


def _copies_its_source(text: str, source: str) -> bool:
    turns = _NUMBERED_TURN.findall(text)[:3]
    return len(turns) == 3 and all(turn in source for turn in turns)


def _continues_the_chat(text: str, source: str) -> bool:
    speakers = set(_SPEAKER.findall(source))
    turns = [found[1] for found in _SPEAKER.finditer(text) if found[1] in speakers]
    # Notes may open each line with whom it is about, but they do not speak as that person.
    speaks_as_them = len(_FIRST_OR_SECOND_PERSON.findall(_QUOTED.sub("", text))) * 2 >= len(turns)
    is_dialogue = len(list(groupby(turns))) > len(set(turns)) and speaks_as_them
    # A summary may speak of markup that its history was about.
    markup = [
        found
        for found in _TOOL_MARKUP.finditer(text)
        if found.start() == 0 or text[found.start() - 1] == "\n" or found[0].strip("<|>") not in source
    ]
    return bool(_CHAT.match(text) or markup or is_dialogue)


def find_fault(text: str, cut_off: bool, source: str, may_be_as_long: bool = False) -> str | None:
    """Why the cleaned reply is unusable, if it is."""
    if not re.search(r"\w", text):
        return "empty"
    if _is_a_loop(text):
        return "a loop"
    if _copies_its_source(text, source):
        return "a copy of its input"
    if cut_off:
        return "cut off"
    if _REFUSAL.match(text):
        return "a refusal"
    if _continues_the_chat(text, source):
        return "a continuation of the chat"
    if not may_be_as_long and tokens.count(text) >= tokens.count(source):
        return "no shorter than its input"
    return None
