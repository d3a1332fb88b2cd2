"""The brief in a seed: the one that suits the room, less its least important lines if it is too long."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from handoff import lines, tokens
from handoff.document import Brief, Source
from handoff.search.words import terms, vocabulary
from handoff.seed import policy
from handoff.seed.draft import Draft
from handoff.seed.statements import statements_in
from handoff.text import LEANS, sentences
from handoff.wrapper import escape

_LABELLED = re.compile(r"\**[^\W\d][\w ]{0,30}\**:")
_OUTER_SECTION = 2.0  # The goal comes first and the open work last, so their sentences count for more.
_LAST_IN_SECTION = 0.5  # The prompt asks for the most important lines first.
_USERS_TERM = 3.0  # The only line on a matter that the user raised must outlast a list of rare names.
_WITH_DIGITS = 0.4  # Every id is rare, but a list of them explains nothing.
_LEAST_TOKENS = 12
_LONG_PARAGRAPH = 12  # Sentences.


@dataclass
class _Sentence:
    line: int
    section: int
    text: str
    cost: int
    worth: float = 0.0


def _parse_brief(brief: str) -> tuple[dict[int, str], list[_Sentence]]:
    """Each section's title, if it has one, and the sentences. A paragraph with its list is a section."""
    titles: dict[int, str] = {}
    found: list[_Sentence] = []
    section = number = 0
    written = list(filter(str.strip, brief.split("\n")))
    headings = lines.find_titles(written)
    for place, line in enumerate(written):
        if place in headings:
            is_bare = section in titles and (not found or found[-1].section != section)
            section += not is_bare
            titles[section] = f"{titles[section]}\n{line}" if is_bare else line
            continue
        if section not in titles and (_LABELLED.match(line) or line.lstrip()[0] not in "-*•0123456789"):
            section += 1
        said = list(sentences(line))
        for at, text in enumerate(said):
            # In a long paragraph each sentence counts as a line, so that any of them can be cut.
            section += len(said) > _LONG_PARAGRAPH and at in (1, len(said) - 1)
            number += at == 0 or (len(said) > _LONG_PARAGRAPH and not LEANS.match(text))
            found.append(_Sentence(number, section, text, tokens.count(text)))
    return titles, found


def _word_worth(word: str, is_from_user: bool) -> float:
    factor = _USERS_TERM if is_from_user else _WITH_DIGITS if any(map(str.isdigit, word)) else 1
    return tokens.unusualness(word.lower()) * factor


def _weigh_sentences(found: Sequence[_Sentence], asked: Container[str]) -> None:
    """A sentence is worth the unusual words that few others have, for its length."""
    words = [{term: word for word, term in vocabulary(sentence.text)} for sentence in found]
    holders = Counter(term for own in words for term in own)
    sizes, seen = Counter(sentence.section for sentence in found), Counter[int]()
    for sentence, own in zip(found, words, strict=True):
        told = sum(_word_worth(word, term in asked) / holders[term] for term, word in own.items())
        lateness = seen[sentence.section] / sizes[sentence.section]
        is_outer = sentence.section in (found[0].section, found[-1].section) and sizes[
            sentence.section
        ] * 3 < len(found)
        sentence.worth = told / (sentence.cost + 5) * (1 - (1 - _LAST_IN_SECTION) * lateness)
        sentence.worth *= _OUTER_SECTION if is_outer else 1
        seen[sentence.section] += 1


def _write_sentences(titles: dict[int, str], kept: Sequence[_Sentence]) -> str:
    parts = []
    for before, sentence in zip([None, *kept], kept, strict=False):
        if (before is None or before.section != sentence.section) and sentence.section in titles:
            parts.append(f"\n{titles[sentence.section]}")
        parts.append(f"{' ' if before and before.line == sentence.line else chr(10)}{sentence.text}")
    return "".join(parts).strip()


def trim_brief(brief: str, limit: int, asked: Container[str]) -> str:
    """A line loses its sentences from its end, so that none is left leaning on one that went.

    Each section keeps its first sentence for as long as any other has two. ``asked`` has the terms of
    the user's requests.
    """
    titles, kept = _parse_brief(brief)
    _weigh_sentences(kept, asked)
    while len(kept) > 1 and (over := tokens.count(_write_sentences(titles, kept)) - limit) > 0:
        while over > 0 and len(kept) > 1:
            sizes = Counter(sentence.section for sentence in kept)
            ends = [
                one
                for one, after in zip(kept, [*kept[1:], None], strict=True)
                if not after or after.line != one.line
            ]
            main = (*list(sizes)[:2], kept[-1].section)  # The goal, the state and the open work.
            weakest = min(
                ends,
                key=lambda one: (
                    sizes[one.section] == 1,
                    sizes[one.section] == 1 and one.section in main,
                    one.worth,
                ),
            )
            kept = [sentence for sentence in kept if sentence is not weakest]
            over -= weakest.cost + 1
    return tokens.shorten(_write_sentences(titles, kept), limit)


def titled_lines(brief: str) -> Iterator[str]:
    """Each line with its section's title, without which a dead end would read as done."""
    titles, found = _parse_brief(brief)
    for (section, _), line in groupby(found, lambda one: (one.section, one.line)):
        title = titles.get(section, "").rpartition("\n")[2].strip("#*: ")
        text = " ".join(statements_in(" ".join(sentence.text for sentence in line)))
        yield f"{title}: {text}" if title else text


def brief_text(draft: Draft, brief: Brief) -> str:
    text = draft.record.relative(brief.text)
    if any(map(draft.only_repeats_an_order, sentences(text))):
        titles, found = _parse_brief(text)
        text = _write_sentences(titles, [one for one in found if not draft.only_repeats_an_order(one.text)])
    text = draft.without_orders(text)
    return escape(re.sub(r"\n\s*\n", "\n", text.strip()))


def choose_brief(draft: Draft, briefs: Sequence[Brief], limit: int) -> str:
    """The largest that fits, or the next larger if that loses little or the other would waste room."""
    sized = sorted(
        ((tokens.count(text), text) for one in briefs if (text := brief_text(draft, one))), reverse=True
    )
    if not sized or limit < _LEAST_TOKENS:
        return ""
    size, fitting = next(((size, text) for size, text in sized if size <= limit), (0, ""))
    larger = [(size, text) for size, text in sized if size > limit][-1:]
    if larger and (limit >= larger[0][0] * (1 - policy.MOST_TRIMMED) or size < limit * policy.LEAST_FILLED):
        asked = {term for entry in draft.record.requests.values() for term in terms(entry.text)}
        return escape(trim_brief(larger[0][1], limit, asked))
    return fitting


def dated_brief(draft: Draft, source: Source, limit: int) -> str:
    """A brief speaks in the present, so one that messages have followed says where it ends."""
    if source.briefs_end is None:
        return choose_brief(draft, source.briefs, limit)
    later = draft.record.messages.get(source.briefs_end)
    day = f" of {later.date}" if later and later.date else ""
    note = f"(Written before message {draft.record.label(source.briefs_end)}{day}, so it may be out of date.)"
    text = choose_brief(draft, source.briefs, limit - tokens.count(note) - 1)
    return text and f"{note}\n{text}"
