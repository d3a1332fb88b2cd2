"""The exact values that a user gave: ids, codes, addresses and paths."""

import re
from collections.abc import Iterator
from itertools import islice

from handoff.document import Entry
from handoff.text import identifiers, is_opaque

_MOST_VALUES = 40  # Of one message.
_MOST_READ = 12_000  # Characters at each end of a message.
_LONGEST_TYPED, _MOST_TYPED_LINES = 2000, 4

_NAMES_A_CODE = re.compile(
    r"\b(?:id|code|number|ref|reference|reservation|booking|order|ticket|confirmation|value)s?\b",
    re.IGNORECASE,
)
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_PROSE = re.compile(
    r"(?i)\b(?:i|my|we|our|you|your|please|the|is|are|and|for|with)\b .*\w \w"
    r"|[^\x00-\u2fff]{4}|\w{3} \w{2,} \w{2,} \w{3}.*[.?]$"
)
_LIST_ITEM = re.compile(r"\W{0,3}(?:\d{1,2}[.)] )?[A-Za-z#][\w@.-]{3,40},?")
_OUTPUT = re.compile(
    r"\W*(?:\$ |at |(?:npm|error|warn(?:ing)?|info|debug)\b|\d{4}-\d\d-\d\d[T ]\d)", re.IGNORECASE
)
_WINDOWS_PATH = re.compile(r"(?<![\w\\])(?:[A-Za-z]:|\\\\[\w.$-]+)(?:\\[^\s\\/:*?\"<>|]+)+(?<![.,;)])")
_NON_ASCII_PATH = re.compile(r"(?<![\w/:.])[~.]{0,2}/?(?:[\w.-]+/)+[\w.-]*\w")
# A path with spaces is told by its quotes, or by being all of its line.
_SPACED_PATH = re.compile(
    r"([\"'`])(~?/[^\"'`:]{1,300}\.\w{1,5})\1|^(?:[-*] )?(~?/(?:[^/:,]{1,99}/){2,30}[^/:,]{1,99}\.\w{1,5})$"
)
_WRAPPED_PATH = re.compile(r"([\"'`]~?/[^\"'`\n]{20,300})\n[ \t]*(?=[^\"'`\n]{1,300}\.\w{1,5}[\"'`])")
_PLACE_IN_CODE = re.compile(r"\.[a-z]{1,4}[:#]L?\d|^\d{1,4}-\d{1,4}$|^\w*[=+]|^[0-9a-f]{32,}$|^sha\d+-")
_LEAD_IN = re.compile(r"(?:[^\W\d][\w'’-]*[:;,]? ){1,4}[`\"'(*]*$")


def _typed_lines(text: str) -> list[str]:
    """A message without the logs, tables and code that were pasted into it."""
    if len(text) > 2 * _MOST_READ:
        text = f"{text[:_MOST_READ].rpartition(' ')[0]}\n{text[-_MOST_READ:].partition(' ')[2]}"
    text = _WRAPPED_PATH.sub(r"\1", text)  # A terminal breaks a long one in the middle.
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) <= _MOST_TYPED_LINES:
        return lines
    return [
        line
        for line in map(str.strip, _FENCED.sub("", text).split("\n"))
        if (
            _PROSE.search(line[:_LONGEST_TYPED])
            or _NAMES_A_CODE.match(line.lstrip("-* "))
            or _LIST_ITEM.fullmatch(line)
        )
        and not _OUTPUT.match(line)
    ]


def _is_wanted(match: re.Match[str], is_long: bool) -> bool:
    value, text = match[0], match.string
    if value.isalpha() and value.isupper():  # A booking code, or only an acronym?
        return bool(_NAMES_A_CODE.search(text, max(match.start() - 80, 0), match.end() + 30))
    if value.isalpha() and (not value[:2].islower() or len(value) < 7):
        return False  # A brand, more likely than a name from a program.
    # A pasted report is full of names and line numbers that mean nothing alone.
    is_reference = not (is_opaque(value) or value.startswith(("/", "~/"))) or _PLACE_IN_CODE.search(value)
    return not (is_long and is_reference)


def _values_in(line: str, is_long: bool) -> Iterator[tuple[str, str]]:
    """Each value, after the words that lead up to it and say what it is."""
    paths = _WINDOWS_PATH.findall(line)
    paths += [
        path
        for path in _NON_ASCII_PATH.findall(line)
        if not path.isascii() and re.search(r"^[~./]|\.\w+$", path)
    ]
    paths += [quoted or alone for _, quoted, alone in _SPACED_PATH.findall(line) if " " in (quoted or alone)]
    for path in paths:
        yield "", path
        line = line.replace(path, " ")
    end = 0
    for match in identifiers(line):
        value = match[0]
        start = max(end, line.rfind(" ", 0, max(match.start() - 50, 0)))
        lead_in = _LEAD_IN.search(line, start, match.start()) if is_opaque(value) else None
        note = re.sub(r"[`\"(*]", "", lead_in[0]).strip() if lead_in else ""
        if not note and is_opaque(value) and value.isalnum():  # One of a list, perhaps.
            named = _NAMES_A_CODE.search(line, max(match.start() - 100, 0), match.start())
            note = named[0] if named else ""
        if _is_wanted(match, is_long):
            yield note, value
        end = match.end()


def given_values(text: str, number: int | None) -> list[Entry]:
    found = (pair for line in _typed_lines(text) for pair in _values_in(line, len(text) > _LONGEST_TYPED))
    return [
        Entry(kind="given", text=value, note=note, message=number)
        for note, value in islice(found, _MOST_VALUES)
    ]
