"""The search bank: the messages that bear on the query, by their words and by their meaning."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from handoff import tokens
from handoff.errors import HandoffError, HandoffWarning
from handoff.loop import run_sync
from handoff.memory.log.audience import View
from handoff.memory.log.stored import Stored
from handoff.memory.log.vectors import EMBEDDED_CHARACTERS
from handoff.memory.recall.bank import Query
from handoff.memory.recall.search import candidates
from handoff.memory.recall.search.nearest import Probe, nearest
from handoff.models.embedder import Embedder, embed
from handoff.search.index import PassageIndex
from handoff.search.passages import Passage
from handoff.search.ranking import Match, rank_matches
from handoff.search.words import clip
from handoff.summary.redact import redact_text

_FEWEST_CANDIDATES, _MOST_CANDIDATES = 40, 400
_TOKENS_A_MEMORY = 50
_OPENING_CHARACTERS = 60


def embed_query(embedder: Embedder | None, text: str) -> Probe | None:
    """The query's vector. Without one, a search still goes by words."""
    if embedder is None or not text.strip():
        return None
    sent = clip(redact_text(text), EMBEDDED_CHARACTERS)
    try:
        [vector] = run_sync(embed(embedder, [sent], once=True))
    except HandoffError as error:
        warnings.warn(f"Searching by words alone. {error}", HandoffWarning, stacklevel=2)
        return None
    return Probe(embedder.name, vector)


@dataclass
class Search:
    view: View
    probe: Probe | None = None

    def passages(self, query: Query) -> list[Passage]:
        """The best first, each under the number of its message."""
        limit = min(max(query.budget // _TOKENS_A_MEMORY, _FEWEST_CANDIDATES), _MOST_CANDIDATES)
        found = candidates.by_words(self.view, query.text, limit)
        similar = nearest(self.view, self.probe, limit) if self.probe else {}
        if not found.ids and not similar:
            return []
        stored, near = candidates.with_neighbours(self.view, {*found.ids, *similar})
        matches = PassageIndex({id: one.message for id, one in stored.items()}).matches(found.weights)

        # A query that is made of the latest messages finds those first. They must not crowd out the rest.
        openings = {id: stored[id].message.text.strip()[:_OPENING_CHARACTERS] for id in matches}
        in_query = {id for id, opening in openings.items() if opening and opening in query.text}
        best_first = rank_matches(matches, found.weights, near, similar, in_query)

        memories, left = [], query.budget
        for id in dict.fromkeys(_with_replies(best_first, near, stored, matches)):
            if left <= 0:
                break
            memories.append(self._quote(stored[id], matches[id]))
            left -= 0 if id in in_query else tokens.count(memories[-1].text)
        return memories

    def _quote(self, stored: Stored, best: Match) -> Passage:
        others = self.view.label(stored.participants)
        label = f"{best.passage.label} (with {others})" if others else best.passage.label
        return best.passage._replace(message=stored.number, label=label, text=best.text)


def _with_replies(
    ids: Iterable[int],
    near: dict[int, dict[int, int]],
    stored: dict[int, Stored],
    matches: dict[int, Match],
) -> Iterator[int]:
    """An old request is followed by its reply, or it would read as still open."""
    for id in ids:
        yield id
        reply = near.get(id, {}).get(1)
        if reply in matches and (stored[id].message.role, stored[reply].message.role) == (
            "user",
            "assistant",
        ):
            yield reply
