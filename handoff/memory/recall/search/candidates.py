"""From a query to the few messages that are worth reading, and the weight of each of its terms."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice

from handoff.memory.recall.search.postings import Postings
from handoff.search.index import term_weight
from handoff.search.words import query_terms

_MOST_TERMS = 32
_LEAST_DEPTH = 128  # Postings of one term.
_FREQUENCY_SAMPLE = 512
_HITS_OF_A_RARE_TERM = 8
_MOST_TOGETHER, _MOST_IN_SUBSETS = 8, 4  # Common terms that are asked for all together, and in every subset.


def choose_candidates(
    index: Postings, total: int, query: str, limit: int, most_postings: int
) -> tuple[dict[str, float], set[int]]:
    """The weights of the terms, and the ids of about ``limit`` messages that have the most weight of them.

    ``total`` is how many messages may be seen. The terms share ``most_postings`` evenly, and one that
    more messages have is called common here.
    """
    terms = query_terms(query, _MOST_TERMS)
    depth = max(most_postings // max(len(terms), 1), _LEAST_DEPTH)
    lists = index.find_newest([[[term]] for term in terms], depth)
    found = {term: ids for term, ids in zip(terms, lists, strict=True) if ids}
    weights = _weigh_terms(index, total, found, depth)
    rarest = sorted(found, key=lambda term: -weights[term])
    holders = {term: set(ids) for term, ids in found.items()}
    common = [term for term in rarest if len(found[term]) == depth]
    for term, ids in _find_older_holders(index, common, [one for one in rarest if one not in common], limit):
        holders[term].update(ids)

    scores: dict[int, float] = defaultdict(float)
    for term, holding in holders.items():
        for id in holding:
            scores[id] += weights[term]
    best = {id for _, id in heapq.nlargest(limit, zip(scores.values(), scores, strict=True))}
    # In a long query, many usual words together would outweigh any one rare word.
    rare = (
        id
        for term in rarest
        if len(found[term]) <= _HITS_OF_A_RARE_TERM
        for id in found[term]
        if id not in best
    )
    return weights, {*best, *islice(rare, limit // 2)}


def _find_older_holders(
    index: Postings, common: list[str], rare: list[str], limit: int
) -> Iterator[tuple[str, list[int]]]:
    """A common term gave only its newest messages. Older ones are found by having other terms too."""
    common = common[:_MOST_TOGETHER]
    if rare:
        with_a_rare_one = index.find_newest([[[term], rare] for term in common], max(limit, _LEAST_DEPTH))
        yield from zip(common, with_a_rare_one, strict=True)
    # The largest sets of terms first. Once those give enough messages, smaller ones would not beat them.
    for size in range(len(common), 1, -1):
        sets = list(combinations(common if size == len(common) else common[:_MOST_IN_SUBSETS], size))
        lists = index.find_newest([[[term] for term in terms] for terms in sets], limit)
        yield from ((term, ids) for terms, ids in zip(sets, lists, strict=True) for term in terms)
        if len(set().union(*lists)) >= limit:
            return


def _weigh_terms(index: Postings, total: int, found: dict[str, list[int]], depth: int) -> dict[str, float]:
    """BM25's weights, counted in visible messages alone, so that hidden ones cannot show in the ranking."""
    counts = {term: float(len(ids)) for term, ids in found.items()}
    if common := [term for term, ids in found.items() if len(ids) == depth]:
        [latest] = index.find_newest([[]], _FREQUENCY_SAMPLE)
        age = {id: place for place, id in enumerate(latest, 1)}
        for term in common:  # Its share of the latest messages stands for its share of all.
            share = len(age.keys() & found[term]) / age.get(found[term][-1], len(latest))
            counts[term] = max(depth, share * total)
    return {term: term_weight(count, total) for term, count in counts.items()}
