"""Storing a whole history, which may have been stored before, have grown, or have been forgotten."""

from dataclasses import replace

from handoff.memory.ingest.conversation import Conversation, Ingested
from handoff.memory.ingest.identity import find_conversation, numbered_names
from handoff.memory.ingest.preparing import HistoryToStore
from handoff.memory.ingest.screening import drop_forgotten
from handoff.memory.ingest.tombstones import Tombstones
from handoff.memory.log.stream import Transaction
from handoff.text import counted


def ingest_history(transaction: Transaction, history: HistoryToStore, name: str | None = None) -> Ingested:
    """``name`` is the user's own for the conversation, which settles which one it is."""
    tombstones, warnings = Tombstones.load(transaction), []
    label = name or history.numbered_path or "the history"
    found = None if name else find_conversation(transaction, history)

    own = name or (found[1] if found else _find_free_name(transaction, history))
    kept = drop_forgotten(tombstones, history.said, [own, history.numbered_path], history.participants or ())
    if skipped := len(history.said) - len(kept):
        warnings.append(f"Skipped {counted(skipped, 'forgotten message')} of {label}.")
        history = replace(history, said=kept, seeds=())  # A seed may quote them.
        found = None if name else find_conversation(transaction, history) or found

    participants = history.participants
    if found:
        fit, own = found
        if fit.shared == len(kept) and not (fit.has_same_origin or fit.is_equal):  # An earlier copy of it.
            return Ingested(warnings=tuple(warnings))
        if not fit.continues:  # It may be another person's, who must not be shown to the first one.
            participants = participants or ()
    conversation = Conversation(transaction, own, participants)
    lost_participants = history.participants is None and _has_lost_participants(
        conversation, history, tombstones
    )
    if kept and not conversation.exists:
        if not conversation.participants and tombstones.was_with(own):
            warnings.append(f"{label} lost its participants when they were forgotten. Name them again.")
        if not name and own != history.name and history.stamp and history.stamp.number < 0:
            warnings.append(f"{label} now holds another conversation, which is stored apart from the first.")

    seeds = [seed for seed in history.seeds if seed.event_data["key"] not in tombstones.digests]
    if conversation.participants and not history.participants:
        seeds = []  # They were read as the owner's, but a participant may have typed them.
    elif lost_participants:
        seeds = [replace(seed, pins=(), rules=()) for seed in seeds]
    done = conversation.store_new(replace(history, seeds=seeds), lost_participants=lost_participants)
    return replace(done, warnings=(*warnings, *done.warnings))


def _has_lost_participants(
    conversation: Conversation, history: HistoryToStore, forgotten: Tombstones
) -> bool:
    """Whether it has none, although it or its file once had. Its user is then not taken for the owner."""
    if conversation.participants:
        return False
    earlier = conversation
    if not conversation.exists and history.path and conversation.name != history.name:
        earlier = Conversation(conversation.transaction, history.name, None)
    latest = earlier.load_latest(1) if earlier.exists else ()
    return forgotten.was_with(earlier.name) or any(one["participants"] or "unnamed" in one for one in latest)


def _find_free_name(transaction: Transaction, history: HistoryToStore) -> str:
    tried = numbered_names(history.name)
    if not transaction.last_number:
        return next(tried)
    return next(name for name in tried if not Conversation(transaction, name, None).exists)
