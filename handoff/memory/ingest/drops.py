"""Which of an imported document's drops become the agent's, and which stay within the document."""

from collections.abc import Iterator
from typing import NamedTuple

from handoff.document import Document, Source
from handoff.memory import names
from handoff.memory.db.schema import messages
from handoff.memory.ingest.conversation import Conversation
from handoff.memory.ingest.likeness import digest_message
from handoff.memory.log.rules_and_pins import OWNERS_CIRCLE, load_values
from handoff.memory.log.stored import load_messages
from handoff.memory.log.stream import Transaction
from handoff.memory.log.word_index import as_text
from handoff.seed.drops import holds_any


class SortedDrops(NamedTuple):
    adopted: list[str]
    local: list[str]
    new_digests: list[str]  # Of the local ones. By these they stay local when the document comes again.


def conversation_of(source: Source) -> str:
    return f"handoff {source.lineage} {source.name}"


def sort_drops(transaction: Transaction, document: Document) -> SortedDrops:
    """A drop could hide the agent's own orders and work.

    So only a new agent adopts it, and one that already holds what it corrects.
    """
    known = load_values(transaction.rows(OWNERS_CIRCLE), "drop")
    drops = [drop for drop in document.drops if drop not in known]
    if not drops or not transaction.exists:
        return SortedDrops(drops, [], [])
    applied = {one for event in transaction.events("amendment") for one in event.data.get("local", ())}
    found = SortedDrops([], [], [])
    held = [text for source in document.sources for text in _held_summaries(transaction, document, source)]
    for drop in drops:
        digests = [names.digest(source.lineage, drop) for source in document.sources]
        is_held = any(holds_any(text, [drop]) for text in held)
        if applied.isdisjoint(digests) and (is_held or _has_its_messages(transaction, document, drop)):
            found.adopted.append(drop)
        else:
            found.local.append(drop)
            found.new_digests.extend(one for one in digests if one not in applied)
    return found


def record_drops(transaction: Transaction, drops: SortedDrops) -> None:
    if drops.adopted or drops.new_digests:
        data = {"participants": (), "pins": (), "drops": drops.adopted, "local": drops.new_digests}
        transaction.record("owner", "amendment", data)


def _held_summaries(transaction: Transaction, document: Document, source: Source) -> Iterator[str]:
    """The texts that an earlier import of this source brought, besides its messages."""
    end = source.start + len(Conversation(transaction, conversation_of(source), None).stored)
    yield from (node.text for node in document.nodes if source.start <= node.start and node.end <= end)
    yield from (brief.text for brief in source.briefs if end >= source.end)
    for seed in (event.data for event in transaction.events("heritage")):
        if seed.get("is_summary") and source.lineage in seed["lineage"]:
            notice = messages.c.conversation == names.digest(names.notice_conversation(seed["key"]))
            yield from (one.message.text for one in load_messages(transaction, notice))
            facts = (*seed["rules"], *seed["ledger"])
            yield from (*seed["pins"], *(f"{one['text']} {one.get('note', '')}" for one in facts))


def _has_its_messages(transaction: Transaction, document: Document, drop: str) -> bool:
    corrected = [digest_message(one) for one in document.messages or () if holds_any(as_text(one), [drop])]
    return bool(load_messages(transaction, messages.c.digest.in_(corrected[:100]), limit=1))
