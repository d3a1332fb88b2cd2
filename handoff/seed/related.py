"""What a task needs: the passages, notes and lines of larger briefs that bear on it."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from handoff import lines, tokens
from handoff.citations import without_citations
from handoff.messages import Message
from handoff.search.index import PassageIndex
from handoff.search.passages import Passage
from handoff.search.words import terms
from handoff.seed import policy
from handoff.seed.draft import Draft
from handoff.seed.pieces import plain_sentences
from handoff.seed.policy import DATE_TOKENS, HEADING_TOKENS, LABEL_TOKENS
from handoff.seed.story import node_label
from handoff.wrapper import inline

_MOST_PASSAGES, _MISSES = 200, 8
_WEAK = 0.2  # Of the best score.
_MOSTLY_SAID = 0.2  # A text with a smaller share of new terms only repeats the seed.
_OUTCOME_TOKENS = 20


def _is_news(draft: Draft, text: str) -> bool:
    own = set(terms(text))
    return len(own - draft.covered) > len(own) * _MOSTLY_SAID or (len(own) < 4 and not draft.says(text))


def _add(draft: Draft, offers: Iterable[tuple[tuple[int, int], str, str]]) -> None:
    """Each offer has its place in time, its whole line, and the text that must be news."""
    misses = 0
    for place, line, text in offers:
        if place in draft.related or not _is_news(draft, text):
            continue
        if draft.pay(line, 1 + HEADING_TOKENS * (not draft.related)):
            draft.related[place] = line
        elif (misses := misses + 1) == _MISSES or draft.left < LABEL_TOKENS + DATE_TOKENS:
            break


def _best(scores: dict[int, float]) -> list[int]:
    best = heapq.nlargest(_MOST_PASSAGES, scores, key=lambda at: (scores[at], at))
    return [at for at in best if scores[at] >= scores[best[0]] * _WEAK]


def _summary_lines(draft: Draft) -> list[tuple[int, str, str]]:
    """The lines of the largest briefs and of the notes: each with a message to sort by, and its label."""
    document, found = draft.record.document, []
    for source in document.sources:
        own = source.briefs[0].text.split("\n") if source.briefs else []
        found += [(source.end, "- summary:", line) for line in own]
    for node in (node for node in document.nodes if node.origin == "model" and not node.children):
        found += [
            (node.end - 1, f"{node_label(node)}:", line) for line in without_citations(node.text).split("\n")
        ]
    plain = ((at, label, " ".join(plain_sentences(line))) for at, label, line in found)
    return [
        one for one in plain if one[2] and not one[2].startswith(("#", "ORDER")) and not one[2].endswith(":")
    ]


def add_summary_lines(draft: Draft, query: str | None) -> None:
    """Those that match ``query``. Without one, those of the largest briefs, which are up to date."""
    found = _summary_lines(draft)
    if query is None:
        order = [at for at, (_, label, _) in enumerate(found) if label == "- summary:"]
    else:
        index = PassageIndex(
            {at: Message(role="assistant", text=text) for at, (_, _, text) in enumerate(found)}
        )
        order = [index.passages[at].message for at in _best(index.scores(query))]
    texts = ((at, inline(draft.record.relative(found[at][2]))) for at in order)
    _add(draft, (((found[at][0], (1 << 30) + at), f"{found[at][1]} {text}", text) for at, text in texts))


def _passage_line(draft: Draft, passage: Passage, text: str) -> str:
    """An old request is shown with what followed it, or it would read as still open."""
    who = lines.dated(passage.date, lines.field(passage.label))
    line = f"{draft.record.label(passage.message)} {who}: {text}"
    request = draft.record.requests.get(passage.message) if passage.voice == "user" else None
    return (
        f"{line}{lines.ARROW}{lines.field(tokens.shorten(request.note, _OUTCOME_TOKENS))}"
        if request
        else line
    )


def _ranked_passages(draft: Draft, query: str) -> Iterator[tuple[int, Passage]]:
    """By turns, the best passage of each good message and the best passages anywhere, with their places."""
    index = draft.record.search_index
    places = {id(passage): at for at, passage in enumerate(index.passages)}
    by_message = [places[id(match.passage)] for match in index.search(query)[:_MOST_PASSAGES]]
    by_turns = chain.from_iterable(zip_longest(by_message, _best(index.scores(query))))
    return ((at, index.passages[at]) for at in by_turns if at is not None)


def add_related(
    draft: Draft, query: str, found: Sequence[Passage] | None = None, prose_only: bool = False
) -> None:
    """Spend what the draft has left. A store that holds more than the document gives what it ``found``."""
    with draft.at_most(draft.left * policy.SUMMARIES_AMONG_RELATED):
        add_summary_lines(draft, query)

    def offers() -> Iterator[tuple[tuple[int, int], str, str]]:
        for at, passage in _ranked_passages(draft, query) if found is None else enumerate(found):
            if not (prose_only and passage.voice == "tool"):
                text = lines.field(draft.record.relative(passage.text))
                yield (passage.message, at), _passage_line(draft, passage, text), text

    _add(draft, offers())


def relevance_of_sources(draft: Draft, query: str) -> list[float]:
    """From 0 to 1 for each source: how well its best passages match."""
    index = draft.record.search_index
    scored = [(index.passages[at].message, score) for at, score in index.scores(query).items()]
    sums = [
        sum(heapq.nlargest(3, (score for number, score in scored if source.start <= number < source.end)))
        for source in draft.record.document.sources
    ]
    return [(one / max(sums)) ** 2 if one else 0.0 for one in sums]
