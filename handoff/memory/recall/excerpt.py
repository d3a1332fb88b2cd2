"""A bounded part of a long history as a document, so that a resume's work does not grow with the history."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from handoff.document import Document, Node
from handoff.memory.db.schema import messages, nodes
from handoff.memory.log.audience import Circle, View
from handoff.memory.log.stored import NEWEST_FIRST, Stored, StoredNode, load_messages, load_nodes
from handoff.memory.recall.circle_document import CircleFacts, combine, empty_node
from handoff.summary.layers import renumber_nodes

_CIRCLES = 8  # The latest. Search reaches the others.
_TOKENS_A_CIRCLE = 300
_RULE_CIRCLES = 50
_MESSAGES, _NODES = 600, 40  # In all circles together.
_TOKENS_A_MESSAGE = 8  # The least, with its label.
_RUN = 8  # Sampled messages are read with their neighbours, so that a request has its reply.


@dataclass(frozen=True)
class Excerpt:
    document: Document
    numbers: dict[int, int]  # The store's number for each of the document's.
    latest: Sequence[Stored]  # The messages of the circle that spoke last, in order.
    is_whole: bool


def _sample_places(older: int, size: int) -> list[int]:
    """About ``size`` of the first ``older`` places, in runs that are spread evenly."""
    runs = max(size // _RUN, 2)
    starts = (step * (older - _RUN) // (runs - 1) for step in range(runs))
    return (
        list(range(older)) if older <= runs * _RUN else [start + at for start in starts for at in range(_RUN)]
    )


def _load_some_messages(view: View, kept: CircleFacts, recent: int, size: int) -> list[Stored]:
    """The ``recent`` last ones, the latest request, and an even sample of the rest: about ``size`` in all."""
    circle, transaction = kept.circle, view.transaction
    own = messages.c.circle == circle.key
    found = load_messages(
        transaction, own, order=NEWEST_FIRST, limit=circle.messages if circle.messages <= size else recent
    )
    if len(found) < circle.messages:
        asked = [entry.message for _, entry in kept.entries if entry.kind == "request"][-1:]
        places = _sample_places(circle.messages - recent, size - recent)
        found += load_messages(transaction, own, messages.c.place.in_(places), order=[messages.c.place])
        found += load_messages(transaction, messages.c.number.in_(asked))
    return sorted({one.number: one for one in found}.values(), key=lambda one: (one.at, one.number))


def _load_some_nodes(view: View, circle: Circle, most: int) -> list[StoredNode]:
    """Summaries that cover the history once: coarse for the distant past, and finer toward the present."""
    own, newest_first = nodes.c.circle == circle.key, [nodes.c.start.desc()]
    cover = load_nodes(view.transaction, own, nodes.c.parent.is_(None), order=newest_first, limit=2 * _NODES)
    while (parent := next((one for one in cover if one.node.children), None)) and len(cover) + len(
        parent.node.children
    ) <= most:
        at = cover.index(parent)
        cover[at : at + 1] = load_nodes(
            view.transaction, own, nodes.c.parent == parent.node.id, order=newest_first
        )
    return sorted(cover, key=lambda one: (one.at, one.node.start))


def _laid_over(cover: Sequence[StoredNode], times: Sequence[float], stored: Sequence[Stored]) -> list[Node]:
    """The summaries as leaves, over the document's numbers. ``times`` has the time of each number."""
    laid, start = [], 0
    for one in cover:
        end = max(bisect_right(times, one.at), 1)
        laid.append(one.node.model_copy(update={"start": min(start, end - 1), "end": end, "children": ()}))
        start = end
    dates = sorted(filter(None, (one.message.date for one in (stored[0], stored[-1]))))
    rest = empty_node("e0", range(len(times) - 1 if laid else 0, len(times)))
    return [
        *laid,
        rest.model_copy(
            update={"first_date": min(dates, default=None), "last_date": max(dates, default=None)}
        ),
    ]


def load_excerpt(view: View, budget: int) -> Excerpt:
    """Of the circles that spoke last. The owner's view always has the owner's own conversations."""
    most = min(max(budget // _TOKENS_A_CIRCLE, 1), _CIRCLES)
    chosen = [one for at, one in enumerate(view.circles) if at < most or not one.participants]
    weights = [1 / (at + 1) for at in range(len(chosen))]
    documents, numbers, stored, is_whole = (
        [],
        dict[int, int](),
        list[Stored](),
        len(chosen) == len(view.circles),
    )
    before = 0
    for circle, weight in reversed(list(zip(chosen, weights, strict=True))):
        share, kept = weight / sum(weights), CircleFacts(view, circle, len(chosen))
        recent = max(int(min(budget, 1 << 24) * share) // _TOKENS_A_MESSAGE // 2, _RUN)
        stored = _load_some_messages(view, kept, recent, max(int(_MESSAGES * share), 2 * recent))
        # Each message that is loaded or in the ledger gets a number. One more stands for the rest.
        moments = {(one.at, one.number) for one in stored} | {
            (at, entry.message or 0) for at, entry in kept.entries
        }
        moments |= {(float("-inf"), 0)} if len(stored) < circle.messages else set()
        places = {number: place for place, (_, number) in enumerate(sorted(moments))}
        tree = _laid_over(
            _load_some_nodes(view, circle, int(_NODES * share)), sorted(at for at, _ in moments), stored
        )
        unbriefed = (
            places[one.number] for one in stored if one.position is None or one.position >= kept.briefs_end
        )
        said = {places[one.number]: one.message for one in stored}
        tree = tree if len(chosen) == 1 else renumber_nodes(tree)
        documents.append(kept.as_document(said, tree, places, min(unbriefed, default=len(places))))
        numbers |= {before + place: number for number, place in places.items()}
        before, is_whole = before + len(places), is_whole and len(stored) == circle.messages
    further = [one for one in view.circles[:_RULE_CIRCLES] if view.audience and one not in chosen]
    return Excerpt(combine(view, documents, further), numbers, stored, is_whole)
