"""Laying several agents' documents end to end in one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from handoff.citations import shift_citations
from handoff.document import Document, Entry, Node, Rule, Source, Usage
from handoff.messages import Message
from handoff.summary.ledger import distinct_entries
from handoff.summary.rules import rule_key
from handoff.text import normal

Placed = TypeVar("Placed", Entry, Rule)

_TELLING_START = 40  # Characters. Many requests open with a shorter one, such as "Continue".


@dataclass(frozen=True)
class _Move:
    """The renumbering of one document's messages and nodes."""

    messages: int
    nodes: Counter[str]

    def name(self, node: str) -> str:
        return f"{node[0]}{int(node[1:]) + self.nodes[node[0]]}"

    def span(self, item: Node | Source) -> dict[str, object]:
        return {"start": item.start + self.messages, "end": item.end + self.messages}

    def node(self, node: Node) -> Node:
        names = {"id": self.name(node.id), "children": tuple(map(self.name, node.children))}
        text = shift_citations(node.text, self.messages)
        return node.model_copy(update=self.span(node) | names | {"text": text})

    def place(self, item: Placed) -> Placed:
        return (
            item
            if item.message is None
            else item.model_copy(update={"message": item.message + self.messages})
        )


def _is_part_of(document: Document, other: Document) -> bool:
    """Whether ``other`` is the same history, or the same history grown."""
    if [source.lineage for source in document.sources] != [source.lineage for source in other.sources]:
        return False
    pairs = list(zip(document.sources, other.sources, strict=True))
    if any(own.name != theirs.name and own.is_report for own, theirs in pairs):
        return False
    # Two agents may say and do the same, and be told different things by their tools.
    if document.sources[-1].end == other.sources[-1].end and _tail_results(document) - _tail_results(other):
        return False
    if all(own.states and theirs.states for own, theirs in pairs):
        return all(own.states[-6:] in re.findall(".{6}", theirs.states) for own, theirs in pairs)
    known = other.known_messages()
    shared = [(message, known[n]) for n, message in document.known_messages().items() if n in known]
    return document.sources[-1].end <= other.sources[-1].end and all(
        _words_and_calls(a) == _words_and_calls(b) for a, b in shared
    )


def _tail_results(document: Document) -> set[str]:
    calls = (call for message in document.tail.values() for call in message.tool_calls)
    return {call.result for call in calls if call.result}


def _words_and_calls(message: Message) -> tuple[object, ...]:
    return message.text, *((call.name, call.arguments) for call in message.tool_calls)


def _latest_versions(documents: Sequence[Document]) -> list[Document]:
    kept: list[Document] = []
    for document in documents:
        if not any(_is_part_of(document, other) for other in kept):
            kept = [other for other in kept if not _is_part_of(other, document)] + [document]
    return kept


def _unique_name(name: str, sources: Sequence[Source]) -> str:
    taken = {source.name for source in sources}
    stem = re.sub(r" \d+$", "", name) if name in taken else name
    return next(one for one in (name, *(f"{stem} {n}" for n in range(2, len(taken) + 3))) if one not in taken)


def _without_repeats(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Drop what an heir inherited if the ancestor, or another heir, already says it."""

    def words_of(request: Entry) -> str:
        """Up to where a seed may have cut it."""
        return normal(re.split(r"…|\[as ordered", re.sub(r"^\(to .*?\) ", "", request.text))[0])

    def says_it_already(known: str, words: str) -> bool:
        return known.startswith(words) or (len(known) >= _TELLING_START and words.startswith(known))

    own = [entry for entry in entries if entry.message is not None]
    known = {(one.kind, one.text) for one in own}
    asked = [words_of(one) for one in own if one.kind == "request"]
    for entry in entries:
        if entry.message is not None:
            yield entry
        elif entry.kind == "request":
            words = words_of(entry)
            if not any(says_it_already(one, words) for one in asked):
                asked.append(words)
                yield entry
        elif (entry.kind, entry.text) not in known:
            known.add((entry.kind, entry.text))
            yield entry


def _is_later_word(rule: Rule, known: Rule) -> bool:
    """If either copy is inherited, the withdrawn one wins. Otherwise the one in force does."""
    is_shared = rule.message is None or known.message is None
    return bool(rule.withdrawal) if is_shared else not rule.withdrawal


def _total_usage(documents: Sequence[Document]) -> Usage:
    rows = [dict(document.usage) for document in documents]
    columns = {name: [row[name] for row in rows] for name in Usage.model_fields}
    return Usage.model_validate(
        {name: None if None in column else sum(column) for name, column in columns.items()}
    )


def merge(documents: Sequence[Document]) -> Document:
    """Of a history and its grown self, only the later is kept."""
    pins = tuple(dict.fromkeys(pin for document in documents for pin in document.pins))
    drops = tuple(dict.fromkeys(drop for document in documents for drop in document.drops))
    documents = _latest_versions(documents)
    if len(documents) == 1:
        return documents[0].model_copy(update={"pins": pins, "drops": drops})
    has_messages = all(document.messages is not None for document in documents)
    sources: list[Source] = []
    nodes: list[Node] = []
    entries: list[Entry] = []
    rules: dict[tuple[str | None, str], Rule] = {}
    tail: dict[int, Message] = {}
    for document in documents:
        move = _Move(sources[-1].end if sources else 0, Counter(node.id[0] for node in nodes))
        for source in document.sources:
            names: dict[str, object] = {
                "name": _unique_name(source.name, sources),
                "root": move.name(source.root),
            }
            names |= {} if source.briefs_end is None else {"briefs_end": source.briefs_end + move.messages}
            sources.append(source.model_copy(update=move.span(source) | names))
        nodes += map(move.node, document.nodes)
        # Beside a summary-only document there is no whole list of messages, so the tail holds the rest.
        kept = document.tail if has_messages else document.known_messages()
        tail |= {number + move.messages: message for number, message in kept.items()}
        for entry in map(move.place, document.ledger):
            owner = next((s.name for s in sources if entry.message in range(s.start, s.end)), entry.by)
            entries.append(entry.model_copy(update={"by": owner}))
        for rule in map(move.place, document.rules):
            known = rules.get(rule_key(rule))
            if known is None or _is_later_word(rule, known):
                rules[rule_key(rule)] = rule
    return Document(
        sources=tuple(sources),
        pins=pins,
        drops=drops,
        blocks=tuple(dict.fromkeys(block for document in documents for block in document.blocks)),
        rules=tuple(rules.values()),
        ledger=tuple(distinct_entries(_without_repeats(entries))),
        nodes=tuple(nodes),
        tail=tail,
        usage=_total_usage(documents),
        warnings=tuple(dict.fromkeys(warning for document in documents for warning in document.warnings)),
        messages=tuple(m for document in documents for m in document.messages or ())
        if has_messages
        else None,
    )
