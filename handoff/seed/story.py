"""The summaries in a seed, which get finer toward the present and the task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from handoff import tokens
from handoff.document import Node, Source
from handoff.search.words import terms
from handoff.seed.draft import Draft
from handoff.seed.rules import HEADING_TOKENS
from handoff.text import sentences
from handoff.wrapper import inline

_BULLET = re.compile(r"^(?:[-*•]|\d\d?[.)]) ")
_LEANS = re.compile(r"(?:She|He|They|It|This|That|These|Her|His|Their|However|But|Instead|Then)\b")
_LEAST_PER_NODE = 45
_SURPLUS = 1.5  # How much more text is gathered than fits, so that the weakest sentences can go.


@dataclass(frozen=True)
class _Sentence:
    node: Node
    text: str
    terms: frozenset[str]
    cost: int


def node_label(node: Node) -> str:
    return f"[{node.id}] {inline(node.dates)}".strip()


def _is_in_tail(draft: Draft, node: Node) -> bool:
    messages = draft.index.messages
    return all(
        number in draft.tail or (number in messages and messages[number].is_system_prompt)
        for number in range(node.start, node.end)
    )


def _is_told_elsewhere(draft: Draft, node: Node) -> bool:
    """In a merged document, shared ancestry is told by the ancestor, or else by its first heir."""
    if not node.inherits:
        return False
    document = draft.index.document
    others = [source for source in document.sources if not source.start <= node.start < source.end]
    first_heir = next(other for other in document.nodes if other.inherits == node.inherits)
    return any(s.lineage == node.inherits[0] or s.start <= first_heir.start < s.end for s in others)


def _frontier(draft: Draft, source: Source, limit: int, hits: Sequence[int]) -> list[Node]:
    """Nodes that cover the history once, opened until there is enough text to choose from."""
    nodes = draft.index.nodes
    frontier = [nodes[source.root]]
    sizes: dict[str, int] = {}

    def size(node: Node) -> int:
        if node.id not in sizes:
            sizes[node.id] = tokens.count(node.text)
        return sizes[node.id]

    def claim(node: Node) -> tuple[bool, int, float]:
        age = (source.end - node.end) / (source.end - source.start)
        near_task = sum(node.start <= hit < node.end for hit in hits)
        return node.origin != "model", near_task, (node.end - node.start) / (age + 0.1) ** 2

    while any(node.children for node in frontier):
        parent = max((node for node in frontier if node.children), key=claim)
        total = sum(map(size, frontier))
        is_crowded = (len(frontier) + len(parent.children) - 1) * _LEAST_PER_NODE > limit
        if total >= limit * _SURPLUS or (is_crowded and total >= limit):
            break
        at = frontier.index(parent)
        children = [nodes[child] for child in parent.children]
        frontier[at : at + 1] = [child for child in children if not _is_in_tail(draft, child)]
    return [node for node in frontier if not _is_in_tail(draft, node) and not _is_told_elsewhere(draft, node)]


def _support(draft: Draft, node: Node) -> frozenset[str]:
    """The terms of the messages behind a node."""
    index = draft.index
    return frozenset().union(*(index.message_terms.get(number, ()) for number in range(node.start, node.end)))


def add_story(draft: Draft, source: Source, limit: int, hits: Sequence[int] = ()) -> None:
    """Add summaries until they hold ``limit`` tokens.

    Sentences that use the history's own words go in first: a model's additions are where it errs.
    """
    frontier = [node for node in _frontier(draft, source, limit, hits) if _is_worth_telling(draft, node)]
    supported = {node.id: _support(draft, node) for node in frontier}
    pool = [
        _Sentence(node, text, frozenset(terms(text)), tokens.count(text) + 1)
        for node in frontier
        for text in (_BULLET.sub("", inline(one)) for one in sentences(draft.without_standing(node.text)))
    ]
    waiting, rarity = dict(enumerate(pool)), draft.index.rarity
    chosen: dict[str, list[int]] = {}

    def worth(at: int) -> tuple[bool, float]:
        sentence = pool[at]
        grounded = sentence.terms & supported[sentence.node.id]
        news = sum(rarity.get(term, 0.5) for term in sorted(grounded - draft.covered)) + 0.1
        is_opening = at == 0 or pool[at - 1].node is not sentence.node
        value = news / (sentence.cost + 10) * ((len(grounded) + 1) / (len(sentence.terms) + 1)) ** 2
        return sentence.node.id not in chosen, value * (1.3 if is_opening else 1)

    def can_stand(at: int) -> bool:
        """A sentence that leans on the one before it waits until that one is in."""
        node = pool[at].node
        is_opening = at == 0 or pool[at - 1].node is not node
        return is_opening or not _LEANS.match(pool[at].text) or at - 1 in chosen.get(node.id, ())

    while limit > 0 and (ready := list(filter(can_stand, waiting))):
        at = max(ready, key=worth)
        sentence = waiting.pop(at)
        node, is_first = sentence.node, sentence.node.id not in chosen
        words = sentence.text if node.origin == "model" else sentence.text.split(": ", 1)[-1]
        if draft.says(words):
            continue
        markup = tokens.count(node_label(node)) + 2 + HEADING_TOKENS * (not chosen) if is_first else 0
        if draft.pay(sentence.text, markup + 4 * (is_first and node.origin == "extracts")):
            chosen.setdefault(node.id, []).append(at)
            limit -= sentence.cost - 1
    for name, places in chosen.items():
        draft.story[name] = " ".join(pool[at].text for at in sorted(places))


def _is_worth_telling(draft: Draft, node: Node) -> bool:
    """Where the messages are at hand, excerpts do better than a node that only repeats them."""
    return node.origin != "verbatim" or draft.index.document.messages is None
