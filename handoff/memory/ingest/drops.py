"""Which of an imported document's drops become the agent's, and which stay within the document."""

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
    was_imported, found = _was_imported(transaction, document), SortedDrops([], [], [])
    for drop in drops:
        digests = [names.digest(source.lineage, drop) for source in document.sources]
        if applied.isdisjoint(digests) and (was_imported or _has_its_messages(transaction, document, drop)):
            found.adopted.append(drop)
        else:
            found.local.append(drop)
            found.new_digests.extend(one for one in digests if one not in applied)
    return found


def record_drops(transaction: Transaction, drops: SortedDrops) -> None:
    if drops.adopted or drops.new_digests:
        data = {"participants": (), "pins": (), "drops": drops.adopted, "local": drops.new_digests}
        transaction.record("owner", "amendment", data)


def _was_imported(transaction: Transaction, document: Document) -> bool:
    summaries = (event.data for event in transaction.events("heritage") if event.data.get("is_summary"))
    lineages = {lineage for data in summaries for lineage in data["lineage"]}
    return any(
        source.lineage in lineages or Conversation(transaction, conversation_of(source), None).exists
        for source in document.sources
    )


def _has_its_messages(transaction: Transaction, document: Document, drop: str) -> bool:
    corrected = [digest_message(one) for one in document.messages or () if holds_any(as_text(one), [drop])]
    return bool(load_messages(transaction, messages.c.digest.in_(corrected[:100]), limit=1))
