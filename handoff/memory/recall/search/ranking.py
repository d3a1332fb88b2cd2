"""Putting candidates in order. Each score is keyed by the id of its message."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Set

from handoff.memory.recall.search.passages import Excerpt

_MEANING = 0.6  # What the nearest vector adds, where the best match by words has 1.
_SPREAD = {-1: 0.25, 1: 0.25, 2: 0.3}  # The share of a message's score that goes to those around it.
_TO_AN_ANSWER = 0.7
_WEAK = 0.2  # Of the best score.
_LONG_QUERY = 12  # Terms.
_REPEATED = 0.9  # What is left of a term's worth after each message that was chosen for it.


def ranked(
    excerpts: Mapping[int, Excerpt],
    weights: Mapping[str, float],
    similar: Mapping[int, float],
    near: Mapping[int, Mapping[int, int]],
    echoes: Set[int],
) -> Iterator[int]:
    """The good matches, the best first. ``echoes`` are part of the query, so they set no standard."""
    by_words = _scaled({id: one.score for id, one in excerpts.items()}, echoes)
    by_meaning = _scaled(similar, echoes)
    # Scores are added, not ranks, so a message without a vector loses little.
    own = {id: score + _MEANING * by_meaning.get(id, 0) for id, score in by_words.items()}
    scores = _spread(own, near, excerpts)
    floor = _WEAK * max((score for id, score in own.items() if id not in echoes), default=0)
    good = {id: score for id, score in scores.items() if score > floor}
    if len(weights) > _LONG_QUERY:
        return _varied(good, excerpts, weights, echoes)
    return iter(sorted(good, key=lambda id: (-good[id], -id)))


def _scaled(scores: Mapping[int, float], echoes: Set[int]) -> dict[int, float]:
    best = max((score for id, score in scores.items() if id not in echoes), default=0)
    best = best or max(scores.values(), default=0) or 1
    return {id: score / best for id, score in scores.items()}


def _spread(
    own: dict[int, float], near: Mapping[int, Mapping[int, int]], excerpts: Mapping[int, Excerpt]
) -> dict[int, float]:
    """An answer often shares no word with the query, but the question before it does."""
    scores = dict(own)
    for id in (id for id in near if id in own):
        for step, other in near[id].items():
            if other in own:
                is_answer = step == 1 and excerpts[id].text.endswith("?")
                scores[other] += own[id] * (_TO_AN_ANSWER if is_answer else _SPREAD[step])
    return scores


def _varied(
    scores: dict[int, float], excerpts: Mapping[int, Excerpt], weights: Mapping[str, float], echoes: Set[int]
) -> Iterator[int]:
    """A long query has several subjects. Many matches for one must not bury the only match for another."""
    chosen: Counter[str] = Counter()

    def worth(id: int) -> float:
        terms = excerpts[id].terms
        left = sum(weights[term] * _REPEATED ** chosen[term] for term in terms)
        return scores[id] * (left / sum(weights[term] for term in terms) if terms else _REPEATED**taken)

    taken = 0
    queue = sorted((-score, -id) for id, score in scores.items())  # The newer of two equals comes first.
    while queue:
        id = -heapq.heappop(queue)[1]
        if queue and (now := (-worth(id), -id)) > queue[0]:  # Worth only falls, so a leader is the best.
            heapq.heappush(queue, now)
            continue
        yield id
        if id not in echoes:
            chosen.update(excerpts[id].terms)
            taken += 1
