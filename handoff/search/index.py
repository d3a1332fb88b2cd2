"""Scoring the passages of some messages against a query, by BM25."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import groupby

from handoff.messages import Message
from handoff.search import words
from handoff.search.passages import Passage, cut_passages
from handoff.search.ranking import STEPS, Match, best_match, rank_matches

_K1, _B = 1.2, 0.3
_USUAL_CHARACTERS = 200
_TOOL_WEIGHT = 0.6  # What people said matters more than what a tool printed.
_MOST_TERMS = 128

Weights = Mapping[str, float]  # By term.


def term_weight(holders: float, total: int) -> float:
    """How much a term tells, when ``holders`` of ``total`` texts have it."""
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


class PassageIndex:
    """It keeps no postings, which take many times the memory of their text.

    A query scans the passages for the first letters of each term. Only those that have them are stemmed.
    """

    def __init__(self, messages: Mapping[int, Message]) -> None:
        self._messages = messages
        self._stems: dict[int, str] = {}

    @cached_property
    def passages(self) -> list[Passage]:
        """In the order of the history."""
        return [
            one for number in sorted(self._messages) for one in cut_passages(number, self._messages[number])
        ]

    def scores(self, query: str) -> dict[int, float]:
        """By its place in ``passages``, the score of each one that shares a term with ``query``."""
        gains = self._gains(*self._weigh(query))
        return {place: sum(gains[place].values()) for place in sorted(gains)}

    def search(self, query: str) -> list[Match]:
        """The messages that match well or answer one that does, the best first."""
        counts, weights = self._weigh(query)
        matches = self._matches(self._gains(counts, weights))
        near = {n: {step: n + step for step in STEPS} for n, match in matches.items() if match.score}
        return [matches[number] for number in rank_matches(matches, weights, near)]

    def matches(self, weights: Weights) -> dict[int, Match]:
        """The best of each message, for terms that were weighed in a larger history than these messages."""
        return self._matches(self._gains({term: self._count(term) for term in weights}, weights))

    @cached_property
    def _folded(self) -> list[str]:
        """A passage is also found by the name of its speaker or tool, but not by a mere role."""
        texts = (one.text if one.label == one.voice else f"{one.label} {one.text}" for one in self.passages)
        return list(map(words.fold, texts))

    def _count(self, term: str) -> dict[int, int]:
        """How often each passage that has ``term`` has it."""
        if words.is_unspaced(term):
            return {place: text.count(term) for place, text in enumerate(self._folded) if term in text}
        start, counts = words.spelled_start(term), {}
        for place in [place for place, text in enumerate(self._folded) if start in text]:
            if place not in self._stems:
                self._stems[place] = f" {'  '.join(words.stems(self._folded[place]))} "
            if count := self._stems[place].count(f" {term} "):
                counts[place] = count
        return counts

    def _weigh(self, query: str) -> tuple[dict[str, dict[int, int]], Weights]:
        counts = {
            term: found for term in words.query_terms(query, _MOST_TERMS) if (found := self._count(term))
        }
        return counts, {term: term_weight(len(found), len(self.passages)) for term, found in counts.items()}

    def _gains(
        self, counts: Mapping[str, Mapping[int, int]], weights: Weights
    ) -> dict[int, dict[str, float]]:
        """For each passage, what each term adds to its score."""
        gains: dict[int, dict[str, float]] = defaultdict(dict)
        for term, found in counts.items():
            for place, count in found.items():
                passage = self.passages[place]
                weight = weights[term] * (_TOOL_WEIGHT if passage.voice == "tool" else 1)
                damping = _K1 * (1 - _B + _B * len(passage.text) / _USUAL_CHARACTERS)
                gains[place][term] = weight * count * (_K1 + 1) / (count + damping)
        return gains

    def _matches(self, gains: Mapping[int, Mapping[str, float]]) -> dict[int, Match]:
        scored = ((passage, gains.get(place, {})) for place, passage in enumerate(self.passages))
        by_message = groupby(scored, key=lambda pair: pair[0].message)
        return {number: best_match(list(own)) for number, own in by_message}
