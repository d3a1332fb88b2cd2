"""A bounded part of a long history as a document, so that a resume's work does not grow with the history."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from handoff.document import Document, Node
from handoff.memory.db.schema import messages, nodes
from handoff.memory.log import ledger
from handoff.memory.log.audience import AgentScope, Circle
from handoff.memory.log.stored import NEWEST_FIRST, Stored, StoredNode, load_messages, load_nodes
from handoff.memory.log.stream import Transaction
from handoff.memory.recall.circle_document import assemble_circle, combine_circles, empty_node, load_briefs
from handoff.summary.layers import renumber_nodes
from handoff.summary.ledger import LIMITS

_CIRCLES = 8  # The latest. Search reaches the others.
_TOKENS_A_CIRCLE = 300
_RULE_CIRCLES = 50
_WHOLE = 700  # Up to this many messages are read whole, so that the seed is the one that an export gives.
_MESSAGES, _NOTE_CHARACTERS = 320, 48_000  # Of a longer history, in all circles together.
_LEAST_NOTE = 1000  # The characters that a shorter summary counts as, so that their number is bounded too.
_TOKENS_A_MESSAGE = 12  # Of a short one, with its label. A large budget gets enough to fill it.
_LABEL_SIZE, _CALL_SIZE, _TOKEN_SIZE = 20, 80, 5  # In characters, roughly.
_RUN = 8  # Sampled messages are read with their neighbours, so that a request has its reply.


class Excerpt(NamedTuple):
    document: Document
    numbers: dict[int, int]  # The store's number for each of the document's.
    latest: Sequence[Stored]  # The messages of the circle that spoke last, in order.
    is_whole: bool


def load_excerpt(scope: AgentScope, budget: int) -> Excerpt:
    """Of the circles that spoke last. The owner's view always has the owner's own conversations."""
    most = min(max(budget // _TOKENS_A_CIRCLE, 1), _CIRCLES)
    chosen = [one for at, one in enumerate(scope.circles) if at < most or not one.participants]
    weights = {circle: 1 / rank for rank, circle in enumerate(chosen, 1)}
    total, budget = sum(circle.messages for circle in chosen), min(budget, 1 << 24)
    size = max(_MESSAGES, budget // _TOKENS_A_MESSAGE)
    is_short = total <= max(_WHOLE, size)
    documents, numbers, latest = list[Document](), list[int](), list[Stored]()
    for circle in reversed(chosen):
        share = weights[circle] / sum(weights.values())
        own_size = circle.messages if is_short else max(int(size * share), 4 * _RUN)
        document, own_numbers, latest = _excerpt_circle(scope, circle, share, budget, own_size)
        documents.append(document)
        numbers += own_numbers
    for_rules_only = [one for one in scope.circles[:_RULE_CIRCLES] if scope.audience and one not in chosen]
    is_whole = is_short and len(chosen) == len(scope.circles)
    return Excerpt(
        combine_circles(scope, documents, for_rules_only), dict(enumerate(numbers)), latest, is_whole
    )


def _excerpt_circle(
    scope: AgentScope, circle: Circle, share: float, budget: int, size: int
) -> tuple[Document, list[int], list[Stored]]:
    """A document of about ``size`` messages, the store's number for each of its own, and those messages."""
    transaction, briefs = scope.transaction, load_briefs(scope.transaction, circle)
    limits = {"request": min(size // 4, LIMITS["request"]), "given": int(LIMITS["given"] * share)}
    is_whole = circle.messages <= size
    entries = ledger.load_entries(
        transaction.rows(circle.key), transaction.zone, None if is_whole else limits
    )
    stored = load_messages(transaction, messages.c.circle == circle.key, order=NEWEST_FIRST, limit=size)
    if not is_whole:
        asked = [entry.message for _, entry in entries if entry.kind == "request"]
        stored = stored[: _count_what_fills(stored, budget * share)]
        # If the brief fills the budget, only messages newer than it are sampled.
        is_briefed = any(brief.is_full and brief.budget >= budget * share for brief in briefs.briefs)
        older = range(briefs.end if is_briefed else 0, circle.messages - len(stored))
        sample = _sample_places(older, size - max(len(stored), 2 * len(asked)))
        sample += [briefs.end] if briefs.briefs else []  # The seed names it as where the brief ends.
        in_sample = (messages.c.circle == circle.key, messages.c.place.in_(sample))
        stored += load_messages(transaction, *in_sample, order=[messages.c.place])
        stored += load_messages(transaction, messages.c.number.in_(asked[-1:]))
    stored = sorted({one.number: one for one in stored}.values(), key=lambda one: (one.at, one.number))

    # Each message that is loaded or in the ledger gets a number. Number 0 stands in for all the others.
    moments = {(one.at, one.number) for one in stored} | {(at, one.message or 0) for at, one in entries}
    times, numbers = zip(*sorted(moments if is_whole else {*moments, (float("-inf"), 0)}), strict=True)
    places = {number: place for place, number in enumerate(numbers)}
    room = math.inf if is_whole else max(_NOTE_CHARACTERS, budget * 8) * share
    tree = _map_onto_excerpt(_load_cover(transaction, circle, room), times, stored)
    unbriefed = (places[one.number] for one in stored if one.position is None or one.position >= briefs.end)
    briefs = briefs._replace(end=min(unbriefed, default=len(places)))
    said = {places[one.number]: one.message for one in stored}
    tree = tree if share == 1 else renumber_nodes(tree)
    return assemble_circle(scope, circle, said, places, tree, entries, briefs), list(numbers), stored


def _count_what_fills(newest_first: Sequence[Stored], budget: float) -> int:
    """How many of the last messages a seed could hold at most."""
    said = (one.message for one in newest_first)
    sizes = accumulate(len(one.text) + _LABEL_SIZE + _CALL_SIZE * len(one.tool_calls) for one in said)
    return max(bisect_right(list(sizes), budget * _TOKEN_SIZE) + 1, 3 * _RUN)


def _sample_places(older: range, size: int) -> list[int]:
    """About ``size`` of these places, in runs that are spread evenly."""
    runs = max(size // _RUN, 2)
    if len(older) <= runs * _RUN:
        return list(older)
    starts = (step * (len(older) - _RUN) // (runs - 1) for step in range(runs))
    return [place for start in starts for place in older[start : start + _RUN]]


def _load_cover(transaction: Transaction, circle: Circle, room: float) -> list[StoredNode]:
    """Summaries that cover the history once, finer toward the present, in about ``room`` characters.

    Where even the coarsest outgrow it, the latest are left out, as the brief and the messages tell of those.
    """
    own = nodes.c.circle == circle.key
    cover = load_nodes(transaction, own, nodes.c.parent.is_(None))
    while parent := next((one for one in reversed(cover) if one.node.children), None):
        children = load_nodes(transaction, own, nodes.c.parent == parent.node.id)
        if sum(max(len(one.node.text), _LEAST_NOTE) for one in (*cover, *children)) > room:
            break
        at = cover.index(parent)
        cover[at : at + 1] = children
    sizes = list(accumulate(len(one.node.text) for one in cover))
    return sorted(cover[: bisect_right(sizes, room) + 1], key=lambda one: (one.at, one.node.start))


def _map_onto_excerpt(
    cover: Sequence[StoredNode], times: Sequence[float], stored: Sequence[Stored]
) -> list[Node]:
    """The summaries as leaves, over the document's numbers. ``times`` has the time of each number."""
    laid, start = [], 0
    for node, _, at in cover:
        end = max(bisect_right(times, at), 1)
        laid.append(node.model_copy(update={"start": min(start, end - 1), "end": end, "children": ()}))
        start = end
    rest = range(len(times) - 1 if laid else 0, len(times))
    return [*laid, empty_node("e0", rest, [stored[0].message.date, stored[-1].message.date])]
