"""What a task needs: the sentences, notes and lines of larger briefs that bear on it.

A search finds passages. A seed has room for few of those whole, so it takes their best sentences: the ones
that match the task, and that bring exact names which it lacks.
"""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, zip_longest
from typing import NamedTuple

from handoff import lines, tokens
from handoff.messages import Message
from handoff.search.index import PassageIndex
from handoff.search.passages import Passage
from handoff.search.words import terms
from handoff.seed.brief import titled_lines
from handoff.seed.draft import Draft, RelatedLine
from handoff.seed.policy import DATE_TOKENS, HEADING_TOKENS, LABEL_TOKENS
from handoff.seed.statements import lines_with_subjects, statements_in
from handoff.text import identifiers

_MOST_PASSAGES, _MOST_REPLIES, _MISSES = 150, 6, 12
_HALF_AT = 8  # The rank at which a passage counts half as much as the best.
_REST_OF_A_REPLY, _REPLY_REACH = 0.5, 8  # What the passages around a good one count, and how far they reach.
_SUMMARY, _TOOL = 1.3, 0.9  # Factors on a match.
_ANY_LINE_OF_A_BRIEF = 0.4  # Its relevance even if it shares no word with the task.
_LEAST_TERMS = 4  # That a tool's line needs if it has no new identifier.
_AGAIN = 0.85  # A factor for each line already taken from the same tool's text, so that no listing floods.
_SHARPNESS = 1.5  # Above 1, one good match is worth more than several fair ones.
_A_NEW_NAME, _MOST_NAMES = 1.2, 3
_MOSTLY_SAID = 0.2  # A text with a smaller share of new terms only repeats the seed.
_STAYS_WHOLE, _LONGEST_LINE = 240, 160  # Characters.
_OUTCOME_TOKENS, _LENGTH_OFFSET = 20, 25
_TOOL_LINE_BREAK = re.compile(r"(?:^|\n|\\n)(?:\s*\d+(?:→|\t))?")
_ARGUMENT_NAME = re.compile(r'(?:^\{|"?, )"\w+": "?|"\}$')
_FLAG_OR_CODE = re.compile(r"(?<![\w-])--[a-z][a-z-]+|(?<=`)[^`\s][^`]{2,60}(?<=\S)(?=`)")
_ONE_LINE_BLOCK = re.compile(r"```[\w+-]*(?:\n|\\n)((?:(?!\\n)[^\n`]){1,120})(?:\n|\\n)```")
_FENCE = re.compile(r"```[\w+-]*")


class _Offer(NamedTuple):
    line: RelatedLine
    text: str
    context: float  # From 0 to 1: how well what it is part of matches.
    is_from_tool: bool = False


def _summary_offers(draft: Draft) -> Iterator[_Offer]:
    """The lines of the largest briefs, and of the notes."""
    document = draft.record.document
    for source in (source for source in document.sources if source.briefs):
        line, largest = RelatedLine(source.end, "", "summary", None), source.briefs[0]
        context = _ANY_LINE_OF_A_BRIEF if largest.is_full else 0.0
        yield from (_Offer(line, text, context) for text in titled_lines(largest.text))
    for node in (node for node in document.nodes if node.origin == "model" and not node.children):
        line = RelatedLine(node.end - 1, node.id, "notes", node.dates or None)
        for subject, found in lines_with_subjects(node.text):
            if len((said := " ".join(found)).split()) > 2 and subject != "ORDER":
                yield _Offer(line, f"{subject}: {said}" if subject else said, 0.0)


def _ranked_passages(draft: Draft, query: str) -> list[tuple[Passage, float]]:
    """In time order, each with how well it matches. The rest of a good reply counts too."""
    index = draft.record.search_index
    scores, places = index.scores(query), {id(passage): at for at, passage in enumerate(index.passages)}
    matches = index.search(query)[:_MOST_PASSAGES]
    best = heapq.nlargest(_MOST_PASSAGES, scores, key=lambda at: (scores[at], at))
    # The best passage of each good message, and the best passages anywhere.
    by_turns = chain.from_iterable(zip_longest((places[id(match.passage)] for match in matches), best))
    ranked = list(dict.fromkeys(at for at in by_turns if at is not None))[:_MOST_PASSAGES]
    contexts = {at: _by_rank(rank) for rank, at in enumerate(ranked)}
    for at in [at for at in ranked if index.passages[at].voice == "assistant"][:_MOST_REPLIES]:
        for near in range(max(at - _REPLY_REACH, 0), min(at + _REPLY_REACH + 1, len(index.passages))):
            if index.passages[near][:2] == index.passages[at][:2]:
                contexts[near] = max(contexts.get(near, 0), contexts[at] * _REST_OF_A_REPLY)
    return [(index.passages[at], contexts[at]) for at in sorted(contexts)]


def _by_rank(rank: int) -> float:
    return _HALF_AT / (_HALF_AT + rank)


def _pieces_of(passage: Passage) -> list[str]:
    text = _FENCE.sub("", _ONE_LINE_BLOCK.sub(r"`\1`", passage.text))
    if passage.voice == "tool":
        if "tool input" in passage.label and len(text) > _STAYS_WHOLE:
            text = _ARGUMENT_NAME.sub("\n", text).replace('\\"', '"')
        found = [" ".join(line.replace("\\t", " ").split()) for line in _TOOL_LINE_BREAK.split(text)]
        return [one for line in found for one in re.findall(rf"\S.{{0,{_LONGEST_LINE}}}(?=\s|$)|\S+", line)]
    found = statements_in(text)
    return [" ".join(found)] if len(passage.text) <= _STAYS_WHOLE else found


