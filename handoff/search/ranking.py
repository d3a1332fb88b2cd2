"""Choosing what to quote of each message, and putting the messages in order."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from handoff.search.passages import Passage

_MOST_PASSAGES = 3
_ELSEWHERE = 0.5  # The worth of a term that is in the message, but not in its best passage.
_MEANING = 0.6  # What the nearest vector adds, where the best match by words has 1.
_SPREAD = {-1: 0.25, 1: 0.25, 2: 0.3}  # The share of a message's score that goes to those around it.
STEPS = tuple(_SPREAD)
_TO_AN_ANSWER = 0.7
_WEAK = 0.2  # Of the best score.
_LONG_QUERY = 12  # Terms.
_REPEATED = 0.9  # What is left of a term's worth after each message that was chosen for it.


@dataclass(frozen=True)
class Match:
    """The best of one message, all in one voice."""

    score: float
    terms: tuple[str, ...]  # Those of the query that it has.
    passage: Passage  # The best one.
    text: str  # That passage, and any that add other terms, with "…" for what is left out.


def best_match(scored: Sequence[tuple[Passage, Mapping[str, float]]]) -> Match:
    """From a message's passages, each with what its terms add. If none has a term, the first is quoted."""
    passages, gains = zip(*scored, strict=True)
    covered: set[str] = set()

    def new_gain(at: int) -> float:
        return sum(gain for term, gain in gains[at].items() if term not in covered)

    best = max(range(len(gains)), key=new_gain)
    chosen, score = [best], new_gain(best)
    same_voice = [at for at, passage in enumerate(passages) if passage.label == passages[best].label]
    while len(chosen) < _MOST_PASSAGES:
        covered.update(gains[chosen[-1]])
        if not (added := new_gain(further := max(same_voice, key=new_gain))):
            break
        chosen.append(further)
        score += _ELSEWHERE * added
    if len(same_voice) == 2:  # So short that a cut would save little.
        chosen = same_voice
    quoted = (passages[at] if at in chosen else None for at in same_voice if {at, at - 1} & {*chosen})
    parts = (one.text + ("\n" if one.ends_a_line else " ") if one else "… " for one in quoted)
    text = ("" if same_voice[0] in chosen else "… ") + "".join(parts).rstrip()
    return Match(score, tuple(sorted({term for at in chosen for term in gains[at]})), passages[best], text)


def rank_matches(
    matches: Mapping[int, Match],
    weights: Mapping[str, float],
    near: Mapping[int, Mapping[int, int]],
    similar: Mapping[int, float] | None = None,
    in_query: Set[int] = frozenset(),
) -> Iterator[int]:
    """The keys of the good matches, the best first.

    ``near`` gives the messages that lie some ``STEPS`` from one, and ``similar`` its nearness in meaning.
    ``in_query`` are the messages that the query quotes. They do not set the scale of the scores.
    """
    by_words = _scaled({id: one.score for id, one in matches.items()}, in_query)
    by_meaning = _scaled(similar or {}, in_query)
    # Scores are added, not ranks, so a message without a vector loses little.
    own = {id: score + _MEANING * by_meaning.get(id, 0) for id, score in by_words.items()}
    scores = _spread(own, near, matches)
    floor = _WEAK * max((score for id, score in own.items() if id not in in_query), default=0)
    good = {id: score for id, score in scores.items() if score > floor}
    if len(weights) > _LONG_QUERY:
        return _varied(good, matches, weights, in_query)
    return iter(sorted(good, key=lambda id: (-good[id], -id)))


def _scaled(scores: Mapping[int, float], in_query: Set[int]) -> dict[int, float]:
    best = max((score for id, score in scores.items() if id not in in_query), default=0)
    best = best or max(scores.values(), default=0) or 1
    return {id: score / best for id, score in scores.items()}


def _spread(
    own: dict[int, float], near: Mapping[int, Mapping[int, int]], matches: Mapping[int, Match]
) -> dict[int, float]:
    """An answer often shares no word with the query, but the question before it does."""
    scores = dict(own)
    for id in (id for id in near if id in own):
        for step, other in near[id].items():
            if other in own:
                is_answer = step == 1 and matches[id].text.endswith(("?", "？"))
                scores[other] += own[id] * (_TO_AN_ANSWER if is_answer else _SPREAD[step])
    return scores


def _varied(
    scores: dict[int, float], matches: Mapping[int, Match], weights: Mapping[str, float], in_query: Set[int]
) -> Iterator[int]:
    """A long query has several subjects. Many matches for one must not bury the only match for another."""
    chosen: Counter[str] = Counter()

    def worth(id: int) -> float:
        terms = matches[id].terms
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
        if id not in in_query:
            chosen.update(matches[id].terms)
            taken += 1
