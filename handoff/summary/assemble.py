"""Putting one history's parts together as a document, whether a file or a store supplied them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from handoff import tokens
from handoff.document import Block, Brief, Document, Entry, Node, Rule, Source
from handoff.messages import Message
from handoff.summary.layers import make_parent, top_nodes
from handoff.summary.ledger import settle_ledger
from handoff.summary.writer import Summary
from handoff.tail import keep_tail, tail_beside

_REQUESTS_WITHOUT_MESSAGES, _QUOTED_TOKENS = 3, 30


def with_a_root(nodes: Sequence[Node], briefs: Sequence[Brief]) -> list[Node]:
    """The tops get one parent. The smallest brief is its summary, which saves a round of calls."""
    tops = top_nodes(nodes)
    if len(tops) == 1:
        return list(nodes)
    number = max((int(node.id[1:]) for node in nodes if node.id[0] == "s"), default=0) + 1
    summary = Summary(briefs[-1].text) if briefs else Summary("", "verbatim")
    return [*nodes, make_parent(f"s{number}", summary, tops)]


def assemble(
    messages: Mapping[int, Message],
    nodes: Sequence[Node],
    briefs: Sequence[Brief],
    entries: Iterable[Entry],
    rules: Iterable[Rule],
    pins: Iterable[str] = (),
    blocks: Iterable[Block] = (),
    **about_the_source: Any,
) -> Document:
    """``nodes`` cover the history. If ``messages`` are only some of it, they all go into the tail."""
    nodes = with_a_root(nodes, briefs)
    root = top_nodes(nodes)[0]
    system = "\n\n".join(dict.fromkeys(one.text for one in messages.values() if one.is_system_prompt))
    source = Source(
        start=0, end=root.end, root=root.id, briefs=tuple(briefs), system=system, **about_the_source
    )
    whole = tuple(messages.values()) if len(messages) == root.end else None
    return Document(
        sources=(source,),
        pins=tuple(dict.fromkeys(pins)),
        blocks=tuple({block.key: block for block in blocks}.values()),
        rules=tuple(rules),
        ledger=tuple(settle_ledger(entries)),
        nodes=tuple(nodes),
        tail=dict(messages) if whole is None else tail_beside(whole),
        messages=whole,
    )


def without_messages(document: Document) -> Document:
    """A summary-only document. The ledger quotes every request and reply, so it loses most of those too."""
    requests = [entry for entry in document.ledger if entry.kind == "request"]
    kept = {*requests[:1], *requests[-_REQUESTS_WITHOUT_MESSAGES:]}

    def shortened(entry: Entry) -> Entry:
        texts = {name: tokens.shorten(getattr(entry, name), _QUOTED_TOKENS) for name in ("text", "note")}
        return entry.model_copy(update=texts) if entry.kind == "request" else entry

    ledger = tuple(shortened(entry) for entry in document.ledger if entry.kind != "request" or entry in kept)
    tail = dict(document.tail)
    if document.messages:
        for source in document.sources:
            own = keep_tail(document.messages[source.start : source.end])
            tail |= {source.start + number: message for number, message in own.items()}
    return document.model_copy(update={"messages": None, "ledger": ledger, "tail": tail})
