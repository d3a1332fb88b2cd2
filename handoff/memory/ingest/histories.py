"""Storing a whole history, which may have been stored before, have grown, or have been forgotten."""

from collections.abc import Sequence
from dataclasses import replace

from handoff.memory import names
from handoff.memory.ingest.conversation import Conversation, Ingested
from handoff.memory.ingest.identity import Incoming, find_conversation, numbered_names
from handoff.memory.ingest.seeds import SeedToStore
from handoff.memory.ingest.tombstones import Tombstones, was_with
from handoff.memory.log.stream import Transaction
from handoff.text import counted


def ingest_history(
    transaction: Transaction, incoming: Incoming, seeds: Sequence[SeedToStore], name: str | None = None
) -> Ingested:
    """``name`` is the user's own for the conversation, which settles which one it is."""
    forgotten, warnings = Tombstones.load(transaction), []
    label = name or incoming.numbered_place or "the history"
    found = None if name else find_conversation(transaction, incoming)

    own = name or (found[1] if found else _free_name(transaction, incoming))
    kept = forgotten.filter(incoming.said, [own, incoming.numbered_place], incoming.participants or ())
    if skipped := len(incoming.said) - len(kept):
        warnings.append(f"Skipped {counted(skipped, 'forgotten message')} of {label}.")
        incoming = replace(incoming, said=kept)
        found = None if name else find_conversation(transaction, incoming) or found

    participants = incoming.participants
    if found:
        fit, own = found
        if fit.shared == len(kept) and not (fit.is_at_home or fit.is_equal):  # An earlier copy of it.
            return Ingested(warnings=tuple(warnings))
        if not fit.continues:  # It may be another person's, who must not be shown to the first one.
            participants = participants or ()
    conversation = Conversation(transaction, own, participants)
    is_unowned = kept and not (conversation.exists or conversation.participants)
    if is_unowned and was_with(names.digest(own)) in forgotten.digests:
        warnings.append(f"{label} lost its participants when they were forgotten. Name them again.")

    if kept and not (name or found) and own != incoming.name and incoming.stamp and incoming.stamp.number < 0:
        warnings.append(
            f"{label} now holds another conversation, which is stored apart from the earlier one."
        )

    # A seed goes with forgotten messages, and counts for nothing if a participant may have typed it.
    if skipped or (conversation.participants and not incoming.participants):
        seeds = []
    seeds = [seed for seed in seeds if seed.data()["key"] not in forgotten.digests]
    done = conversation.ingest(kept, seeds, place=incoming.numbered_place, stamp=str(incoming.stamp or ""))
    return replace(done, warnings=(*warnings, *done.warnings))


def _free_name(transaction: Transaction, incoming: Incoming) -> str:
    tried = numbered_names(incoming.name)
    if not transaction.last_number:
        return next(tried)
    return next(name for name in tried if not Conversation(transaction, name, None).exists)
