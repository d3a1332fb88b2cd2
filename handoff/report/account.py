"""What a seed keeps and loses, and where its budget went."""

from collections.abc import Iterator
from dataclasses import dataclass

from handoff import tokens
from handoff.document import Document, Entry, Kind
from handoff.seed import render
from handoff.seed.compose import Seed
from handoff.seed.draft import Draft
from handoff.wrapper import inline, pin_line

_KINDS: dict[Kind, str] = {
    "changed": "changed files",
    "given": "values the user gave",
    "request": "requests",
    "todo": "to-do items",
    "action": "tool actions",
    "command": "commands",
    "mentioned": "values the agent named",
    "read": "files read",
}
_LISTED = 5


@dataclass(frozen=True)
class KeptCount:
    name: str
    total: int
    lost: list[str]

    @property
    def kept(self) -> int:
        return self.total - len(self.lost)


def count_spending(seed: Seed, draft: Draft) -> dict[str, int]:
    """Tokens by part. They add up to the seed's."""
    parts = {name: tokens.count(text) for name, text in render.write_sections(draft).items()}
    spent = {
        "pins and rules": tokens.count("\n".join(map(pin_line, draft.record.document.pins))) + parts["rules"],
        "memory blocks": parts["blocks"],
        "system prompt": parts["system"],
        "brief": parts["brief"],
        "what happened": parts["story"],
        "ledger": parts["ledger"],
        "tool results": parts["results"],
        "last messages": parts["tail"],
        "for the task": parts["related"],
    }
    spent["wrapper and task"] = seed.tokens - sum(spent.values())
    return {name: count for name, count in spent.items() if count}


def count_kept(draft: Draft) -> list[KeptCount]:
    document = draft.record.document

    def lost(entries: list[tuple[int, Entry]]) -> list[str]:
        return [entry.text for place, entry in entries if not draft.holds(place, entry)]

    lost_rules = [rule.text for rule in draft.rules_left_out]
    found = [
        KeptCount("pins", len(document.pins), []),
        KeptCount("standing orders", len(document.rules), lost_rules),
    ]
    numbered = list(enumerate(document.ledger))
    failures = [(place, entry) for place, entry in numbered if entry.has_failed]
    found.append(KeptCount("failed or unfinished calls", len(failures), lost(failures)))
    for kind, name in _KINDS.items():
        entries = [(place, entry) for place, entry in numbered if entry.kind == kind]
        found.append(KeptCount(name, len(entries), lost(entries)))
    return [tally for tally in found if tally.total]


def doubted_sentences(document: Document) -> list[tuple[str, str]]:
    """Those that the check dropped or mended, each with the name of its summary."""
    briefs = [("brief", text) for source in document.sources for one in source.briefs for text in one.dropped]
    return briefs + [(node.id, sentence) for node in document.nodes for sentence in node.dropped]


def quoted_messages(draft: Draft) -> set[int]:
    told = {line.message for story in draft.story.values() for line in story if line.kind != "notes"}
    return {
        *draft.tail,
        *told,
        *(number for number, _ in draft.results),
        *(line.message for line in draft.related if not line.node),
    }


def write_report(seed: Seed, draft: Draft) -> Iterator[str]:
    document = draft.record.document
    yield f"The seed takes {seed.tokens:,} of {draft.budget:,} tokens:"
    yield from (f"  {count:>6,}  {name}" for name, count in count_spending(seed, draft).items())
    yield "\nIt keeps:"
    for tally in count_kept(draft):
        yield f"  {tally.kept:,} of {tally.total:,} {tally.name}"
        yield from (f"      lost: {inline(tokens.shorten(text, 25))}" for text in tally.lost[-_LISTED:])
        if len(tally.lost) > _LISTED:
            yield f"      and {len(tally.lost) - _LISTED:,} earlier"
    quoted, doubted = quoted_messages(draft), doubted_sentences(document)
    yield f"  {len(quoted):,} of {document.sources[-1].end:,} messages, whole or in part"
    yield f"\nSentences that the check dropped or mended: {len(doubted)}"
    yield from (f"  {name}: {inline(sentence)}" for name, sentence in doubted)
    yield from (f"Warning at export: {inline(warning)}" for warning in document.warnings)
