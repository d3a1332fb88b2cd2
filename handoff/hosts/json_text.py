"""Editing one value in JSON text. Every other byte, comments included, stays as the user wrote it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Address = Sequence[str | int]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|//[^\r\n]*|/\*.*?\*/|\A\ufeff', re.DOTALL)
_VISIBLE = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int  # Of its key, if it has one.
    value_start: int
    end: int


def parse_json(text: str) -> Any:
    return json.loads(_blank_comments(text))


def put_value(text: str, address: Address, value: object) -> str:
    """Set a value, making its parents. An index past the end of a list appends."""
    plain = _blank_comments(text)
    opening, end = _next_token(plain, 0), len(plain.rstrip())
    for depth, key in enumerate(address):
        members, closing = _list_members(plain, opening)
        member = next((member for member in reversed(members) if member.key == key), None)
        if member is None:
            for inner in reversed(address[depth + 1 :]):
                value = [value] if isinstance(inner, int) else {inner: value}
            label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
            newline = _write_newline(text, depth + 1)
            entry = newline + label + _dump_value(text, value, depth + 1)
            if not members:
                return text[:closing].rstrip() + entry + _write_newline(text, depth) + text[closing:]
            last, after_comments = members[-1].end, len(text[:closing].rstrip())
            return f"{text[:last]},{text[last:after_comments]}{entry}{text[after_comments:]}"
        opening, end = member.value_start, member.end
    return text[:opening] + _dump_value(text, value, len(address)) + text[end:]


def remove_value(text: str, address: Address) -> str:
    """Remove a value that is there."""
    plain = _blank_comments(text)
    member, members = _find_member(plain, address)
    before, after = text[: member.start], text[member.end :]
    if member is not members[-1]:
        comma = plain.index(",", member.end)
        after = text[member.end : comma] + text[comma + 1 :]
    elif len(members) > 1:
        comma = plain.index(",", members[-2].end)
        before = before[:comma] + before[comma + 1 :]
    # Without its line break, a comment before the value would take in what follows.
    follows_comment = len(text[: member.start].rstrip()) > len(plain[: member.start].rstrip())
    return (before if follows_comment and not after.startswith(("\r", "\n")) else before.rstrip()) + after


def holds_comment(text: str, address: Address) -> bool:
    """Whether there is a comment inside the value at ``address``."""
    plain = _blank_comments(text)
    if not address:
        return text.removeprefix("\ufeff").strip() != plain.strip()
    member, _ = _find_member(plain, address)
    return text[member.start : member.end] != plain[member.start : member.end]


def _find_member(plain: str, address: Address) -> tuple[_Member, list[_Member]]:
    """The member at ``address``, and all the members of its parent."""
    opening = _next_token(plain, 0)
    for key in address:
        members, _ = _list_members(plain, opening)
        member = next(member for member in reversed(members) if member.key == key)
        opening = member.value_start
    return member, members


def _blank_comments(text: str) -> str:
    """``text`` with spaces for its comments, so that every position stays the same."""
    return _STRING_OR_COMMENT.sub(
        lambda found: found[0] if found[0][0] == '"' else re.sub(r"[^\n]", " ", found[0]), text
    )


def _next_token(plain: str, position: int) -> int:
    found = _VISIBLE.search(plain, position)
    return found.start() if found else len(plain)


def _list_members(plain: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the object or list at ``opening``, and where it closes."""
    members: list[_Member] = []
    start = _next_token(plain, opening + 1)
    while plain[start] not in "]}":
        key: str | int = len(members)
        value_start = start
        if plain[opening] == "{":
            key, key_end = _DECODER.raw_decode(plain, start)
            value_start = _next_token(plain, key_end)
        _, end = _DECODER.raw_decode(plain, value_start)
        members.append(_Member(key, start, value_start, end))
        start = _next_token(plain, end)
    return members, start


def _find_indent(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return found[1] if found else "  "


def _write_newline(text: str, depth: int) -> str:
    return ("\r\n" if "\r\n" in text else "\n") + _find_indent(text) * depth


def _dump_value(text: str, value: object, depth: int) -> str:
    return json.dumps(value, indent=_find_indent(text)).replace("\n", _write_newline(text, depth))
