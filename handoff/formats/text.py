"""Transcripts in plain text or Markdown, where a speaker's name opens each turn."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from handoff.formats import autogen_console
from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import SEED_START
from handoff.formats.data import moment
from handoff.formats.names import ROLES, role_for, speak
from handoff.wrapper import END

_NAME = r"(?P<name>[^\W\d_][\w.'’ @-]{0,39}?)"
_STAMP = r"\d[\d:/.,TZ+ -]{3,30}(?:[APap][Mm])?"
_BEFORE = rf" {{0,3}}(?:[-*>] )?(?:\\?[\[(]?(?P<before>{_STAMP})\\?[\])]? (?:- )?)?"
_AFTER = r"(?: \\?[\[(](?P<after>[^\])\n]{1,40}?)\\?[\])])?"
# A file keeps to one style, so a label in another, like "**Break**:" among "**Ana:**", is no speaker.
_STYLES = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_BEFORE}(?:\*\*|__){_NAME}{_AFTER}[:：](?:\*\*|__)",
        rf"{_BEFORE}(?:\*\*|__){_NAME}(?:\*\*|__){_AFTER}[:：]",
        rf"{_BEFORE}{_NAME}{_AFTER} ?(?::(?=\s|$)|：)",
        rf"{_BEFORE}\[{_NAME}\]:?(?=\s|$)",
        rf"{_BEFORE}<{_NAME}> ",
        rf"(?:#{{1,6}} |\*\*){_NAME}{_AFTER}:?(?:\*\*)?\s*$",
    )
)
_HEADINGS = _STYLES[-1]
_LABELS = {
    *(
        "note",
        "notes",
        "warning",
        "error",
        "tip",
        "example",
        "examples",
        "summary",
        "title",
        "subject",
        "date",
    ),
    *("time", "location", "attendees", "participants", "present", "agenda", "topic", "source", "url", "link"),
    *("step", "option", "todo", "ps", "p.s.", "update", "edit", "important", "output", "input", "result"),
    *("usage", "name", "version", "description", "status", "author", "from", "to", "cc", "re", "transcript"),
    *(
        "meeting",
        "chapter",
        "section",
        "action",
        "decision",
        "pinned",
        "your",
        "the",
        "info",
        "debug",
        "file",
    ),
    *("duration", "pros", "cons", "reason", "conclusion", "exported", "created", "license", "type", "id"),
}
_TITLE_WORDS = {
    *("meeting", "sync", "standup", "call", "review", "interview", "episode", "session", "minutes"),
    *("notes", "transcript", "chat", "conversation", "log", "export", "report", "project"),
}
_PARTICLES = ("de", "van", "von", "der", "da", "di", "la", "bin", "al")
_TITLE_LINES = 5


@dataclass(frozen=True)
class _Head:
    line: int
    name: str
    words: str
    time: datetime | None


def detect(data: Any) -> bool:
    return isinstance(data, str) and (autogen_console.detect(data) or bool(_heads(data.split("\n"))))


def read(data: Any, out: Builder) -> None:
    if not isinstance(data, str):
        return
    if autogen_console.detect(data):
        autogen_console.read(data, out)
        return
    lines = data.split("\n")
    heads = _heads(lines)
    if not heads:
        return
    if (above := sum(1 for line in lines[: heads[0].line] if line.strip())) > _TITLE_LINES:
        out.warn(f"Skipped {above} lines above the first speaker.")
    for head, end in zip(heads, [*(head.line for head in heads[1:]), len(lines)], strict=True):
        text = "\n".join([head.words, *lines[head.line + 1 : end]]).strip()
        speak(out, head.name, text.removesuffix("\n---").rstrip(), head.time)


def _heads(lines: list[str]) -> list[_Head]:
    """The lines that open a turn, or none if this is not a conversation."""
    outside = list(_outside_blocks(lines))
    found = [_turns(style, outside) for style in _STYLES]
    # Labelled lines inside replies can outnumber the turns, so explicit roles decide first.
    return max(found, key=lambda heads: (_has_both_roles({head.name for head in heads}), len(heads)))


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


def _turns(style: re.Pattern[str], lines: list[tuple[int, str]]) -> list[_Head]:
    heads = []
    for number, line in lines:
        if found := style.match(line.replace("\xa0", " ")):
            parts = found.groupdict()
            time = moment(parts.get("before") or parts.get("after"))
            heads.append(_Head(number, parts["name"].strip(), line[found.end() :], time))
    counts = Counter(head.name for head in heads)
    if _has_both_roles(set(counts)):
        # Here a one-off label is a part of a reply, and must not pass for the user's words.
        speakers = {name for name in counts if _states_role(name) or _takes_turns(name, counts, style)}
    elif style is _HEADINGS and not any(map(_states_role, counts)):
        return []
    else:
        # A lowercase word with nothing after its colon is a key or a keyword, as in YAML or code.
        spoken = Counter(head.name for head in heads if head.words.strip())
        speakers = {name for name in counts if _is_name(name, spoken[name])}
    heads = [head for head in heads if head.name in speakers]
    return heads if _is_conversation(heads, len(lines)) else []


def _states_role(name: str) -> bool:
    return name.lower() in ROLES or role_for(name) == "assistant"


def _has_both_roles(names: set[str]) -> bool:
    has_user = any(ROLES.get(name.lower()) == "user" for name in names)
    return has_user and any(role_for(name) == "assistant" for name in names)


def _takes_turns(name: str, counts: Counter[str], style: re.Pattern[str]) -> bool:
    return style is not _HEADINGS and counts[name] > 1 and name.istitle() and _is_name(name, counts[name])


def _is_name(name: str, count: int) -> bool:
    words = name.split()
    if name.lower() in ROLES:
        return True
    if words[0].lower() in _LABELS or len(words) > 4:
        return False
    if count < 2 and _TITLE_WORDS.intersection(name.lower().split()):
        return False
    is_handle = len(words) == 1 and count > 1
    return is_handle or all(not word[0].islower() or word in _PARTICLES for word in words)


def _is_conversation(heads: list[_Head], line_count: int) -> bool:
    names = {head.name for head in heads}
    if not heads or (len(names) == 1 and not _states_role(heads[0].name)):
        return len(heads) == line_count > 1  # A monologue has nothing but turns.
    if _has_both_roles(names) or (heads[0].line == 0 and _states_role(heads[0].name)):
        return True
    # People come back to speak, where the labels of a form or an article stand once among other lines.
    return len(heads) > len(names) > 1 or len(heads) >= max(2, line_count - 1)


FORMAT = Format("text", detect, read)
