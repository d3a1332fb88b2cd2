"""Whether a reply is a summary at all."""

import re
from collections import Counter

from handoff import tokens
from handoff.models.base import Reply
from handoff.text import sentences
from handoff.wrapper import printable

_THINKING = re.compile(
    r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|\A(?:(?!<think>).)*?</think>", re.DOTALL | re.IGNORECASE
)
_PREAMBLE = re.compile(
    r"\A(?:(?:sure|certainly|of course|okay)\W{1,3})?"
    r"(?:here(?:['’]s| is| are)\b[^\n:]{0,120}|summary|brief):\s*",
    re.IGNORECASE,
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
    r"|(?:you['’]re welcome|thank you|(?:now |next, )?(?:let me|let['’]s|i['’]ll|i will)|how can i"
    r"|would you like|is there anything)\b|\W{0,2}(?:assistant|user|human)\W{0,2}:",
    re.IGNORECASE,
)
_TOOL_MARKUP = re.compile(
    r"<[\w:]*(?:tool_call|tool_use|function_call|invoke\b|function=)|<\|\w+\|>|\[TOOL_CALLS\]|^Tool call \("
    r'|\A(?:```\w*\s*)?\[?\{\s*"(?:name|tool|tool_calls|function|type)"\s*:',
    re.MULTILINE,
)
_SPEAKER = re.compile(r"^([^\s:|\[][^:\n]{0,40}): ", re.MULTILINE)


def clean(reply: Reply) -> str:
    """The reply without its reasoning or a "Here is a summary:"."""
    text = (reply.text or "").encode(errors="replace").decode()
    return _PREAMBLE.sub("", printable(_THINKING.sub("", text)).strip())


def _loops(text: str) -> bool:
    if any(times >= 3 and len(sentence) > 15 for sentence, times in Counter(sentences(text)).items()):
        return True
    words = text.split()
    phrases = list(zip(words, words[1:], words[2:], words[3:], strict=False))
    return (len(phrases) >= 20 and len(set(phrases)) < len(phrases) / 3) or bool(
        re.search(r"(\w.{0,9}?)\1{20}", text)
    )


def fault(text: str, cut_off: bool, source: str) -> str | None:
    """Why the cleaned reply is unusable, if it is."""
    if not re.search(r"\w", text):
        return "empty"
    if _loops(text):
        return "a loop"
    if cut_off:
        return "cut off"
    if _REFUSAL.match(text):
        return "a refusal"
    speakers = set(_SPEAKER.findall(source))
    turns = [found for found in _SPEAKER.finditer(text) if found[1] in speakers]
    if _CHAT.match(text) or _TOOL_MARKUP.search(text) or len(turns) > len({turn[1] for turn in turns}):
        return "a continuation of the chat"
    if tokens.count(text) >= tokens.count(source):
        return "no shorter than its input"
    return None
