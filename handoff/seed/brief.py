"""The brief in a seed."""

import re
from dataclasses import dataclass, field

from handoff import tokens
from handoff.document import Source
from handoff.seed.draft import Draft
from handoff.seed.rules import HEADING_TOKENS
from handoff.text import sentences
from handoff.wrapper import escape

_TITLE = re.compile(r"#{1,6} .{1,60}|\*\*[^*]{1,60}\*\*:?|[^.!?]{1,40}:")
_LABELLED = re.compile(r"\**[^\W\d][\w ]{0,30}\**:")


@dataclass
class _Section:
    title: str = ""
    pieces: list[tuple[str, int]] = field(
        default_factory=list
    )  # Sentences, with what joins them, and tokens.

    @property
    def cost(self) -> int:
        return sum(cost for _, cost in self.pieces)

    def text(self) -> str:
        return (self.title + "".join(text for text, _ in self.pieces)).strip()


def _sections(draft: Draft, brief: str) -> list[_Section]:
    """A title with the lines under it, or else a paragraph with its list."""
    sections = [_Section()]
    for line in filter(None, map(str.strip, brief.split("\n"))):
        if _TITLE.fullmatch(line):
            sections.append(_Section(line))
            continue
        if _LABELLED.match(line) or not (sections[-1].title or line[0] in "-*•0123456789"):
            sections.append(_Section())
        new = [sentence for sentence in sentences(line) if len(sentence) < 20 or not draft.says(sentence)]
        for place, sentence in enumerate(new):
            title_cost = 0 if sections[-1].pieces else tokens.count(sections[-1].title)
            sections[-1].pieces.append(
                ((" " if place else "\n") + sentence, tokens.count(sentence) + title_cost + 1)
            )
    return [section for section in sections if section.pieces]


def add_brief(draft: Draft, number: int, source: Source, limit: int) -> int:
    """Add up to ``limit`` tokens of it, and return how many.

    The longest sections lose their ends first. Then middle sections go, as the goal comes first and the
    open work last.
    """
    sections, limit = _sections(draft, source.brief), min(limit, draft.left - HEADING_TOKENS)
    while sum(section.cost for section in sections) > max(limit, 0):
        if longer := [section for section in sections if len(section.pieces) > 1]:
            max(longer, key=lambda section: section.cost).pieces.pop()
        elif len(sections) > 1:
            del sections[max(len(sections) - 2, 1)]
        else:
            break
    text = draft.without_standing("\n".join(section.text() for section in sections))
    text = escape(tokens.shorten(text, limit)) if limit > 10 else ""
    if not text or not draft.pay(text, HEADING_TOKENS):
        return 0
    draft.briefs[number] = text
    return tokens.count(text)
