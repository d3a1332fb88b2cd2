"""The passages that bear on a query, in one agent's messages or in every agent's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from handoff import tokens
from handoff.memory.log.audience import AgentScope, StoreScope
from handoff.memory.log.events import moment
from handoff.memory.log.rows import statement
from handoff.memory.log.stored import Stored, load_with_neighbours
from handoff.memory.recall.bank import Memory
from handoff.memory.recall.search.candidates import choose_candidates
from handoff.memory.recall.search.nearest import QueryVector, find_nearest
from handoff.memory.recall.search.postings import Postings
from handoff.search.index import PassageIndex
from handoff.search.passages import Passage
from handoff.search.ranking import STEPS, Match, rank_matches
from handoff.wrapper import inline

_FEWEST_CANDIDATES, _MOST_CANDIDATES = 40, 400
_POSTINGS_OF_AN_AGENT, _POSTINGS_OF_ALL = 65_536, 512
_TOKENS_A_CANDIDATE = 50
_OPENING_CHARACTERS = 60
_EXCHANGE = ("user", "assistant")


@dataclass(frozen=True)
class AgentMemory(Memory):
    """A passage, and the ``agent`` that it is from. An undated one has the date when it was stored."""

    agent: str = ""

    def __str__(self) -> str:
        return f"{inline(self.agent)} {self.line()}"


def search_agent(
    scope: AgentScope, query: str, budget: int, vector: QueryVector | None = None
) -> list[Passage]:
    """About ``budget`` tokens of them, the best first, each under the number of its message."""
    limit, transaction = _count_candidates(budget // _TOKENS_A_CANDIDATE), scope.transaction
    index = Postings(transaction.connection, transaction.id, None if scope.sees_all else scope.circles)
    total = sum(circle.messages for circle in scope.circles)
    weights, ids = choose_candidates(index, total, query, limit, _POSTINGS_OF_AN_AGENT)
    similar = find_nearest(scope, vector, limit) if vector else {}
    passages = []
    for stored, match, is_in_query in _rank(index, {*ids, *similar}, weights, query, STEPS, similar):
        if budget <= 0:
            break
        others = scope.label(stored.participants)
        label = f"{match.passage.label} (with {others})" if others else match.passage.label
        passages.append(match.passage._replace(message=stored.number, label=label, text=match.text))
        budget -= 0 if is_in_query else tokens.count(match.text)
    return passages


def search_all(scope: StoreScope, query: str, limit: int, since: float | None) -> list[AgentMemory]:
    if scope.sees_all:
        circles, total = None, scope.connection.scalar(statement("SELECT sum(messages) FROM handoff_circles"))
    else:
        circles = scope.load_circles()
        total = sum(circle.messages for circle in circles)
    index = Postings(scope.connection, None, circles, since)
    weights, ids = choose_candidates(index, total or 0, query, _count_candidates(limit * 4), _POSTINGS_OF_ALL)
    memories = []
    for stored, match, _ in islice(_rank(index, ids, weights, "", (), {}), limit):
        date = match.passage.date or moment(stored.at).astimezone(stored.zone).date().isoformat()
        memories.append(AgentMemory(match.text, date, match.passage.label, f"m{stored.number}", stored.agent))
    return memories


def _count_candidates(wanted: int) -> int:
    return min(max(wanted, _FEWEST_CANDIDATES), _MOST_CANDIDATES)


def _rank(
    index: Postings,
    ids: set[int],
    weights: Mapping[str, float],
    query: str,
    steps: Sequence[int],
    similar: Mapping[int, float],
) -> Iterator[tuple[Stored, Match, bool]]:
    """The good ones of these messages and their neighbours, each with whether ``query`` quotes it."""
    stored, near = load_with_neighbours(index.connection, ids, steps) if ids else ({}, {})
    matches = PassageIndex({id: one.message for id, one in stored.items()}).matches(weights)
    # A query that is made of the latest messages finds those first. They must not crowd out the rest.
    openings = {id: stored[id].message.text.strip()[:_OPENING_CHARACTERS] for id in matches}
    in_query = {id for id, opening in openings.items() if opening and opening in query}
    given: set[int] = set()
    for id in rank_matches(matches, weights, near, similar, in_query):
        # An old request is followed by its reply, or it would read as still open.
        after = near.get(id, {}).get(1, 0)
        is_reply = after in matches and (stored[id].message.role, stored[after].message.role) == _EXCHANGE
        for one in (one for one in ([id, after] if is_reply else [id]) if one not in given):
            given.add(one)
            yield stored[one], matches[one], one in in_query