def _passage_offers(passages: Sequence[tuple[Passage, float]]) -> Iterator[_Offer]:
    for passage, context in passages:
        line = RelatedLine(passage.message, "", passage.label, passage.date)
        yield from (
            _Offer(line, text, context, passage.voice == "tool") for text in _pieces_of(passage) if text
        )


def _reply_to_request(draft: Draft, line: RelatedLine) -> str:
    """An old request is shown with what followed it, or it would read as still open."""
    request = None if line.is_summary else draft.record.requests.get(line.message)
    return lines.ARROW + lines.field(tokens.shorten(request.note, _OUTCOME_TOKENS)) if request else ""


def _names_in(text: str) -> set[str]:
    return {*(found[0] for found in identifiers(text)), *_FLAG_OR_CODE.findall(text)}


class _Chooser:
    def __init__(self, draft: Draft, offers: Sequence[_Offer], query: str) -> None:
        self.draft = draft
        self.offers = [
            offer._replace(text=lines.field(draft.record.relative(offer.text))) for offer in offers
        ]
        index = PassageIndex(
            {at: Message(role="assistant", text=one.text) for at, one in enumerate(self.offers)}
        )
        scores = {index.passages[at].message: score for at, score in index.scores(query).items()}
        best = max(scores.values(), default=1)
        self.matches = [scores.get(at, 0) / best for at in range(len(offers))]
        relevant = {at: one.text for at, one in enumerate(self.offers) if one.context or self.matches[at]}
        self.terms = {at: set(terms(text)) for at, text in relevant.items()}
        self.names = {at: _names_in(text) for at, text in relevant.items()}
        self.chosen: set[int] = set()
        self.taken = Counter[RelatedLine]()

    def worth(self, at: int) -> float:
        offer, own, match = self.offers[at], self.terms[at], self.matches[at]
        names = min(sum(not self.draft.says(name) for name in self.names[at]), _MOST_NAMES)
        is_a_scrap = offer.is_from_tool and len(own) < _LEAST_TERMS
        if not names and (is_a_scrap or len(own - self.draft.covered) <= len(own) * _MOSTLY_SAID):
            return 0.0
        relevance = (max(offer.context, match * _SUMMARY) if offer.line.is_summary else offer.context) + match
        return (
            math.pow(relevance, _SHARPNESS)
            * (_TOOL * _AGAIN ** self.taken[offer.line] if offer.is_from_tool else 1)
            * (1 + _A_NEW_NAME * names)
            / (len(offer.text) / 4 + _LENGTH_OFFSET)
        )

    def choose(self) -> None:
        """Greedily. Worth only falls, so an offer that still leads is the best one."""
        draft, misses = self.draft, 0
        queue = [(-self.worth(at), -at) for at in self.terms]
        heapq.heapify(queue)
        while queue and misses < _MISSES:
            at = -heapq.heappop(queue)[1]
            now, (line, text, *_) = self.worth(at), self.offers[at]
            if queue and now < -queue[0][0]:
                heapq.heappush(queue, (-now, -at))
            elif now > 0 and not draft.says(text):
                markup = (
                    2
                    if line in self.taken
                    else LABEL_TOKENS + tokens.count(line.label + _reply_to_request(draft, line))
                )
                markup += DATE_TOKENS * (line.date not in {None, *(other.date for other in self.taken)})
                if draft.pay(text, markup + HEADING_TOKENS * (not self.taken)):
                    self.chosen.add(at)
                    self.taken[line] += 1
                else:
                    misses += 1

    def write(self) -> None:
        in_order = sorted(self.chosen, key=lambda at: (self.offers[at].line[:3], at))
        for line, places in groupby(in_order, lambda at: self.offers[at].line):
            texts = (
                ("" if at - 1 in self.chosen or line.node else "… ") + self.offers[at].text for at in places
            )
            self.draft.related[line] = " ".join(texts).removeprefix("… ") + _reply_to_request(
                self.draft, line
            )


def add_related(
    draft: Draft, query: str, found: Sequence[Passage] | None = None, prose_only: bool = False
) -> None:
    """Spend what the draft has left. A store that holds more than the document gives what it ``found``."""
    passages = (
        _ranked_passages(draft, query)
        if found is None
        else [(one, _by_rank(n)) for n, one in enumerate(found)]
    )
    passages = [(one, context) for one, context in passages if not (prose_only and one.voice == "tool")]
    chooser = _Chooser(draft, [*_summary_offers(draft), *_passage_offers(passages)], query)
    chooser.choose()
    chooser.write()


def relevance_of_sources(draft: Draft, query: str) -> list[float]:
    """From 0 to 1 for each source: how well its best passages match."""
    index = draft.record.search_index
    scored = [(index.passages[at].message, score) for at, score in index.scores(query).items()]
    sums = [
        sum(heapq.nlargest(3, (score for number, score in scored if source.start <= number < source.end)))
        for source in draft.record.document.sources
    ]
    return [(one / max(sums)) ** 2 if one else 0.0 for one in sums]
