"""Cutting a message into passages: the pieces that a search finds and a seed quotes."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from handoff import calls, lines
from handoff.messages import INHERITED, Message

Voice = Literal["user", "assistant", "notice", "inherited", "tool"]

# Up to 420 characters, ending at the best place that there is.
_PASSAGE = re.compile(
    r"""\S (?: .{0,419} \Z                                 # the end of the text
             | .{120,418} (?: [.!?](?=\s) | [。！？\n] )   # of a sentence or a line
             | .{120,419} (?=\s)                           # of a word
             | .{120,419} (?=\W)                           # of a value in CSV or JSON
             | .{0,419} )""",
    re.DOTALL | re.VERBOSE,
)
_LINE_END = re.compile(r"[ \t\r]*\n")
_INHERITED_LINE = re.compile(rf"(?:({lines.DATE}) )?(?:(.{{1,120}}?): )?(.*)")


class Passage(NamedTuple):
    """A verbatim piece of one message. Its ``label`` says who said it, or which tool."""

    message: int
    voice: Voice
    label: str
    date: str | None
    text: str
    ends_a_line: bool = False


def _cut(text: str) -> Iterator[tuple[str, bool]]:
    for found in _PASSAGE.finditer(text):
        piece = found[0].rstrip()
        yield piece, bool(_LINE_END.match(text, found.start() + len(piece)))


def cut_passages(number: int, message: Message) -> Iterator[Passage]:
    """In order: its text, then each call's input and output. A system prompt has none."""
    if message.is_system_prompt:
        return
    if message.speaker == INHERITED:
        for day, who, said in _INHERITED_LINE.findall(message.text):
            yield from (
                Passage(number, "inherited", who or INHERITED, day or None, *one) for one in _cut(said)
            )
        return
    voice, label = _voice_and_label(message)
    parts = [(voice, label, message.text)]
    for call in message.tool_calls:
        name, status = f"{call.name[:80]} tool", calls.status(call)
        parts.append(("tool", f"{name} input ({status})", call.arguments_text))
        parts.append(("tool", f"{name} output ({status})", call.result or ""))
    date = message.date
    for voice, label, text in parts:
        yield from (Passage(number, voice, label, date, *piece) for piece in _cut(text))


def _voice_and_label(message: Message) -> tuple[Voice, str]:
    if message.role != "system":
        return message.role, message.who
    return "tool" if message.speaker == "observation" else "notice", f"notice ({message.who})"
