"""From a query to the few messages that are worth reading, and the weight of each of its terms."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from sqlalchemy import ScalarSelect, select

from handoff.memory.db.schema import messages
from handoff.memory.log.audience import View
from handoff.memory.log.stored import Stored, load_messages
from handoff.memory.recall.search import postings
from handoff.search.index import term_weight
from handoff.search.ranking import STEPS
from handoff.search.words import query_terms

MOST_TERMS = 32
POSTINGS = 128
_SAMPLE = 512
_RARE = 8
_JOINT_TERMS = 6


@dataclass(frozen=True)
class Candidates:
    weights: dict[str, float]
    """For each term that some visible message has, how rare it is among those."""
    ids: list[int]


Newest = Callable[[Sequence[Sequence[str]], int], list[list[int]]]
"""``postings.newest``, for the messages that may be seen."""


def by_words(view: View, query: str, limit: int) -> Candidates:
    return choose_candidates(
        partial(postings.newest, view), sum(one.messages for one in view.circles), query, limit
    )


def choose_candidates(newest: Newest, total: int, query: str, limit: int) -> Candidates:
    """``total`` is how many messages may be seen."""
    terms = query_terms(query, MOST_TERMS)
    lists = newest([[term] for term in terms], POSTINGS)
    found = {term: ids for term, ids in zip(terms, lists, strict=True) if ids}
    weights = _weights(newest, total, found)
    holders = {term: set(ids) for term, ids in found.items()}

    # A common word gave only its newest messages. An old one is still found by its words together.
    rarest = sorted(found, key=lambda term: -weights[term])
    common = [term for term in rarest if len(found[term]) == POSTINGS][:_JOINT_TERMS]
    joint = [common[:size] for size in sorted({2, 3, len(common)}) if 2 <= size <= len(common)]
    if common and len(common) < len(rarest) <= _JOINT_TERMS:
        joint.append(rarest)
    for together, ids in zip(joint, newest(joint, limit), strict=True):
        for term in together:
            holders[term].update(ids)

    scores: dict[int, float] = defaultdict(float)
    for term, holding in holders.items():
        for id in holding:
            scores[id] += weights[term]
    best = set(heapq.nlargest(limit, scores, key=lambda id: (scores[id], id)))
    # In a long query, many usual words together would outweigh any one rare word.
    rare = (id for term in rarest if len(found[term]) <= _RARE for id in found[term] if id not in best)
    return Candidates(weights, sorted({*best, *islice(rare, limit // 2)}))


def _weights(newest: Newest, total: int, found: dict[str, list[int]]) -> dict[str, float]:
    """BM25's weights, counted in visible messages alone, so that hidden ones cannot show in the ranking."""
    counts = {term: float(len(ids)) for term, ids in found.items()}
    if common := [term for term, ids in found.items() if len(ids) == POSTINGS]:
        [latest] = newest([[]], _SAMPLE)
        age = {id: place for place, id in enumerate(latest, 1)}
        for term in common:  # Its share of the latest messages stands for its share of all.
            share = sum(id in age for id in found[term]) / age.get(found[term][-1], len(latest))
            counts[term] = max(POSTINGS, share * total)
    return {term: term_weight(count, total) for term, count in counts.items()}


def _neighbour(step: int) -> ScalarSelect[int]:
    other = messages.alias()
    same = [other.c[name] == messages.c[name] for name in ("stream", "conversation", "circle")]
    beyond = other.c.number > messages.c.number if step > 0 else other.c.number < messages.c.number
    nearest = (
        select(other.c.id)
        .where(*same, beyond)
        .order_by(other.c.number if step > 0 else other.c.number.desc())
    )
    return nearest.limit(1).offset(abs(step) - 1).scalar_subquery()


_NEIGHBOURS = select(messages.c.id, *map(_neighbour, STEPS))


def with_neighbours(view: View, ids: Collection[int]) -> tuple[dict[int, Stored], dict[int, dict[int, int]]]:
    """The messages with those around them, by id; and for each, the ids that lie some steps from it."""
    rows = view.transaction.connection.execute(_NEIGHBOURS.where(messages.c.id.in_(ids))).all()
    wanted = {id for row in rows for id in row if id is not None}
    # Given ids beside a stream, SQLite would scan the stream. Given numbers, it looks each up.
    numbers = select(messages.c.number).where(messages.c.id.in_(sorted(wanted)))
    known = messages.c.number.in_(view.transaction.connection.scalars(numbers).all())
    loaded = load_messages(view.transaction, known, order=())
    stored = {one.id: one for one in sorted(loaded, key=lambda one: one.id)}
    near = {
        id: {step: other for step, other in zip(STEPS, others, strict=True) if other} for id, *others in rows
    }
    return stored, dict(sorted(near.items()))
