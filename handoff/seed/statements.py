"""Cutting prose into statements: the smallest pieces that make sense when they are quoted alone."""

import re
from collections.abc import Iterator

from handoff.citations import without_citations
from handoff.text import LEANS, sentences, without_bold

MOST_CHARACTERS, LONGEST_STATEMENT = 5000, 400
_STAYS_TOGETHER, _SHORT_CODE = 240, 120  # Characters.

_BULLET = re.compile(r"^\s*(?:[-*•]|\d\d?[.)]) +")
_FILE_LINK = re.compile(r"\[[^\[\]]{1,200}\]\(([/.][^()\s]{1,300})\)")
_SUBJECT = re.compile(r"#*\s*([^\W\d][\w .'’-]{0,30}):(?: +|$)")
_HEADING = re.compile(r"^(?:#{1,6} |\*\*)([^*:\n]{1,30})\**[ \t]*$", re.MULTILINE)
_TABLE_ROW = re.compile(r"^\|(.*)\|[ \t]*$", re.MULTILINE)


def _with_short_code_inline(text: str) -> str:
    """A command in a code block is often the point of the sentence before it. A listing is not."""
    parts = text.split("```")
    for at in range(1, len(parts), 2):
        code = parts[at].partition("\n")[2].strip()
        is_short = 0 < len(code) <= _SHORT_CODE and "\n" not in code
        parts[at] = f"\n- `{code}`\n" if is_short else "\n- …\n"
    return "".join(parts)


def _row_as_item(row: re.Match[str]) -> str:
    cells = [cell.strip() for cell in row[1].split("|") if cell.strip(" -:")]
    return f"- {' | '.join(cells)}" if cells else ""


def _statements_of_line(line: str, is_item: bool) -> Iterator[str]:
    """The later sentences of a list's item lean on its first, as one that opens with "It" does anywhere."""
    current = ""
    for sentence in sentences(line):
        if current and (is_item or LEANS.match(sentence)) and len(current + sentence) < _STAYS_TOGETHER:
            current += f" {sentence}"
        else:
            yield from filter(None, [current])
            current = sentence
    yield from filter(None, [current])


def _cut_to_length(text: str) -> str:
    if len(text) <= LONGEST_STATEMENT:
        return text
    return f"{text[:LONGEST_STATEMENT].rpartition(' ')[0] or text[:LONGEST_STATEMENT]}…"


def statements_in(text: str) -> list[str]:
    """Without markup. A line that ends in a colon takes the first items of its list."""
    prose = without_bold(_FILE_LINK.sub(r"\1", _with_short_code_inline(text[:MOST_CHARACTERS])))
    found: list[str] = []
    is_in_a_list = False
    for line in filter(str.strip, _TABLE_ROW.sub(_row_as_item, prose).splitlines()):
        is_item = bool(_BULLET.match(line))
        own = list(_statements_of_line(_BULLET.sub("", line), is_item))
        follows_a_colon = bool(found) and found[-1].endswith(":")
        is_in_a_list = follows_a_colon or (is_in_a_list and is_item)
        if is_in_a_list and own and len(found[-1] + own[0]) < _STAYS_TOGETHER:
            found[-1] += f"{' ' if found[-1].endswith((':', '.')) else '; '}{own.pop(0)}"
        else:
            is_in_a_list = False
        found += own
    return [_cut_to_length(one) for one in found if one != "…"]


def lines_with_subjects(notes: str) -> Iterator[tuple[str, list[str]]]:
    """The statements of each line of a model's notes, after the name or label that the line stands under.

    Quoted without it, what one person did would pass for the other's.
    """
    heading, plain = "", without_bold(_HEADING.sub(r"\1:", without_citations(notes)))
    for line in filter(str.strip, plain.splitlines()):
        heading = heading if _BULLET.match(line) else ""
        text = _BULLET.sub("", line).strip()
        subject = _SUBJECT.match(text)
        if subject and subject.end() == len(text):
            heading = subject[1]
        elif subject and not heading:
            yield subject[1], statements_in(text[subject.end() :])
        elif not text.startswith("#"):
            yield heading, statements_in(text)
