"""Transcripts in plain text or Markdown, where a speaker's name opens each turn."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from handoff.formats import autogen_console
from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import SEED_START
from handoff.formats.names import add_named_turn
from handoff.formats.text_speakers import TurnHead, has_both_roles, is_name, states_role, third_parties
from handoff.formats.text_times import read_times, stamped_turns
from handoff.wrapper import END

# A name may hold emoji, commas and any script's marks, or be a phone number.
_NAME = (
    r"(?P<name>(?:[^\W\d_]|\+\d|~ ?\w|[\u2600-\u27bf\U0001f300-\U0001faff])"
    r"[^:：()\[\]<>*`\"=/\\|{}?!;#]{0,39}?)"
)
_STAMP = r"\d[\d:/.,TZ+ -]{3,30}?(?:[APap]\.? ?[Mm]\.?)?"
_BEFORE = rf" {{0,3}}(?:[-*>] )?(?:\\?[\[(]?(?P<before>{_STAMP})\\?[\])]? (?:- )?)?"
_AFTER = r"(?: \\?[\[(](?P<after>[^\])\n]{1,40}?)\\?[\])])?"
# A file keeps to one style, so a label in another, like "**Break**:" among "**Ana:**", is no speaker.
_STYLES = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?:#{1,6} |\*\*)?(?P<name>You|[A-Z]\w{1,20}) said:?(?:\*\*)?\s*$",
        rf"{_BEFORE}(?:\*\*|__){_NAME}{_AFTER}[:：](?:\*\*|__)",
        rf"{_BEFORE}(?:\*\*|__){_NAME}(?:\*\*|__){_AFTER}[:：]",
        rf"{_BEFORE}(?!\w+ said:\s*$){_NAME}{_AFTER} ?(?::(?=\s|$)|：)",
        rf"{_BEFORE}\[{_NAME}\]:?(?=\s|$)",
        rf"{_BEFORE}<{_NAME}> ",
        rf"(?:#{{1,6}} |\*\*){_NAME}{_AFTER}:?(?:\*\*)?\s*$",
    )
)
_HEADINGS = _STYLES[-1]
_INVISIBLE = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200e": None, "\u200f": None})


def detect(data: Any) -> bool:
    return isinstance(data, str) and (autogen_console.detect(data) or bool(_find_heads(data.split("\n"))))


def read(data: Any, out: Builder) -> None:
    if not isinstance(data, str):
        return
    if autogen_console.detect(data):
        autogen_console.read(data, out)
        return
    lines = data.split("\n")
    heads = _find_heads(lines)
    if not heads:
        return
    out.notice("preamble", "\n".join(lines[: heads[0].line]).strip())
    times, is_assumed = read_times([head.stamp for head in heads])
    if is_assumed and (first := next(filter(None, times), None)):
        out.warn(
            f"The dates do not show whether the day or the month is first. Read the first as {first.date()}."
        )
    ends = [*(head.line for head in heads[1:]), len(lines)]
    for head, end, time in zip(heads, ends, times, strict=True):
        text = "\n".join([head.words, *lines[head.line + 1 : end]]).strip().removesuffix("\n---").rstrip()
        if head.name:
            add_named_turn(out, head.name, text, time)
        else:
            out.notice("chat", text, time)


def _find_heads(lines: list[str]) -> list[TurnHead]:
    """The lines that open a turn, or none if this is not a conversation."""
    outside = [(number, line.translate(_INVISIBLE)) for number, line in _outside_blocks(lines)]
    found = [_find_heads_in_style(style, outside) for style in _STYLES]
    # Labelled lines inside replies can outnumber the turns, so explicit roles decide first.
    best = max(found, key=lambda heads: (has_both_roles({head.name for head in heads}), len(heads)))
    stamped = stamped_turns(outside)
    return stamped if len(stamped) >= max(sum(bool(head.stamp) for head in best), 1) else best


def _outside_blocks(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank, fenced code nor the inside of a seed."""
    last = dict.fromkeys(("```", END), -1)
    for number, line in enumerate(lines):
        if line.strip() in last:
            last[line.strip()] = number
    closing = None
    for number, line in enumerate(lines):
        if closing:
            closing = None if line.strip().startswith(closing) else closing
        elif line.strip():
            yield number, line
            opens_fence = line.count("```") == 1 and re.search(r"(?:^\s*|: )```[\w+-]*\s*$", line[:200])
            mark = END if SEED_START in line[:100] else "```" if opens_fence else None
            closing = mark if mark and last[mark] > number else None


def _find_heads_in_style(style: re.Pattern[str], lines: list[tuple[int, str]]) -> list[TurnHead]:
    heads = []
    for number, line in lines:
        if found := style.match(line):
            parts = found.groupdict()
            stamp = parts.get("before") or parts.get("after") or ""
            heads.append(TurnHead(number, parts["name"].strip(), line[found.end() :], stamp))
    counts = Counter(head.name for head in heads)
    if has_both_roles(set(counts)):
        # Here a one-off label is a part of a reply, and must not pass for the user's words.
        speakers = set(filter(states_role, counts)) | (set() if style is _HEADINGS else third_parties(heads))
    elif style is _HEADINGS and not any(map(states_role, counts)):
        return []
    else:
        # A lowercase word with nothing after its colon is a key or a keyword, as in YAML or code.
        spoken = Counter(head.name for head in heads if head.words.strip())
        speakers = {name for name in counts if is_name(name, spoken[name])}
    heads = [head for head in heads if head.name in speakers]
    return heads if _is_conversation(heads, len(lines)) else []


def _is_conversation(heads: list[TurnHead], line_count: int) -> bool:
    names = {head.name for head in heads}
    if not heads or (len(names) == 1 and not states_role(heads[0].name)):
        return len(heads) == line_count > 1  # A monologue has nothing but turns.
    if has_both_roles(names) or (heads[0].line == 0 and states_role(heads[0].name)):
        return True
    # People come back to speak, where the labels of a form or an article stand once among other lines.
    return len(heads) > len(names) > 1 or len(heads) >= max(2, line_count - 1)


FORMAT = Format("text", detect, read)
